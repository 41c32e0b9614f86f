// Softmax and the norms, spelled out in primitives. Fusion makes one kernel of each, as it does of any other spelling.
#include <numeric>

#include "frontend/operators.h"
#include "frontend/operators/number.h"

namespace ingot {
namespace {

using Axes = std::vector<int>;

Axes axes_from(int first, int rank) {
  Axes axes(rank - first);
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

Lowering softmax(bool logarithm) {
  return [logarithm](OnnxNode& node) {
    const Operand& x = node.input(0);
    const int axis = node.axis(node.get<int64_t>("axis"), x.rank());
    const Axes axes = node.version < 13 ? axes_from(axis, x.rank()) : Axes{axis};
    const Operand shifted = node.apply(Op::kSub, x, node.reduce(Op::kMax, x, axes));
    const Operand powers = node.apply(Op::kExp, shifted);
    const Operand sum = node.reduce(Op::kAdd, powers, axes);
    return Outputs{logarithm ? node.apply(Op::kSub, shifted, node.apply(Op::kLog, sum))
                             : node.apply(Op::kDiv, powers, sum)};
  };
}

Operand deviation(OnnxNode& node, const Operand& variance) {
  return node.apply(Op::kSqrt, node.apply(Op::kAdd, variance, node.filled(node.get<double>("epsilon"), variance.type)));
}

Operand root_mean_square(OnnxNode& node, const Operand& x, const Axes& axes) {
  return deviation(node, node.mean(node.apply(Op::kMul, x, x), axes));
}

// Changes the type that ONNX sees without rounding to 16 bits.
Operand retyped(OnnxNode& node, const Operand& x, ElementType type) {
  return node.map({x}, [](BodyBuilder&, TensorBuilder::Locals same) { return same[0]; }, type);
}

// The input with the given index, which holds a number for each channel of `x`.
Operand per_channel(OnnxNode& node, size_t index, const Operand& x) {
  const Operand& values = node.input(index);
  if (x.rank() < 2 || values.rank() != 1) refuse("it takes a batch of channels, and one number for each channel");
  Shape shape(x.rank() - 1, 1);
  shape[0] = node.require_equal(values.shape[0], x.shape[1], "the numbers of channels");
  return retyped(node, node.reshape(values, shape), x.type);
}

Outputs layer_normalisation(OnnxNode& node) {
  const Operand& x = node.input(0);
  const Axes axes = axes_from(node.axis(node.get<int64_t>("axis"), x.rank()), x.rank());
  const Operand mean = node.mean(x, axes);
  const Operand centred = node.apply(Op::kSub, x, mean);
  const Operand spread = root_mean_square(node, centred, axes);
  Operand y = node.apply(Op::kMul, node.apply(Op::kDiv, centred, spread), node.expand(node.input(1), x.shape));
  if (node.has_input(2)) y = node.apply(Op::kAdd, y, node.expand(node.input(2), x.shape));
  const std::optional<ElementType> stash = element_type_numbered(node.get<int64_t>("stash_type"));
  if (!stash || !is_float(*stash)) refuse("stash_type must be a float type");
  return {y, node.cast(mean, *stash), node.cast(node.apply(Op::kDiv, node.filled(1, x.type), spread), *stash)};
}

Outputs rms_normalisation(OnnxNode& node) {
  const Operand& x = node.input(0);
  const Operand& scale = node.input(1);
  const Axes axes = axes_from(node.axis(node.get<int64_t>("axis"), x.rank()), x.rank());
  const Operand unit = node.apply(Op::kDiv, x, root_mean_square(node, x, axes));
  return {node.apply(Op::kMul, retyped(node, unit, scale.type), node.expand(scale, x.shape))};
}

Operand scale_and_shift_channels(OnnxNode& node, const Operand& x) {
  const Operand scaled = node.apply(Op::kMul, x, per_channel(node, 1, x));
  return node.apply(Op::kAdd, scaled, per_channel(node, 2, x));
}

Outputs instance_normalisation(OnnxNode& node) {
  const Operand& x = node.input(0);
  const Axes axes = axes_from(std::min(2, x.rank()), x.rank());
  const Operand centred = node.apply(Op::kSub, x, node.mean(x, axes));
  return {scale_and_shift_channels(node, node.apply(Op::kDiv, centred, root_mean_square(node, centred, axes)))};
}

Outputs batch_normalisation(OnnxNode& node) {
  if (node.integer("training_mode", 0) != 0 || node.integer("spatial", 1) == 0) {
    refuse("training mode and spatial=0 are not supported; export the model for inference");
  }
  const Operand& x = node.input(0);
  const Operand centred = node.apply(Op::kSub, x, per_channel(node, 3, x));
  return {scale_and_shift_channels(node, node.apply(Op::kDiv, centred, deviation(node, per_channel(node, 4, x))))};
}

Outputs lp_normalisation(OnnxNode& node) {
  const Operand& x = node.input(0);
  const int64_t p = node.get<int64_t>("p");
  if (p != 1 && p != 2) refuse("p must be 1 or 2");
  const Operand sum = node.reduce(Op::kAdd, p == 1 ? node.apply(Op::kAbs, x) : node.apply(Op::kMul, x, x),
                                  {node.axis(node.get<int64_t>("axis"), x.rank())});
  return {node.map({x, p == 1 ? sum : node.apply(Op::kSqrt, sum)}, [](BodyBuilder& b, TensorBuilder::Locals in) {
    const Number norm{b, in[1]};
    const Number unit = Number{b, in[0]} / norm;
    return (norm == 0).choose(norm, unit).local;
  })};
}

}  // namespace

OperatorTable normalisation_operators() {
  return {{"BatchNormalization", batch_normalisation},
          {"InstanceNormalization", instance_normalisation},
          {"LayerNormalization", layer_normalisation},
          {"LpNormalization", lp_normalisation},
          {"LogSoftmax", softmax(true)},
          {"RMSNormalization", rms_normalisation},
          {"Softmax", softmax(false)}};
}

}  // namespace ingot
