#include "simulator/failure.h"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

namespace ingot::simulator {

void terminate_program(Status status, std::string_view message) {
  std::fflush(nullptr);
  fmt::print(stderr, "ingot simulator: {}\n", message);
  // The program's destructors would call back into a runtime that is locked and in the middle of a launch.
  std::_Exit(static_cast<int>(status));
}

}  // namespace ingot::simulator
