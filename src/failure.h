// Exit statuses, and the one that each error gives.
#pragma once

#include <string>

namespace ingot {

enum class ExitStatus : int { kDone = 0, kDiffers = 1, kRefused = 2, kEnvironment = 3, kFault = 4 };

struct Failure {
  ExitStatus status = ExitStatus::kFault;
  std::string message;
};

// For the std::exception that is being handled.
Failure current_failure();

}  // namespace ingot
