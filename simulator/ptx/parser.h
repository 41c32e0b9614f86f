// Parses PTX: a module's declarations at once, and each function's body only when it is needed.
#pragma once

#include <string_view>

#include "simulator/ptx/syntax.h"

namespace ingot::simulator::ptx {

// Both throw SyntaxError.
Module parse_module(std::string_view text);
Body parse_body(const Function& function);

}  // namespace ingot::simulator::ptx
