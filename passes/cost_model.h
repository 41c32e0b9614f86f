// Modelled times, in seconds at typical sizes. They rank choices, and are never shown as measurements.
#pragma once

#include <algorithm>

#include "ir/body.h"
#include "ir/target.h"

namespace ingot {

inline constexpr double kLaunchSeconds = 1.5e-6;  // of a kernel inside a CUDA graph

inline double typical(Expr size) { return static_cast<double>(typical_value(size)); }
inline double typical_count(const Shape& shape) { return typical(element_count(shape)); }
inline double typical_bytes(const TensorType& type) { return typical_count(type.shape) * bit_width(type.element) / 8; }

// A kernel is bound by its bytes or by its arithmetic, whichever takes longer.
inline double work_seconds(const Architecture& chip, double bytes, double operations) {
  return std::max(bytes / chip.bytes_per_second, operations / chip.scalar_operations_per_second);
}

// Roughly the machine instructions for one element.
inline int operation_count(const Body& body) {
  int count = 0;
  for (const Instruction& instruction : body.instructions) {
    const Op op = instruction.op;
    const bool slow = (op >= Op::kSqrt && op < Op::kAdd && op != Op::kFastTanh) || (op >= Op::kDiv && op <= Op::kPow);
    count += op == Op::kLiteral ? 0 : slow ? 12 : 1;
  }
  return count;
}

}  // namespace ingot
