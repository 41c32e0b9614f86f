#include "runtime_stub/host/context.h"

#include <cstring>
#include <utility>

#include "runtime_stub/host/element_type.h"
#include "runtime_stub/host/error.h"

INGOT_HOST_BEGIN
namespace {

constexpr int kTensorAlignment = 16;
constexpr int kWorkspaceAlignment = 256;

int64_t address_of(const void* data) { return reinterpret_cast<intptr_t>(data); }

// The address as a part of a graph's key. That of an empty tensor is never used, so it may be anything.
int64_t checked_address(const char* role, const ingot_port& port, const void* data, size_t bytes) {
  if (bytes == 0) return 0;
  if (!data) fail(INGOT_INVALID_ARGUMENT, "the data of %s \"%s\" is NULL", role, port.name);
  const int alignment = port.element_type == INGOT_STRING ? alignof(ingot_string) : kTensorAlignment;
  if (address_of(data) % alignment != 0) {
    fail(INGOT_INVALID_ARGUMENT, "the data of %s \"%s\" is not aligned to %d bytes", role, port.name, alignment);
  }
  return address_of(data);
}

bool overlap(const void* a, int64_t a_bytes, const void* b, int64_t b_bytes) {
  return a_bytes > 0 && b_bytes > 0 && address_of(a) < address_of(b) + b_bytes &&
         address_of(b) < address_of(a) + a_bytes;
}

// A caller's structure may be longer than ours if another model's header declared it.
ingot_context_options read_options(const ingot_context_options* options) {
  if (!options) return {};
  if (options->size < sizeof *options) {
    fail(INGOT_INVALID_ARGUMENT, "`options->size` is %zu; set it to sizeof(ingot_context_options)", options->size);
  }
  for (size_t offset = sizeof *options; offset < options->size; ++offset) {
    if (reinterpret_cast<const char*>(options)[offset] != 0) {
      fail(INGOT_INVALID_ARGUMENT, "`options` sets a field that is newer than this model's code");
    }
  }
  return *options;
}

}  // namespace

Context::Context(const Model& model, const ingot_context_options* options)
    : model_(model),
      program_(model.program()),
      shapes_(program_),
      state_(program_, model.device()),
      inputs_(program_.inputs.size()),
      outputs_(program_.outputs.size()),
      key_(program_.dimensions.size() + program_.inputs.size() + program_.outputs.size()),
      enqueued_extents_(shapes_.output_extents().size()),
      result_extents_(enqueued_extents_) {
  const ingot_context_options chosen = read_options(options);
  if (chosen.most_graphs > 0) most_graphs_ = chosen.most_graphs;

  const DeviceScope scope(model.device());
  const size_t needed = program_.description.workspace_bytes;
  if (!chosen.workspace) {
    own_workspace_ = allocate(needed, "the workspace");
  } else if (chosen.workspace_bytes < needed) {
    fail(INGOT_INVALID_ARGUMENT, "the workspace has %zu bytes, but the model needs %zu", chosen.workspace_bytes,
         needed);
  } else if (address_of(chosen.workspace) % kWorkspaceAlignment != 0) {
    fail(INGOT_INVALID_ARGUMENT, "the workspace is not aligned to %d bytes", kWorkspaceAlignment);
  }
  workspace_ = chosen.workspace ? chosen.workspace : own_workspace_.get();

  if (const size_t bytes = program_.faults.size() * sizeof(int); bytes > 0) {
    check(cudaHostAlloc(faults_.address(), bytes, cudaHostAllocMapped), "allocate the fault flags");
    std::memset(faults_.get(), 0, bytes);
    check(cudaHostGetDevicePointer(&device_faults_, faults_.get(), 0), "map the fault flags");
  }
  capture_stream_ = create_stream();
  if (program_.open_libraries) program_.open_libraries(libraries_);
  if (program_.announce_sizes) device_sizes_ = allocate(program_.dimensions.size() * sizeof(int64_t), "the sizes");

  const std::vector<unsigned> zeros(program_.tickets);
  const size_t ticket_bytes = zeros.size() * sizeof(unsigned);
  tickets_ = allocate(ticket_bytes, "the counters of split products");
  copy_and_wait(tickets_.get(), zeros.data(), ticket_bytes, cudaMemcpyHostToDevice, capture_stream_.get());
}

void Context::prepare(Span<ingot_tensor> inputs, Span<ingot_buffer> outputs) {
  bind(inputs, outputs);
  const DeviceScope scope(model_.device());
  if (program_.is_capturable) bound_graph();
}

void Context::run(Span<ingot_tensor> inputs, Span<ingot_buffer> outputs, cudaStream_t stream) {
  has_result_ = false;
  bind(inputs, outputs);
  const DeviceScope scope(model_.device());
  cudaStreamCaptureStatus capturing = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &capturing), "use the stream");
  if (capturing != cudaStreamCaptureStatusNone && program_.states.size() > 0) {
    fail(INGOT_INVALID_ARGUMENT, "the stream is being captured, but a model with a state keeps count of its runs");
  }
  if (program_.states.size() > 0) state_.begin(shapes_.input(inputs.size()), stream);
  if (capturing == cudaStreamCaptureStatusNone && program_.is_capturable) {
    const CachedGraph& cached = bound_graph();
    if (program_.announce_sizes)
      program_.announce_sizes(shapes_.sizes().data(), static_cast<int64_t*>(device_sizes_.get()), stream);
    check(cudaGraphLaunch(cached.graph.get(), stream), "launch the graph");
    result_extents_ = cached.output_extents;
    if (program_.announce_sizes)
      result_extents_.assign(shapes_.output_extents().begin(), shapes_.output_extents().end());
  } else {
    if (capturing != cudaStreamCaptureStatusNone && !program_.is_capturable) {
      fail(INGOT_INVALID_ARGUMENT,
           "the stream is being captured, but this model has data-dependent sizes, strings, random draws or very long "
           "loops");
    }
    enqueue(stream);  // under capture, the kernels become part of the caller's graph
    result_extents_ = enqueued_extents_;
  }
  has_result_ = true;
  ++runs_;
  if (program_.states.size() > 0) state_.advance(result_shape(outputs.size()));
}

void Context::synchronize(cudaStream_t stream) {
  const DeviceScope scope(model_.device());
  check(cudaStreamSynchronize(stream), "finish the run");
  report_faults(program_, static_cast<int*>(faults_.get()));
}

const int64_t* Context::result_shape(size_t index) const {
  if (!has_result_) fail(INGOT_INVALID_ARGUMENT, "there is no result: the context has not run, or its last run failed");
  return result_extents_.data() + (shapes_.output(index) - shapes_.output_extents().begin());
}

void Context::describe_result(size_t index, int64_t* shape, size_t* bytes) const {
  const ingot_port& port = port_at(program_.callers_outputs(), index);
  const int64_t* const extents = result_shape(index);
  for (size_t axis = 0; shape && axis < port.rank; ++axis) shape[axis] = extents[axis];
  if (bytes) *bytes = byte_size(port.element_type, extents, port.rank);
}

void Context::bind(Span<ingot_tensor> inputs, Span<ingot_buffer> outputs) {
  check_count("inputs", inputs.size(), program_.callers_inputs().size(), inputs.begin());
  for (size_t index = 0; index < inputs.size(); ++index) inputs_[index] = inputs[index];
  state_.bind(inputs_.data() + inputs.size(), outputs_.data() + program_.callers_outputs().size());
  shapes_.resolve({inputs_.data(), inputs_.size()});
  check_count("outputs", outputs.size(), program_.callers_outputs().size(), outputs.begin());
  for (size_t index = 0; index < outputs.size(); ++index) outputs_[index] = outputs[index];

  int64_t* key = key_.data();
  for (size_t index = 0; index < program_.dimensions.size(); ++index) {
    const int64_t size = shapes_.sizes()[index];
    *key++ = program_.dimensions[index].is_on_device ? size > 0 : size;
  }
  for (size_t index = 0; index < inputs_.size(); ++index) {
    *key++ = checked_address("input", program_.inputs[index], inputs_[index].data, shapes_.input_bytes(index));
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const size_t bytes = shapes_.output_bytes(index);
    if (outputs_[index].bytes < bytes) {
      fail(INGOT_INVALID_ARGUMENT, "output \"%s\" needs %zu bytes, but its buffer has %zu",
           program_.outputs[index].name, bytes, outputs_[index].bytes);
    }
    *key++ = checked_address("output", program_.outputs[index], outputs_[index].data, bytes);
  }
  if (program_.announce_sizes) check_no_overlap();  // tensors grow, though the graph stays
}

void Context::check_no_overlap() const {
  for (size_t index = 0; index < program_.callers_outputs().size(); ++index) {
    const size_t bytes = shapes_.output_bytes(index);
    const auto keep_apart = [&](const char* role, const ingot_port& port, const void* data, size_t other_bytes) {
      if (!overlap(outputs_[index].data, bytes, data, other_bytes)) return;
      fail(INGOT_INVALID_ARGUMENT, "output \"%s\" overlaps %s \"%s\"", program_.outputs[index].name, role, port.name);
    };
    for (size_t other = 0; other < program_.callers_inputs().size(); ++other) {
      keep_apart("input", program_.inputs[other], inputs_[other].data, shapes_.input_bytes(other));
    }
    for (size_t other = 0; other < index; ++other) {
      keep_apart("output", program_.outputs[other], outputs_[other].data, shapes_.output_bytes(other));
    }
  }
}

void Context::enqueue(cudaStream_t stream) {
  check_no_overlap();  // it takes quadratic time, so it is done for each graph and not for each run
  enqueued_extents_.assign(shapes_.output_extents().begin(), shapes_.output_extents().end());
  if (observer_) observer_->mark(nullptr, stream);
  program_.enqueue({program_, stream, runs_, shapes_.sizes().data(), inputs_.data(), outputs_.data(),
                    enqueued_extents_.data(), model_.weights(), static_cast<char*>(workspace_),
                    static_cast<int*>(device_faults_), static_cast<int*>(faults_.get()),
                    static_cast<unsigned*>(tickets_.get()), static_cast<const int64_t*>(device_sizes_.get()), strings_,
                    libraries_, observer_});
}

ExecutableGraph Context::capture() {
  Graph graph;
  check(cudaStreamBeginCapture(capture_stream_.get(), cudaStreamCaptureModeThreadLocal), "begin a capture");
  try {
    enqueue(capture_stream_.get());
  } catch (...) {
    if (cudaStreamEndCapture(capture_stream_.get(), graph.address()) != cudaSuccess) cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(capture_stream_.get(), graph.address()), "capture the graph");
  ExecutableGraph executable;
  check(cudaGraphInstantiate(executable.address(), graph.get(), 0), "instantiate the graph");
  return executable;
}

const Context::CachedGraph& Context::bound_graph() {
  CachedGraph* oldest = graphs_.data();
  for (CachedGraph& cached : graphs_) {
    if (cached.key == key_) {
      cached.last_use = ++uses_;
      return cached;
    }
    if (cached.last_use < oldest->last_use) oldest = &cached;
  }
  CachedGraph fresh = {key_, capture(), enqueued_extents_, ++uses_};
  // CUDA keeps a graph that is destroyed while it runs until it has finished.
  CachedGraph& slot = graphs_.size() < most_graphs_ ? graphs_.emplace_back() : *oldest;
  slot = std::move(fresh);
  return slot;
}

INGOT_HOST_END
