// Operators that make a tensor from attributes and sizes.
#include <algorithm>
#include <cmath>

#include "frontend/operators.h"

namespace ingot {
namespace {

template <class T>
Tensor tensor_of(const std::vector<T>& numbers, std::vector<int64_t> shape) {
  std::vector<Scalar> values;
  for (const T number : numbers) values.push_back(std::bit_cast<Scalar>(number));
  return Tensor::of(std::is_integral_v<T> ? ElementType::kI64 : ElementType::kF32, std::move(shape), values);
}

Outputs constant(OnnxNode& node) {
  if (node.attributes.size() != 1) refuse("it must have exactly one value");
  const auto data = Overloaded{
      [](const Tensor& tensor) { return tensor; }, [](int64_t number) { return tensor_of(std::vector{number}, {}); },
      [](double number) { return tensor_of(std::vector{number}, {}); },
      []<class T>(const std::vector<T>& numbers) { return tensor_of(numbers, {std::ssize(numbers)}); },
      [](const auto&) -> Tensor { refuse("strings are not supported yet"); }};
  return {node.constant(std::visit(data, node.attributes.begin()->second))};
}

Outputs constant_of_shape(OnnxNode& node) {
  const Shape shape = node.sizes(node.input(0));
  for (const Expr size : shape) node.require(less_equal(0, size), "a size must not be negative");
  const Operand value =
      node.has("value") ? node.constant(node.get<Tensor>("value")) : node.filled(0, ElementType::kF32);
  if (element_count(value.shape) != 1) refuse("its value must have one element");
  return {node.view(value, shape, [&](const Coordinates&) { return Coordinates(value.rank()); })};
}

Expr range_length(OnnxNode& node) {
  if (is_float(node.input(0).type)) {
    const auto [start, limit, delta] =
        std::array{node.number(node.input(0)), node.number(node.input(1)), node.number(node.input(2))};
    const double length = std::ceil((limit.real() - start.real()) / delta.real());
    if (!std::isfinite(length) || length > 1e15) refuse("the range has no end");
    return static_cast<int64_t>(std::max(length, 0.0));
  }
  const int64_t delta = node.number(node.input(2)).integer;
  if (delta == 0) refuse("delta must not be 0");
  const Expr distance = node.sizes(node.input(1))[0] - node.sizes(node.input(0))[0];
  return max(delta > 0 ? ceil_divide(distance, delta) : ceil_divide(-distance, -Expr(delta)), 0);
}

Outputs range(OnnxNode& node) {
  for (const Operand& operand : node.all_inputs()) {
    if (element_count(operand.shape) != 1) refuse("start, limit and delta must be scalars");
  }
  return {node.generate({range_length(node)}, node.input(0).type, [&](GenerateBuilder& b) {
    const auto read = [&](int index) { return b.read(node.input(index).value, Coordinates(node.input(index).rank())); };
    const Local start = read(0);
    const Local delta = read(2);
    return b.apply(Op::kAdd, start, b.apply(Op::kMul, b.cast(b.index(b.at[0]), b.type(delta)), delta));
  })};
}

Outputs shape(OnnxNode& node) {
  const Shape& extents = node.input(0).shape;
  const int64_t rank = std::ssize(extents);
  const auto position = [&](int64_t axis) { return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank); };
  const int64_t start = position(node.integer("start", 0));
  const int64_t end = std::max(start, position(node.integer("end", rank)));
  return {node.from_sizes({extents.begin() + start, extents.begin() + end}, {end - start})};
}

Outputs size(OnnxNode& node) { return {node.from_sizes({element_count(node.input(0).shape)}, {})}; }

}  // namespace

OperatorTable creation_operators() {
  return {{"Constant", constant},
          {"ConstantOfShape", constant_of_shape},
          {"Range", range},
          {"Shape", shape},
          {"Size", size}};
}

}  // namespace ingot
