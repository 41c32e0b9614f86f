// Tables and positions that come from data: checked reads, searches, and tensors that are computed only once.
#pragma once

#include "frontend/operators.h"
#include "frontend/operators/number.h"

namespace ingot {

inline Number read(GenerateBuilder& b, const Operand& operand, Coordinates at, Local guard = kNoLocal) {
  return {b, b.read(operand.value, std::move(at), guard)};
}
inline Number whole(BodyBuilder& b, Expr value) { return {b, b.index(value)}; }

// As `check`, but a negative position fails the run too.
Expr check_from_start(Number position, Expr extent);
// `value`, in a run that fails unless the condition holds.
Number ensure(Number condition, Number value);
// A Shift's start, in a run that fails and writes nothing there unless it is from 0 to `last`.
Number checked_start(Number start, Expr last);

// How many of the positions below `extent` satisfy `is_before`, which must hold for a leading run of them. It takes
// log2(extent) probes; `is_before` may load only where its guard is true.
Number partition_point(BodyBuilder& b, Expr extent, const std::function<Number(Expr position, Local guard)>& is_before);

// For each element of `x`, the position of the last equal entry of the list `keys`, or -1. NaN equals NaN.
Operand find_keys(OnnxNode& node, const Operand& x, const Tensor& keys);
// The entries of the list `values` at `positions`, and the one element of `fallback` where a position is negative.
Operand entries_or(OnnxNode& node, const Operand& values, const Operand& positions, const Operand& fallback);

// The same tensor, kept in memory. Readers that take many elements each must not compute them again.
Operand stored(OnnxNode& node, const Operand& operand);

// The first output of a standard operator, in its newest opset. No attribute gets a default.
Operand call(const OnnxNode& node, const std::string& name, const Operand& input,
             std::map<std::string, Attribute> attributes);
// ArgMax; the axis keeps an extent of 1.
Operand first_largest(const OnnxNode& node, const Operand& x, int axis);

}  // namespace ingot
