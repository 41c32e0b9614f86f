// Matrix products, which other operators are built on too.
#pragma once

#include "frontend/operators.h"

namespace ingot {

// [batch..., M, K] times the transpose of [batch..., N, K], with broadcast batches.
Operand contract(OnnxNode& node, const Operand& a, const Operand& b);

// As numpy's.
Operand matmul(OnnxNode& node, const Operand& a, const Operand& b);

}  // namespace ingot
