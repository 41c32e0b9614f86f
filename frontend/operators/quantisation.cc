// Linear quantisation to 8 and 16 bits, and products of quantised tensors, which are summed exactly in 32 bits.
#include "frontend/operators/convolution.h"
#include "frontend/operators/matrix.h"
#include "frontend/operators/number.h"

namespace ingot {
namespace {

using enum ElementType;
using Locals = TensorBuilder::Locals;

// A scale or a zero point for the whole of `x`, for each slice along `axis`, or for each block along it.
Operand spread(OnnxNode& node, const Operand& values, const Operand& x, int64_t given_axis, int64_t block = 0) {
  if (element_count(values.shape) == 1) return node.reshape(values, {});
  const int axis = node.axis(given_axis, x.rank());
  Shape expected{x.shape[axis]};
  if (block > 0) {
    expected = x.shape;
    expected[axis] = ceil_divide(x.shape[axis], block);
  }
  if (expected.size() != values.shape.size()) refuse("a scale or a zero point has the wrong rank");
  for (size_t index = 0; index < expected.size(); ++index)
    node.require_equal(values.shape[index], expected[index], "the numbers of scales and of slices");
  return node.view(values, x.shape, [&](Coordinates at) {
    if (block <= 0) return Coordinates{at[axis]};
    at[axis] = at[axis] / block;
    return at;
  });
}

Operand parameter(OnnxNode& node, size_t index) {
  return spread(node, node.input(index), node.input(0), node.integer("axis", 1), node.integer("block_size", 0));
}

ElementType output_type(const OnnxNode& node, ElementType fallback) {
  const int64_t number = node.integer("output_dtype", 0);
  const std::optional<ElementType> type = number == 0 ? fallback : element_type_numbered(number);
  if (!type || !is_computable(*type)) refuse("output_dtype {} is not supported yet; use 8 or 16 bits", number);
  return *type;
}

Operand round_and_saturate(OnnxNode& node, const Operand& steps, const Operand& zero) {
  const auto limit = [&](Op op) { return static_cast<double>(identity(op, zero.type).integer); };
  if (!is_integer(zero.type)) refuse("it can only quantise to integers");
  return node.map(
      {steps, zero},
      [&](BodyBuilder& b, Locals in) {
        const Number rounded = Number{b, in[0]}.apply(Op::kRound);
        return (rounded + Number{b, in[1]}.cast(b.type(in[0]))).clamp(limit(Op::kMax), limit(Op::kMin)).local;
      },
      zero.type);
}

Outputs quantise(OnnxNode& node) {
  const Operand zero = node.has_input(2) ? parameter(node, 2) : node.filled(0, output_type(node, kU8));
  const Operand scale = parameter(node, 1);
  const Operand steps = node.apply(Op::kDiv, node.cast(node.input(0), kF32), node.cast(scale, kF32));
  return {round_and_saturate(node, steps, zero)};
}

Operand centred(OnnxNode& node, const Operand& x, const std::optional<Operand>& zero) {
  const Operand wide = node.cast(x, kI32);
  return zero ? node.apply(Op::kSub, wide, node.expand(node.cast(*zero, kI32), x.shape)) : wide;
}

Outputs dequantise(OnnxNode& node) {
  const Operand steps =
      centred(node, node.input(0), node.has_input(2) ? std::optional(parameter(node, 2)) : std::nullopt);
  const Operand real = node.cast(steps, kF32);
  return {node.cast(node.apply(Op::kMul, real, node.cast(parameter(node, 1), kF32)),
                    output_type(node, node.input(1).type))};
}

// A list of one value for each row of a matrix broadcasts as a column.
Operand for_rows(OnnxNode& node, const Operand& values) {
  return values.rank() == 1 && values.shape[0] != 1 ? node.reshape(values, {values.shape[0], 1}) : values;
}

Operand integer_matmul(OnnxNode& node, size_t a, size_t a_zero, size_t b, size_t b_zero) {
  const Operand left = centred(
      node, node.input(a), node.has_input(a_zero) ? std::optional(for_rows(node, node.input(a_zero))) : std::nullopt);
  return matmul(node, left, centred(node, node.input(b), node.has_input(b_zero) ? node.inputs[b_zero] : std::nullopt));
}

Operand integer_convolution(OnnxNode& node, size_t x, size_t x_zero, size_t w, size_t w_zero) {
  const auto operand = [&](size_t data, size_t zero, int axis) {
    return centred(
        node, node.input(data),
        node.has_input(zero) ? std::optional(spread(node, node.input(zero), node.input(data), axis)) : std::nullopt);
  };
  const Operand image = operand(x, x_zero, 1);
  return convolve(node, image, operand(w, w_zero, 0));
}

// The output's scale and zero point are inputs 6 and 7.
Outputs requantise(OnnxNode& node, const Operand& sums, const Operand& first_scale, const Operand& second_scale) {
  const Operand factor = node.map(
      {first_scale, second_scale, node.input(6)},
      [](BodyBuilder& b, Locals in) { return b.apply(Op::kDiv, b.apply(Op::kMul, in[0], in[1]), in[2]); }, kF32);
  const Operand real = node.cast(sums, kF32);
  const Operand steps = node.apply(Op::kMul, real, node.expand(factor, sums.shape));
  return {round_and_saturate(node, steps, node.expand(node.input(7), sums.shape))};
}

Outputs quantised_matmul(OnnxNode& node) {
  const Operand sums = integer_matmul(node, 0, 2, 3, 5);
  return requantise(node, sums, for_rows(node, node.input(1)), node.input(4));
}

Outputs quantised_convolution(OnnxNode& node) {
  Operand sums = integer_convolution(node, 0, 2, 3, 5);
  if (node.has_input(8)) sums = node.apply(Op::kAdd, sums, over_channels(node, node.input(8), sums));
  return requantise(node, sums, node.input(1), over_channels(node, node.input(4), sums));
}

}  // namespace

OperatorTable quantisation_operators() {
  return {{"ConvInteger", [](OnnxNode& node) { return Outputs{integer_convolution(node, 0, 2, 1, 3)}; }},
          {"DequantizeLinear", dequantise},
          {"MatMulInteger", [](OnnxNode& node) { return Outputs{integer_matmul(node, 0, 2, 1, 3)}; }},
          {"QLinearConv", quantised_convolution},
          {"QLinearMatMul", quantised_matmul},
          {"QuantizeLinear", quantise}};
}

}  // namespace ingot
