#include "src/failure.h"

#include <filesystem>

#include "ir/diagnostics.h"
#include "runtime_stub/host/error.h"

namespace ingot {

Failure current_failure() {
  try {
    throw;
  } catch (const UserError& error) {
    return {ExitStatus::kRefused, error.what()};
  } catch (const host::Error& error) {
    return {ExitStatus::kRefused, error.what()};  // ingot itself uses the host runtime only for tensor files
  } catch (const EnvironmentError& error) {
    return {ExitStatus::kEnvironment, error.what()};
  } catch (const std::filesystem::filesystem_error& error) {
    const bool is_full = error.code() == std::errc::no_space_on_device || error.code().value() == EDQUOT;
    return {is_full ? ExitStatus::kEnvironment : ExitStatus::kRefused,
            fmt::format("{}: {}", error.path1().string(), error.code().message())};
  } catch (const std::bad_alloc&) {
    return {ExitStatus::kEnvironment, "out of memory"};
  } catch (const std::exception& error) {
    return {ExitStatus::kFault, fmt::format("a fault in ingot itself: {}", error.what())};
  }
}

}  // namespace ingot
