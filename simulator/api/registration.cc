// The calls by which nvcc's generated code registers fat binaries, kernels and variables.
#include "simulator/runtime/runtime.h"

using namespace ingot::simulator;

namespace {

Binary& binary_of(void** handle) { return *reinterpret_cast<Binary*>(handle); }

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* wrapper) {
  Binary* binary = nullptr;
  call(__func__, [&](Runtime& runtime) { binary = &runtime.registry.add_binary(wrapper); });
  return reinterpret_cast<void**>(binary);
}

// Modules are loaded on first use, which leaves nothing for these two to do.
void __cudaRegisterFatBinaryEnd(void**) {}
char __cudaInitModule(void**) { return 1; }

void __cudaUnregisterFatBinary(void** handle) {
  call(__func__, [&](Runtime& runtime) { runtime.registry.remove_binary(binary_of(handle)); });
}

void __cudaRegisterFunction(void** handle, const char* host_function, char*, const char* name, int, uint3*, uint3*,
                            dim3*, dim3*, int*) {
  call(__func__, [&](Runtime& runtime) { runtime.registry.add_kernel(binary_of(handle), host_function, name); });
}

void __cudaRegisterVar(void** handle, char* host_variable, char*, const char* name, int, size_t, int, int) {
  call(__func__, [&](Runtime& runtime) { runtime.registry.add_variable(binary_of(handle), host_variable, name); });
}

void __cudaRegisterManagedVar(void**, void**, char*, const char*, int, size_t, int, int) {
  not_implemented("a __managed__ variable");
}

}  // extern "C"
