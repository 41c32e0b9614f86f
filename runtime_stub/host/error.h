// Failures: exceptions inside the runtime, statuses at its edge.
#pragma once

#include <exception>

#include "runtime_stub/host/types.h"
#include "runtime_stub/host/version.h"

INGOT_HOST_BEGIN

struct Error : std::exception {
  ingot_status status = {};

  const char* what() const noexcept override { return status.message; }
};

[[noreturn]] __attribute__((format(printf, 2, 3))) void fail(int32_t code, const char* format, ...);

// The status for the exception that is being handled.
ingot_status current_status() noexcept;

template <class Work>
ingot_status status_of(const Work& work) noexcept {
  try {
    work();
    return {};
  } catch (...) {
    return current_status();
  }
}

// What a caller's pointer points to.
template <class T>
T& required(T* pointer, const char* name) {
  if (!pointer) fail(INGOT_INVALID_ARGUMENT, "`%s` is NULL", name);
  return *pointer;
}

INGOT_HOST_END
