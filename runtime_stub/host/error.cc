#include "runtime_stub/host/error.h"

#include <cstdarg>
#include <cstdio>
#include <new>

INGOT_HOST_BEGIN

void fail(int32_t code, const char* format, ...) {
  Error error;
  error.status.code = code;
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(error.status.message, sizeof error.status.message, format, arguments);
  va_end(arguments);
  throw Error(error);
}

ingot_status current_status() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return error.status;
  } catch (const std::bad_alloc&) {
    return {INGOT_OUT_OF_MEMORY, "the host is out of memory"};
  } catch (const std::exception& error) {
    ingot_status status = {INGOT_INTERNAL_ERROR, ""};
    std::snprintf(status.message, sizeof status.message, "%s", error.what());
    return status;
  }
}

INGOT_HOST_END
