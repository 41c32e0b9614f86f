// What an operation throws when a thread does something that a device would not allow.
#pragma once

#include <stdexcept>
#include <string>

namespace ingot::simulator {

// The warp that catches it adds the kernel, block, thread and line, and ends the program.
struct Fault : std::runtime_error {
  Fault(int lane, const std::string& message) : std::runtime_error(message), lane(lane) {}

  int lane;
};

}  // namespace ingot::simulator
