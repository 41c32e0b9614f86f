// Operators that combine the elements along some axes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontend/operators.h"

namespace ingot {
namespace {

using Axes = std::vector<int>;
using Locals = TensorBuilder::Locals;
using Reduction = std::function<Operand(OnnxNode&, const Operand&, const Axes&)>;

Operand apply_keepdims(OnnxNode& node, const Operand& reduced, const Axes& axes) {
  if (node.get<int64_t>("keepdims") != 0) return reduced;
  Shape shape;
  for (int axis = 0; axis < reduced.rank(); ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) shape.push_back(reduced.shape[axis]);
  }
  return node.reshape(reduced, shape);
}

Lowering over_axes(Reduction reduction) {
  return [reduction = std::move(reduction)](OnnxNode& node) {
    const Operand& data = node.input(0);
    Axes axes = node.axes(node.list("axes", 1).value_or(std::vector<int64_t>()), data.rank());
    if (axes.empty() && node.integer("noop_with_empty_axes", 0) == 0) {
      axes.resize(data.rank());
      std::iota(axes.begin(), axes.end(), 0);
    }
    return Outputs{apply_keepdims(node, reduction(node, data, axes), axes)};
  };
}

Lowering combining(Op combiner) {
  return over_axes(
      [combiner](OnnxNode& node, const Operand& x, const Axes& axes) { return node.reduce(combiner, x, axes); });
}

// Integers go through double precision.
Lowering in_floats(Reduction reduction) {
  return over_axes([reduction = std::move(reduction)](OnnxNode& node, const Operand& x, const Axes& axes) {
    return node.cast(reduction(node, is_float(x.type) ? x : node.cast(x, ElementType::kF64), axes), x.type);
  });
}

Operand sum_of_magnitudes(OnnxNode& node, const Operand& x, const Axes& axes) {
  return node.reduce(Op::kAdd, node.apply(Op::kAbs, x), axes);
}

Operand sum_of_squares(OnnxNode& node, const Operand& x, const Axes& axes) {
  return node.reduce(Op::kAdd, node.apply(Op::kMul, x, x), axes);
}

Operand length(OnnxNode& node, const Operand& x, const Axes& axes) {
  return node.apply(Op::kSqrt, sum_of_squares(node, x, axes));
}

Operand log_sum(OnnxNode& node, const Operand& x, const Axes& axes) {
  return node.apply(Op::kLog, node.reduce(Op::kAdd, x, axes));
}

Operand log_sum_exp(OnnxNode& node, const Operand& x, const Axes& axes) {
  // An infinite maximum is not subtracted: that would give NaN.
  const Operand shift = node.map({node.reduce(Op::kMax, x, axes)}, [](BodyBuilder& b, Locals top) {
    const Local magnitude = b.apply(Op::kAbs, top[0]);
    const Local finite = b.apply(Op::kLess, magnitude, b.number(INFINITY, b.type(top[0])));
    return b.select(finite, top[0], b.number(0, b.type(top[0])));
  });
  return node.apply(Op::kAdd, log_sum(node, node.apply(Op::kExp, node.apply(Op::kSub, x, shift)), axes), shift);
}

// Two reductions, which share a kernel: the extreme value, and then the first or last place that holds it (or a NaN).
Lowering position_of(Op extreme) {
  return [extreme](OnnxNode& node) {
    const Operand& data = node.input(0);
    const int axis = node.axis(node.get<int64_t>("axis"), data.rank());
    node.require(less(0, data.shape[axis]), "the axis must not be empty");
    const bool last = node.integer("select_last_index", 0) != 0;
    const Operand best = node.expand(node.reduce(extreme, data, {axis}), data.shape);
    const Operand places = node.generate(data.shape, ElementType::kI64, [&](GenerateBuilder& b) {
      const Local x = b.read(data.value, b.at);
      const Local is_nan = b.apply(Op::kNot, b.apply(Op::kEqual, x, x));
      const Local found = b.apply(Op::kOr, b.apply(Op::kEqual, x, b.read(best.value, b.at)), is_nan);
      const Local place = b.index(b.at[axis]);
      return b.select(found, place, b.index(last ? -1 : data.shape[axis]));
    });
    return Outputs{apply_keepdims(node, node.reduce(last ? Op::kMax : Op::kMin, places, {axis}), {axis})};
  };
}

Lowering cumulative(Op combiner) {
  return [combiner](OnnxNode& node) {
    Operand x = node.input(0);
    const int axis = node.axis(node.number(node.input(1)).integer, x.rank());
    const Expr extent = x.shape[axis];
    const auto oriented = [&](const Operand& y) {
      return node.get<int64_t>("reverse") ? node.slice(y, axis, extent - 1, extent, -1) : y;
    };
    x = oriented(x);
    if (node.get<int64_t>("exclusive")) {
      x = node.generate(x.shape, x.type, [&](GenerateBuilder& b) {
        Coordinates at = b.at;
        at[axis] = at[axis] - 1;
        const Local inside = b.condition(less_equal(0, at[axis]));
        const Local previous = b.read(x.value, at, inside);
        return b.select(inside, previous, b.literal(identity(combiner, b.type(previous)), b.type(previous)));
      });
    }
    x.value = node.graph.add(Prefix{combiner, axis}, {x.value}, node.graph.type(x.value), node.origin);
    return Outputs{oriented(x)};
  };
}

}  // namespace

OperatorTable reduction_operators() {
  return {{"ArgMax", position_of(Op::kMax)},          {"ArgMin", position_of(Op::kMin)},
          {"CumProd", cumulative(Op::kMul)},          {"CumSum", cumulative(Op::kAdd)},
          {"ReduceL1", over_axes(sum_of_magnitudes)}, {"ReduceL2", in_floats(length)},
          {"ReduceLogSum", in_floats(log_sum)},       {"ReduceLogSumExp", in_floats(log_sum_exp)},
          {"ReduceMax", combining(Op::kMax)},         {"ReduceMean", over_axes(&OnnxNode::mean)},
          {"ReduceMin", combining(Op::kMin)},         {"ReduceProd", combining(Op::kMul)},
          {"ReduceSum", combining(Op::kAdd)},         {"ReduceSumSquare", over_axes(sum_of_squares)}};
}

}  // namespace ingot
