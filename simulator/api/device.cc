// Runtime calls that describe the one device.

#include <algorithm>

#include "simulator/runtime/runtime.h"
#include "simulator/text.h"

using namespace ingot::simulator;

namespace {

void require_device(int device) { require(device == 0, cudaErrorInvalidDevice); }

cudaDeviceProp properties_of(const Architecture& architecture) {
  cudaDeviceProp properties{};
  formatted("ingot simulator (sm_{})", architecture.number).copy(properties.name, sizeof properties.name - 1);
  properties.major = architecture.number / 10;
  properties.minor = architecture.number % 10;
  properties.totalGlobalMem = GlobalMemory::capacity();
  properties.totalConstMem = kConstantBytes;
  properties.l2CacheSize = architecture.l2_bytes;
  properties.warpSize = kLanes;
  properties.multiProcessorCount = architecture.multiprocessors;
  properties.maxThreadsPerBlock = kThreadsPerBlock;
  properties.maxThreadsPerMultiProcessor = architecture.threads_per_multiprocessor;
  properties.maxBlocksPerMultiProcessor = architecture.blocks_per_multiprocessor;
  std::ranges::copy(kLargestBlock, properties.maxThreadsDim);
  std::ranges::copy(kLargestGrid, properties.maxGridSize);
  properties.regsPerBlock = properties.regsPerMultiprocessor = kRegistersPerBlock;
  properties.sharedMemPerBlock = kDefaultSharedBytes;
  properties.sharedMemPerBlockOptin = architecture.shared_bytes_per_block;
  properties.sharedMemPerMultiprocessor = architecture.shared_bytes_per_multiprocessor;
  properties.reservedSharedMemPerBlock = architecture.reserved_shared_bytes();
  properties.unifiedAddressing = properties.canMapHostMemory = properties.managedMemory = 1;
  return properties;
}

size_t attribute_of(const cudaDeviceProp& properties, cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return properties.major;
    case cudaDevAttrComputeCapabilityMinor: return properties.minor;
    case cudaDevAttrTotalConstantMemory: return properties.totalConstMem;
    case cudaDevAttrL2CacheSize: return properties.l2CacheSize;
    case cudaDevAttrWarpSize: return properties.warpSize;
    case cudaDevAttrMultiProcessorCount: return properties.multiProcessorCount;
    case cudaDevAttrMaxThreadsPerBlock: return properties.maxThreadsPerBlock;
    case cudaDevAttrMaxThreadsPerMultiProcessor: return properties.maxThreadsPerMultiProcessor;
    case cudaDevAttrMaxBlocksPerMultiprocessor: return properties.maxBlocksPerMultiProcessor;
    case cudaDevAttrMaxBlockDimX: return properties.maxThreadsDim[0];
    case cudaDevAttrMaxBlockDimY: return properties.maxThreadsDim[1];
    case cudaDevAttrMaxBlockDimZ: return properties.maxThreadsDim[2];
    case cudaDevAttrMaxGridDimX: return properties.maxGridSize[0];
    case cudaDevAttrMaxGridDimY: return properties.maxGridSize[1];
    case cudaDevAttrMaxGridDimZ: return properties.maxGridSize[2];
    case cudaDevAttrMaxRegistersPerBlock: return properties.regsPerBlock;
    case cudaDevAttrMaxRegistersPerMultiprocessor: return properties.regsPerMultiprocessor;
    case cudaDevAttrMaxSharedMemoryPerBlock: return properties.sharedMemPerBlock;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return properties.sharedMemPerBlockOptin;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return properties.sharedMemPerMultiprocessor;
    case cudaDevAttrReservedSharedMemoryPerBlock: return properties.reservedSharedMemPerBlock;
    case cudaDevAttrUnifiedAddressing: return properties.unifiedAddressing;
    case cudaDevAttrCanMapHostMemory: return properties.canMapHostMemory;
    case cudaDevAttrManagedMemory: return properties.managedMemory;
    case cudaDevAttrIntegrated: return properties.integrated;
    case cudaDevAttrCooperativeLaunch: return properties.cooperativeLaunch;
    case cudaDevAttrClusterLaunch: return properties.clusterLaunch;
    case cudaDevAttrMemoryPoolsSupported: return properties.memoryPoolsSupported;
    case cudaDevAttrPageableMemoryAccess: return properties.pageableMemoryAccess;
    default: not_implemented(formatted("device attribute {}", static_cast<int>(attribute)));
  }
}

}  // namespace

extern "C" {

cudaError_t cudaGetDeviceCount(int* count) {
  return call(__func__, [&](Runtime&) { required(count) = 1; });
}
cudaError_t cudaGetDevice(int* device) {
  return call(__func__, [&](Runtime&) { required(device) = 0; });
}
cudaError_t cudaSetDevice(int device) {
  return call(__func__, [&](Runtime&) { require_device(device); });
}
cudaError_t cudaDriverGetVersion(int* version) {
  return call(__func__, [&](Runtime&) { required(version) = CUDART_VERSION; });
}
cudaError_t cudaRuntimeGetVersion(int* version) {
  return call(__func__, [&](Runtime&) { required(version) = CUDART_VERSION; });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return call(__func__, [&](Runtime& runtime) {
    require_device(device);
    required(properties) = properties_of(runtime.registry.architecture());
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return call(__func__, [&](Runtime& runtime) {
    require_device(device);
    required(value) = static_cast<int>(attribute_of(properties_of(runtime.registry.architecture()), attribute));
  });
}

}  // extern "C"
