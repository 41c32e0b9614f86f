// Enqueues a kernel with the threads and shared memory of its skeleton.
#pragma once

#include <cuda_runtime.h>
#include <stdint.h>

namespace ingot {

template <class Skeleton, class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), int64_t blocks, cudaStream_t stream, Arguments... arguments) {
  if (blocks <= 0) return cudaSuccess;
  if (blocks > INT32_MAX) return cudaErrorInvalidConfiguration;
  if constexpr (Skeleton::kSharedBytes > 48 * 1024) {
    const cudaError_t error =
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, Skeleton::kSharedBytes);
    if (error != cudaSuccess) return error;
  }
  return [&](Parameters... converted) {
    void* pointers[] = {&converted...};
    return cudaLaunchKernel(kernel, static_cast<unsigned>(blocks), Skeleton::kThreads, pointers, Skeleton::kSharedBytes,
                            stream);
  }(static_cast<Parameters>(arguments)...);
}

}  // namespace ingot
