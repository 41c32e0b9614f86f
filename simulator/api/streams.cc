// Runtime calls on streams and events. Work is done by the time it has been submitted, so waiting only checks rules.
#include "simulator/runtime/runtime.h"

using namespace ingot::simulator;

extern "C" {

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return call(__func__, [&](Runtime& runtime) {
    require(flags == cudaStreamDefault || flags == cudaStreamNonBlocking);
    required(stream) = runtime.streams.create(flags);
  });
}

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, cudaStreamDefault); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return call(__func__, [&](Runtime& runtime) { required(flags) = runtime.streams.flags(stream); });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, [&](Runtime& runtime) { runtime.streams.destroy(stream); });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return call(__func__, [&](Runtime& runtime) { runtime.streams.require_not_capturing(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call(__func__, [&](Runtime& runtime) {
    runtime.streams.require_not_capturing(stream);
    runtime.streams.require_unsafe_call_allowed();
    ++runtime.counters.synchronizations;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return call(__func__, [&](Runtime& runtime) {
    runtime.streams.require_no_capture();
    ++runtime.counters.synchronizations;
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  if (flags != cudaEventWaitDefault) not_implemented("cudaStreamWaitEvent with flags");
  return call(__func__, [&](Runtime& runtime) { runtime.streams.wait(stream, event); });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call(__func__, [&](Runtime& runtime) { required(event) = runtime.streams.create_event(flags); });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call(__func__, [&](Runtime& runtime) { runtime.streams.destroy_event(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, [&](Runtime& runtime) { runtime.streams.record(event, stream); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call(__func__, [&](Runtime& runtime) { runtime.streams.require_not_captured(event); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call(__func__, [&](Runtime& runtime) {
    runtime.streams.require_not_captured(event);
    runtime.streams.require_unsafe_call_allowed();
    ++runtime.counters.synchronizations;
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return call(__func__,
              [&](Runtime& runtime) { required(milliseconds) = runtime.streams.milliseconds_between(start, end); });
}

}  // extern "C"
