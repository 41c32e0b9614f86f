// NAME_program.cc: a Program's ports, shapes and launches, as data and functions for the host runtime.
#pragma once

#include <string>
#include <string_view>

#include "ir/program.h"

namespace ingot {

// Defines nothing outside the namespace NAME_program, so several can be included in one translation unit.
std::string emit_host_program(const Program& program, std::string_view name);

}  // namespace ingot
