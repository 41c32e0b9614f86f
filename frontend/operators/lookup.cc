#include "frontend/operators/lookup.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

#include "frontend/operators/attribute_values.h"
#include "frontend/string_handles.h"

namespace ingot {
namespace {

using enum ElementType;

Operand search_keys(OnnxNode& node, const Operand& x, const Tensor& keys) {
  const auto is_less = [type = keys.element()](Scalar a, Scalar b) {
    return apply(Op::kLess, type, a, b).integer != 0;
  };
  std::map<Scalar, int64_t, decltype(is_less)> ordered(is_less);
  int64_t position_of_nan = -1;
  for (int64_t position = 0; position < keys.count(); ++position)
    (std::isnan(keys.real_at(position)) ? position_of_nan : ordered[keys.at(position)]) = position;

  std::vector<Scalar> distinct;
  std::vector<int64_t> positions;
  for (const auto& [key, position] : ordered) {
    distinct.push_back(key);
    positions.push_back(position);
  }
  const int64_t count = std::ssize(distinct);
  const Operand sorted = node.constant(Tensor::of(keys.element(), {count}, distinct));
  const Operand origins = node.constant(list_of(positions));
  return node.generate(x.shape, kI64, [&](GenerateBuilder& b) {
    const Number key = read(b, x, b.at);
    const Number otherwise = key.is_nan().choose(whole(b, position_of_nan), whole(b, -1));
    if (count == 0) return otherwise.local;
    const auto is_before = [&](Expr position, Local guard) { return read(b, sorted, {position}, guard) < key; };
    const Expr nearest = b.check(partition_point(b, count - 1, is_before).local, count);
    return (read(b, sorted, {nearest}) == key).choose(read(b, origins, {nearest}), otherwise).local;
  });
}

}  // namespace

Expr check_from_start(Number position, Expr extent) {
  const Number wide = position.cast(kI64);
  return wide.builder.check((wide < 0).choose(wide.size(extent), wide).local, extent);
}

Number ensure(Number condition, Number value) {
  BodyBuilder& b = condition.builder;
  const Expr passed = b.check(condition.choose(whole(b, 1), whole(b, 2)).local, 2);
  return Number{b, b.condition(equal(passed, 1))}.choose(value, value.constant(0));
}

Number checked_start(Number start, Expr last) {
  const Number fits = (start >= 0) & (start <= start.size(last));
  return ensure(fits, start + 1) - 1;
}

Number partition_point(BodyBuilder& b, Expr extent, const std::function<Number(Expr, Local)>& is_before) {
  Number count = whole(b, 0);
  for (uint64_t step = std::bit_floor<uint64_t>(std::max<int64_t>(largest_value(extent), 0)); step > 0; step /= 2) {
    const Number more = count + whole(b, static_cast<int64_t>(step));
    const Number exists = more <= whole(b, extent);
    const Expr last = b.check((more - 1).local, extent, exists.local);
    count = (exists & is_before(last, exists.local)).choose(more, count);
  }
  return count;
}

Operand find_keys(OnnxNode& node, const Operand& x, const Tensor& keys) {
  if (keys.element() != x.type)
    refuse("the keys are of type {} and the input of {}; insert a Cast", onnx_name(keys.element()), onnx_name(x.type));
  if (keys.count() == 0) return node.filled(-1, kI64, x.shape);
  return search_keys(node, x, x.type == kString ? handles_of(node.state(), keys) : keys);
}

Operand entries_or(OnnxNode& node, const Operand& values, const Operand& positions, const Operand& fallback) {
  return node.generate(positions.shape, values.type, [&](GenerateBuilder& b) {
    const Number otherwise = read(b, fallback, Coordinates(fallback.rank(), 0));
    if (values.shape[0] == 0) return otherwise.local;
    const Number position = read(b, positions, b.at);
    const Expr entry = b.check(position.at_least(0).local, values.shape[0]);
    return (position < 0).choose(otherwise, read(b, values, {entry})).local;
  });
}

Operand stored(OnnxNode& node, const Operand& operand) {
  GenerateBuilder b(node.graph, operand.shape);
  return {b.emit(b.read(operand.value, b.at), node.origin, true), operand.type, operand.shape};
}

Operand call(const OnnxNode& node, const std::string& name, const Operand& input,
             std::map<std::string, Attribute> attributes) {
  return lower_as(node, name, {input}, std::move(attributes), INT_MAX)[0];
}

Operand first_largest(const OnnxNode& node, const Operand& x, int axis) {
  return call(node, "ArgMax", x, {{"axis", int64_t{axis}}, {"keepdims", int64_t{1}}});
}

}  // namespace ingot
