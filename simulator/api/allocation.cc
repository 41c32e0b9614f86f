// Runtime calls that allocate memory, free it or ask about it.
#include "simulator/runtime/runtime.h"

using namespace ingot::simulator;

namespace {

using Kind = Allocation::Kind;

uint64_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

void allocate(Runtime& runtime, void** pointer, size_t bytes, Kind kind) {
  required(pointer) = nullptr;
  if (bytes == 0) return;
  const auto allocation = runtime.memory.allocate(bytes, kind);
  require(allocation.has_value(), cudaErrorMemoryAllocation);
  *pointer = reinterpret_cast<void*>(allocation->address);
  ++runtime.counters.allocations;
}

void release(Runtime& runtime, void* pointer, bool pinned) {
  if (!pointer) return;
  const Allocation& allocation = required(runtime.memory.find(address_of(pointer)));
  require(allocation.address == address_of(pointer));
  require(pinned ? allocation.kind == Kind::pinned
                 : allocation.kind == Kind::device || allocation.kind == Kind::managed);
  runtime.memory.release(allocation.address);
}

cudaError_t allocate_now(std::string_view name, void** pointer, size_t bytes, Kind kind) {
  return call(name, [&](Runtime& runtime) {
    runtime.streams.require_unsafe_call_allowed();
    allocate(runtime, pointer, bytes, kind);
  });
}

cudaError_t release_now(std::string_view name, void* pointer, bool pinned) {
  return call(name, [&](Runtime& runtime) {
    runtime.streams.require_unsafe_call_allowed();
    release(runtime, pointer, pinned);
  });
}

void require_outside_graph(Runtime& runtime, cudaStream_t stream) {
  if (runtime.streams.capture_status(stream) != cudaStreamCaptureStatusNone)
    not_implemented("allocation within a graph");
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return allocate_now(__func__, pointer, bytes, Kind::device); }
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) {
  return allocate_now(__func__, pointer, bytes, Kind::managed);
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  return allocate_now(__func__, pointer, bytes, Kind::pinned);
}
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) {
  return allocate_now(__func__, pointer, bytes, Kind::pinned);
}
cudaError_t cudaFree(void* pointer) { return release_now(__func__, pointer, /*pinned=*/false); }
cudaError_t cudaFreeHost(void* pointer) { return release_now(__func__, pointer, /*pinned=*/true); }

cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  return call(__func__, [&](Runtime& runtime) {
    require_outside_graph(runtime, stream);
    allocate(runtime, pointer, bytes, Kind::device);
  });
}

cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  return call(__func__, [&](Runtime& runtime) {
    require_outside_graph(runtime, stream);
    release(runtime, pointer, /*pinned=*/false);
  });
}

cudaError_t cudaHostGetDevicePointer(void** device_pointer, void* host_pointer, unsigned flags) {
  return call(__func__, [&](Runtime& runtime) {
    require(flags == 0 && required(runtime.memory.find(address_of(host_pointer))).kind == Kind::pinned);
    required(device_pointer) = host_pointer;
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return call(__func__, [&](Runtime& runtime) {
    if (free) *free = GlobalMemory::capacity() - runtime.memory.used();
    if (total) *total = GlobalMemory::capacity();
  });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  return call(__func__, [&](Runtime& runtime) {
    void* same = const_cast<void*>(pointer);
    const Allocation* allocation = runtime.memory.find(address_of(pointer));
    if (!allocation) {
      required(attributes) = {cudaMemoryTypeUnregistered, cudaInvalidDeviceId, nullptr, same};
    } else if (GlobalMemory::is_device_address(allocation->address)) {
      required(attributes) = {cudaMemoryTypeDevice, 0, same, nullptr};
    } else {
      required(attributes) = {allocation->kind == Kind::pinned ? cudaMemoryTypeHost : cudaMemoryTypeManaged, 0, same,
                              same};
    }
  });
}

cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) {
  return call(__func__, [&](Runtime& runtime) {
    required(pointer) = reinterpret_cast<void*>(runtime.registry.variable(symbol).address);
  });
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return call(__func__, [&](Runtime& runtime) { required(bytes) = runtime.registry.variable(symbol).bytes; });
}

}  // extern "C"
