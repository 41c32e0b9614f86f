// Reads the text that ir/printer.h writes.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "ir/graph.h"

namespace ingot {

// The graph is verified. Refusals name the line.
Graph parse_graph(std::string_view text);

// The value of a formula such as "(height - 1)//2 + 1" over the given names, if `text` is one.
std::optional<Expr> parse_formula(std::string_view text, const std::map<std::string, Expr>& names);

}  // namespace ingot
