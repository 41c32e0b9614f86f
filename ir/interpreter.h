// Evaluates graphs on the CPU: it folds constants, and is the oracle for passes and kernels.
#pragma once

#include <span>
#include <vector>

#include "ir/graph.h"

namespace ingot {

// The outputs for the given inputs, whose shapes set the dimensions. Refuses inputs that the graph does not take, and
// indices out of range. Products and sums are accumulated in double precision.
std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs);

// The result of one node that mentions no symbol.
Tensor interpret(const Operation& operation, std::span<const Tensor> operands, const TensorType& result);

}  // namespace ingot
