#include "simulator/failure.h"

#include <cstdio>
#include <cstdlib>

namespace ingot::simulator {

void terminate_program(Status status, std::string_view message) {
  std::fflush(nullptr);
  std::fprintf(stderr, "ingot simulator: %.*s\n", static_cast<int>(message.size()), message.data());
  // The program's destructors would call back into a runtime that is locked and in the middle of a launch.
  std::_Exit(static_cast<int>(status));
}

}  // namespace ingot::simulator
