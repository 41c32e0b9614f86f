// What generated code tells the runtime about one model.
#pragma once

#include "runtime_stub/host/types.h"
#include "runtime_stub/host/version.h"

INGOT_HOST_BEGIN

// C++17 has no std::span.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(const T* data, size_t size) : data_(data), size_(size) {}
  template <size_t kSize>
  constexpr Span(const T (&array)[kSize]) : data_(array), size_(kSize) {}

  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  size_t size() const { return size_; }
  const T& operator[](size_t index) const { return data_[index]; }

 private:
  const T* data_ = nullptr;
  size_t size_ = 0;
};

// A size that the caller chooses, by the input axis that it is read from.
struct Dimension {
  size_t input;
  size_t axis;
  bool is_on_device = false;  // so a CUDA graph only depends on whether it is 0
};

// An output that the context keeps, as an input of the next run.
struct StateForm {
  int growing_axis;  // which starts empty; with -1, the tensor starts as zeros
  // Both are one buffer, in which the growing axis has the output's largest extent. Otherwise two buffers take turns.
  bool is_in_place;
  bool is_overwritten;  // in place, wherever a run's data says. What no run has written is zero
  int32_t model_type;   // the ports have the type that it is stored in
};

struct Weight {
  const char* name;
  const char* dtype;  // as safetensors spells it
  const char* shape;  // "50257,768"
  size_t offset;      // on the device
  size_t bytes;
};

struct Run;
class Slot;

struct Program {
  ingot_description description;
  const char* fingerprint;  // which the weights file must carry too
  // Both end with the states' ports, which the description does not count.
  Span<ingot_port> inputs;
  Span<ingot_port> outputs;
  Span<Dimension> dimensions;
  Span<Weight> weights;
  Span<const char*> faults;  // what to say for each launch that can meet an index out of range

  // Writes the extents of all the inputs and then of all the outputs, one after another. One that depends on data
  // is given as its bound.
  void (*compute_extents)(const int64_t* sizes, int64_t* extents);
  // The message of the first requirement that the sizes fail, or null.
  const char* (*unmet_requirement)(const int64_t* sizes);
  void (*enqueue)(const Run& run);
  // If not, `enqueue` waits for sizes or strings from the device, or differs from run to run.
  bool is_capturable;
  size_t tickets;  // how many Run::tickets the kernels need
  Span<StateForm> states;
  // Brings the sizes to Run::device_sizes. Null if no kernel reads them there.
  void (*announce_sizes)(const int64_t* sizes, int64_t* on_device, ingot_stream stream);
  // Makes the handles of cuBLASLt and cuDNN, which a capture would not allow. Null if the kernels call neither.
  void (*open_libraries)(Slot& libraries);
  // The bytes of the weights file, if the library holds them; else null.
  const char* embedded_weights;
  const char* end_of_embedded_weights;

  Span<ingot_port> callers_inputs() const { return {inputs.begin(), inputs.size() - states.size()}; }
  Span<ingot_port> callers_outputs() const { return {outputs.begin(), outputs.size() - states.size()}; }
  Span<ingot_port> pasts() const { return {callers_inputs().end(), states.size()}; }
  Span<ingot_port> presents() const { return {callers_outputs().end(), states.size()}; }
};

INGOT_HOST_END
