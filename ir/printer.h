// IR as text. The form of a Graph is described in docs/ir.md, and ir/parser.h reads it back.
#pragma once

#include <string>

#include "ir/graph.h"
#include "ir/program.h"

namespace ingot {

std::string to_string(Expr expr);
std::string to_string(const Shape& shape);      // "[$batch, 768]"
std::string to_string(const TensorType& type);  // "f32[$batch, 768]"

struct PrintOptions {
  bool origins = true;
  int64_t largest_constant = 64;  // the data of one with more elements is left out
};
std::string to_string(const Graph& graph, const PrintOptions& options = {});

// Leaves out the weights' data.
std::string to_string(const Program& program);

}  // namespace ingot
