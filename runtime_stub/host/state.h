// The tensors that a context keeps from one run to the next: caches, and recurrent state.
#pragma once

#include <vector>

#include "runtime_stub/host/cuda.h"
#include "runtime_stub/host/program.h"

INGOT_HOST_BEGIN

// The host knows the shapes as soon as a run is enqueued. The data follows in the order of the stream.
class State {
 public:
  State(const Program& program, int device);

  // The extent of the first growing axis; 0 if there is none.
  int64_t length() const;
  void reset();
  void truncate(int64_t shorter);
  // For timing: the shapes are as after `truncate`, but a state that is not in place has the wrong values.
  void shorten(int64_t shorter);
  // `destination` and `tensor` are dense, on the device or on the host.
  void read(size_t index, const ingot_buffer* destination, int64_t* shape, cudaStream_t stream) const;
  void write(size_t index, const ingot_tensor& tensor, cudaStream_t stream);

  // Gives the next run's ports for the state. Before the first, the inputs have no shape.
  void bind(ingot_tensor* inputs, ingot_buffer* outputs) const;
  // Before a run, with the extents of the state's inputs, one after another.
  void begin(const int64_t* extents, cudaStream_t stream);
  // Once it has been enqueued, with those of the state's outputs.
  void advance(const int64_t* extents);

 private:
  struct Held {
    DeviceMemory current;
    DeviceMemory next;  // null if it is updated in place
    size_t bytes = 0;   // of each
    std::vector<int64_t> shape;
    bool has_value = false;
  };

  // A tensor as rows that each end with the growing axis.
  struct Rows {
    size_t count;
    size_t bytes;
    size_t pitch;  // in `current`
  };

  bool can_truncate() const;
  Rows rows_of(size_t index, const int64_t* shape) const;
  void clear(const Held& held, const Rows& rows, cudaStream_t stream) const;
  void copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, const Rows& rows,
            cudaStream_t stream) const;

  const Program& program_;
  int device_;
  std::vector<Held> held_;
};

INGOT_HOST_END
