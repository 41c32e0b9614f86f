// How the simulator ends a program that it cannot run any further.
#pragma once

#include <string_view>

namespace ingot::simulator {

// The same exit statuses as the compiler's.
enum class Status { refused = 2, fault = 4 };

[[noreturn]] void terminate_program(Status status, std::string_view message);

}  // namespace ingot::simulator
