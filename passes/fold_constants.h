// Evaluating a node at compile time.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace ingot {

// The result, if the operands are constants and nothing depends on a dimension.
std::optional<Tensor> evaluate_constant(const Graph& graph, const Node& node, const TensorType& type);

}  // namespace ingot
