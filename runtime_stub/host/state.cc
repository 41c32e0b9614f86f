#include "runtime_stub/host/state.h"

#include <utility>

#include "runtime_stub/host/element_type.h"
#include "runtime_stub/host/error.h"
#include "runtime_stub/host/shapes.h"

INGOT_HOST_BEGIN

State::State(const Program& program, int device) : program_(program), device_(device), held_(program.states.size()) {
  const DeviceScope scope(device);
  for (size_t index = 0; index < held_.size(); ++index) {
    Held& held = held_[index];
    const size_t before = program.pasts()[index].most_bytes;
    const size_t after = program.presents()[index].most_bytes;
    held.bytes = before > after ? before : after;
    held.shape.resize(program.pasts()[index].rank);
    held.current = allocate(held.bytes, "the state");
    if (!program.states[index].is_in_place) held.next = allocate(held.bytes, "the state");
  }
}

int64_t State::length() const {
  for (size_t index = 0; index < held_.size(); ++index) {
    const int axis = program_.states[index].growing_axis;
    if (axis >= 0) return held_[index].has_value ? held_[index].shape[axis] : 0;
  }
  return 0;
}

void State::reset() {
  for (Held& held : held_) held.has_value = false;
}

// Only of one that is in place is it known that its start is what earlier runs left. If that neither grows nor is
// overwritten, only the first run writes it.
bool State::can_truncate() const {
  for (size_t index = 0; index < held_.size(); ++index) {
    const StateForm& form = program_.states[index];
    const Held& held = held_[index];
    const int axis = form.growing_axis;
    if (!form.is_in_place || (axis < 0 ? form.is_overwritten : held.has_value && held.shape[axis] != length()))
      return false;
  }
  return true;
}

void State::truncate(int64_t shorter) {
  if (shorter == 0) return reset();
  if (!can_truncate()) {
    fail(INGOT_INVALID_ARGUMENT,
         "a part of the state is overwritten in each run, or has another length, so it can only be reset, or written");
  }
  if (shorter < 0 || shorter > length())
    fail(INGOT_INVALID_ARGUMENT, "the state cannot be cut to %ld, since its length is %ld", shorter, length());
  shorten(shorter);
}

void State::shorten(int64_t shorter) {
  if (shorter == 0) return reset();
  for (size_t index = 0; index < held_.size(); ++index) {
    const int axis = program_.states[index].growing_axis;
    if (axis >= 0 && held_[index].shape[axis] > shorter) held_[index].shape[axis] = shorter;
  }
}

void State::read(size_t index, const ingot_buffer* destination, int64_t* shape, cudaStream_t stream) const {
  const ingot_port& port = port_at(program_.presents(), index);
  const Held& held = held_[index];
  if (!held.has_value) fail(INGOT_INVALID_ARGUMENT, "the state \"%s\" is empty; run the model first", port.name);
  for (size_t axis = 0; shape && axis < port.rank; ++axis) shape[axis] = held.shape[axis];
  const Rows rows = rows_of(index, held.shape.data());
  if (!destination || rows.count * rows.bytes == 0) return;
  if (!destination->data || destination->bytes < rows.count * rows.bytes) {
    fail(INGOT_INVALID_ARGUMENT, "the state \"%s\" needs %zu bytes, but its buffer has %zu", port.name,
         rows.count * rows.bytes, destination->data ? destination->bytes : 0);
  }
  copy(destination->data, rows.bytes, held.current.get(), rows.pitch, rows, stream);
}

void State::write(size_t index, const ingot_tensor& tensor, cudaStream_t stream) {
  const ingot_port& port = port_at(program_.pasts(), index);
  check_ranges(port, tensor);
  Held& held = held_[index];
  const Rows rows = rows_of(index, tensor.shape);
  if (!tensor.data && rows.count * rows.bytes > 0)
    fail(INGOT_INVALID_ARGUMENT, "the data of \"%s\" is NULL", port.name);
  if (program_.states[index].is_overwritten && rows.pitch > rows.bytes) clear(held, rows, stream);
  copy(held.current.get(), rows.pitch, tensor.data, rows.bytes, rows, stream);
  held.shape.assign(tensor.shape, tensor.shape + tensor.rank);
  held.has_value = true;
}

void State::bind(ingot_tensor* inputs, ingot_buffer* outputs) const {
  for (size_t index = 0; index < held_.size(); ++index) {
    const Held& held = held_[index];
    const ingot_port& port = program_.pasts()[index];
    const int axis = program_.states[index].growing_axis;
    if (held.has_value != held_[0].has_value) {
      fail(INGOT_INVALID_ARGUMENT, "only one of the states \"%s\" and \"%s\" has been written; write all, or reset",
           program_.pasts()[0].name, port.name);
    }
    if (held.has_value && axis >= 0 && held.shape[axis] > port.axes[axis].most) {
      fail(INGOT_STATE_FULL,
           "the state is full: \"%s\" has the length %ld, and a run takes up to %ld (%s); truncate or reset it, or "
           "compile with a longer range",
           port.name, held.shape[axis], port.axes[axis].most, port.axes[axis].label);
    }
    inputs[index] = {held.current.get(), held.has_value ? held.shape.data() : nullptr, port.rank};
    outputs[index] = {held.next.get() ? held.next.get() : held.current.get(), held.bytes};
  }
}

void State::begin(const int64_t* extents, cudaStream_t stream) {
  for (size_t index = 0; index < held_.size(); extents += held_[index++].shape.size()) {
    const StateForm& form = program_.states[index];
    if (!held_[index].has_value && (form.is_overwritten || (!form.is_in_place && form.growing_axis < 0)))
      clear(held_[index], rows_of(index, extents), stream);
  }
}

void State::advance(const int64_t* extents) {
  for (Held& held : held_) {
    for (int64_t& extent : held.shape) extent = *extents++;
    held.has_value = true;
    if (held.next.get()) std::swap(held.current, held.next);
  }
}

State::Rows State::rows_of(size_t index, const int64_t* shape) const {
  const ingot_port& port = program_.presents()[index];
  const StateForm& form = program_.states[index];
  const size_t axis = form.growing_axis < 0 ? 0 : form.growing_axis;
  Rows rows = {static_cast<size_t>(element_count(shape, axis)),
               static_cast<size_t>(byte_size(port.element_type, shape + axis, port.rank - axis)), 0};
  const bool has_room = form.is_in_place && form.growing_axis >= 0;
  rows.pitch = has_room ? port.axes[axis].most * byte_size(port.element_type, shape + axis + 1, port.rank - axis - 1)
                        : rows.bytes;
  return rows;
}

void State::clear(const Held& held, const Rows& rows, cudaStream_t stream) const {
  if (rows.count * rows.pitch == 0) return;
  const DeviceScope scope(device_);
  check(cudaMemsetAsync(held.current.get(), 0, rows.count * rows.pitch, stream), "clear the state");
}

void State::copy(void* to, size_t to_pitch, const void* from, size_t from_pitch, const Rows& rows,
                 cudaStream_t stream) const {
  if (rows.count * rows.bytes == 0) return;
  const DeviceScope scope(device_);
  check(rows.count == 1
            ? cudaMemcpyAsync(to, from, rows.bytes, cudaMemcpyDefault, stream)
            : cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, rows.bytes, rows.count, cudaMemcpyDefault, stream),
        "copy the state");
}

INGOT_HOST_END
