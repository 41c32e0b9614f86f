// How a runtime call fails: by throwing the code that it is to return.
#pragma once

#include <driver_types.h>

namespace ingot::simulator {

struct CallError {
  cudaError_t code;
};

inline void require(bool condition, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) throw CallError{code};
}

// What a pointer argument that must not be null points to.
template <typename T>
T& required(T* pointer) {
  if (!pointer) throw CallError{cudaErrorInvalidValue};
  return *pointer;
}

}  // namespace ingot::simulator
