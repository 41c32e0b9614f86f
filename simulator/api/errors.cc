// Runtime calls that report errors.
#include <algorithm>
#include <utility>

#include "simulator/runtime/runtime.h"

using namespace ingot::simulator;

namespace {

struct Description {
  cudaError_t code;
  const char* name;
  const char* text;
};

#define INGOT_DESCRIBE(code, text) \
  Description { code, #code, text }

// Those that the simulator returns, and those that programs commonly return in its name.
constexpr Description kDescriptions[] = {
    INGOT_DESCRIBE(cudaSuccess, "no error"),
    INGOT_DESCRIBE(cudaErrorInvalidValue, "invalid argument"),
    INGOT_DESCRIBE(cudaErrorMemoryAllocation, "out of memory"),
    INGOT_DESCRIBE(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    INGOT_DESCRIBE(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    INGOT_DESCRIBE(cudaErrorInvalidSymbol, "invalid device symbol"),
    INGOT_DESCRIBE(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    INGOT_DESCRIBE(cudaErrorMissingConfiguration, "__global__ function call is not configured"),
    INGOT_DESCRIBE(cudaErrorInvalidDeviceFunction, "invalid device function"),
    INGOT_DESCRIBE(cudaErrorNoDevice, "no CUDA-capable device is detected"),
    INGOT_DESCRIBE(cudaErrorInvalidDevice, "invalid device ordinal"),
    INGOT_DESCRIBE(cudaErrorNoKernelImageForDevice, "no kernel image is available for execution on the device"),
    INGOT_DESCRIBE(cudaErrorInvalidResourceHandle, "invalid resource handle"),
    INGOT_DESCRIBE(cudaErrorIllegalState, "the operation cannot be performed in the present state"),
    INGOT_DESCRIBE(cudaErrorNotReady, "device not ready"),
    INGOT_DESCRIBE(cudaErrorNotSupported, "operation not supported"),
    INGOT_DESCRIBE(cudaErrorStreamCaptureUnsupported, "operation not permitted when stream is capturing"),
    INGOT_DESCRIBE(cudaErrorStreamCaptureInvalidated, "operation failed due to a previous error during capture"),
    INGOT_DESCRIBE(cudaErrorStreamCaptureMerge, "operation would result in a merge of separate capture sequences"),
    INGOT_DESCRIBE(cudaErrorStreamCaptureUnmatched, "capture was not ended in the same stream as it began"),
    INGOT_DESCRIBE(cudaErrorStreamCaptureUnjoined, "capturing stream has unjoined work"),
    INGOT_DESCRIBE(cudaErrorStreamCaptureIsolation, "dependency created on uncaptured work in another stream"),
    INGOT_DESCRIBE(cudaErrorStreamCaptureImplicit,
                   "operation would make the legacy stream depend on a capturing blocking stream"),
    INGOT_DESCRIBE(cudaErrorCapturedEvent, "operation not permitted on an event last recorded in a capturing stream"),
    INGOT_DESCRIBE(cudaErrorStreamCaptureWrongThread, "attempt to end another thread's capture sequence"),
    INGOT_DESCRIBE(cudaErrorGraphExecUpdateFailure, "the graph cannot be updated with these changes"),
    INGOT_DESCRIBE(cudaErrorUnknown, "unknown error"),
};

#undef INGOT_DESCRIBE

Description describe(cudaError_t code) {
  const auto* found = std::ranges::find(kDescriptions, code, &Description::code);
  return found != std::end(kDescriptions) ? *found
                                          : Description{code, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

extern "C" {

cudaError_t cudaGetLastError() { return std::exchange(last_error(), cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error(); }
const char* cudaGetErrorName(cudaError_t error) { return describe(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return describe(error).text; }

}  // extern "C"
