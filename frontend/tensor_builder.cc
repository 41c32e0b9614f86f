#include "frontend/tensor_builder.h"

#include <algorithm>

#include "ir/printer.h"

namespace ingot {
namespace {

constexpr int kHighestRank = 32;

bool is_broadcast_of(Expr extent, Expr part) {
  const Atom* atom = extent.atom();
  return extent == part || (atom && atom->kind == Atom::Kind::kBroadcast &&
                            (is_broadcast_of(atom->operands[0], part) || is_broadcast_of(atom->operands[1], part)));
}

// Given that the two broadcast, a + b, b + a and (a + b) + a all get the same expression.
Expr broadcast_extent(Expr x, Expr y) {
  // Exporters cut a mask to the size of the scores, which gives a minimum. Only the smaller of two can be stretched.
  const auto covers = [](Expr whole, Expr part) {
    return is_broadcast_of(whole, part) || (part.bounds().low >= 1 && proven(less_equal(part, whole)));
  };
  if (covers(x, y)) return x;
  return covers(y, x) ? y : broadcast(std::min(x, y), std::max(x, y));
}

}  // namespace

void TensorBuilder::check_size(const TensorType& type) {
  if (type.rank() > kHighestRank) refuse("a tensor has {} axes, and the limit is {}", type.rank(), kHighestRank);
  largest_byte_size(type);
}

// Axes need only be equal where an operator that runs needs it, and one in a branch may not run.
bool TensorBuilder::merge_to_satisfy(Expr condition) {
  return state_.open_branches == 0 && state_.input_shapes.merge_to_satisfy(condition);
}

void TensorBuilder::require(Expr condition, std::string_view demand) {
  state_.sizes_clashed = prove(condition) == false;
  if (state_.sizes_clashed) refuse("{}", demand);
  if (proven(condition) || merge_to_satisfy(condition)) return;
  if (std::ranges::find(graph.requirements, condition, &Requirement::condition) != graph.requirements.end()) return;
  graph.requirements.push_back({condition, fmt::format("{}: {}", describe(origin), demand)});
}

Expr TensorBuilder::require_equal(Expr a, Expr b, std::string_view what) {
  if (a != b)
    require(equal(a, b), fmt::format("{} must be equal, but are {} and {}", what, to_string(a), to_string(b)));
  return b.constant() ? b : a;
}

int TensorBuilder::axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) refuse("axis {} is out of range for {} axes", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Operand TensorBuilder::filled(double value, ElementType type, Shape shape) {
  return generate(std::move(shape), type, [&](GenerateBuilder& b) { return b.number(value, compute_type(type)); });
}

Operand TensorBuilder::from_sizes(const Shape& elements, Shape shape) {
  return generate(std::move(shape), ElementType::kI64, [&](GenerateBuilder& b) {
    Local value = b.index(elements.empty() ? 0 : elements.back());
    for (int64_t position = std::ssize(elements) - 2; position >= 0; --position) {
      value = b.select(b.condition(equal(b.at[0], position)), b.index(elements[position]), value);
    }
    return value;
  });
}

Operand TensorBuilder::generate(Shape shape, ElementType type, const std::function<Local(GenerateBuilder&)>& element) {
  check_size({compute_type(type), shape});
  GenerateBuilder builder(graph, std::move(shape));
  return wrap(builder.emit(builder.cast(element(builder), compute_type(type)), origin), type);
}

Operand TensorBuilder::map(const std::vector<Operand>& operands,
                           const std::function<Local(BodyBuilder&, Locals)>& element, std::optional<ElementType> type) {
  Shape shape;
  for (const Operand& operand : operands) shape = broadcast(shape, operand.shape);
  return generate(shape, type.value_or(operands[0].type), [&](GenerateBuilder& b) {
    std::vector<Local> loaded;
    for (const Operand& operand : operands)
      loaded.push_back(b.read(operand.value, broadcast_source(operand.shape, shape, b.at)));
    return element(b, loaded);
  });
}

Operand TensorBuilder::apply(Op op, const Operand& operand) {
  return map({operand}, [&](BodyBuilder& b, Locals x) { return b.apply(op, x[0]); });
}

Operand TensorBuilder::apply(Op op, const Operand& left, const Operand& right) {
  return map(
      {left, right}, [&](BodyBuilder& b, Locals x) { return b.apply(op, x[0], x[1]); },
      is_comparison(op) ? ElementType::kBool : left.type);
}

Operand TensorBuilder::view(const Operand& operand, Shape shape,
                            const std::function<Coordinates(const Coordinates&)>& source) {
  check_size({compute_type(operand.type), shape});
  return wrap(add_view(graph, operand.value, std::move(shape), source, origin), operand.type);
}

Operand TensorBuilder::reshape(const Operand& operand, Shape shape) {
  if (shape == operand.shape) return operand;
  return view(operand, shape, [&](const Coordinates& at) { return delinearise(linearise(at, shape), operand.shape); });
}

Operand TensorBuilder::transpose(const Operand& operand, const std::vector<int>& permutation) {
  Shape shape;
  for (const int axis : permutation) shape.push_back(operand.shape[axis]);
  return view(operand, shape, [&](const Coordinates& at) {
    Coordinates source(at.size());
    for (size_t axis = 0; axis < at.size(); ++axis) source[permutation[axis]] = at[axis];
    return source;
  });
}

Operand TensorBuilder::slice(const Operand& operand, int axis, Expr start, Expr extent, int64_t step) {
  Shape shape = operand.shape;
  shape[axis] = extent;
  return view(operand, shape, [&](Coordinates at) {
    at[axis] = start + at[axis] * step;
    return at;
  });
}

Shape TensorBuilder::broadcast(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    const Expr x = a[a.size() - back];
    const Expr y = b[b.size() - back];
    Expr& extent = shape[shape.size() - back];
    extent = x == 1 ? y : x;
    if (x == y || x == 1 || y == 1 || merge_to_satisfy(equal(x, y))) continue;
    require(either(equal(x, y), either(equal(x, 1), equal(y, 1))),
            fmt::format("shapes {} and {} must broadcast", to_string(a), to_string(b)));

    if (equal(x, 1) != 0) extent = equal(y, 1) == 0 ? y : broadcast_extent(x, y);
  }
  return shape;
}

Coordinates TensorBuilder::broadcast_source(const Shape& source, const Shape& shape, const Coordinates& at) {
  Coordinates indices;
  for (size_t axis = shape.size() - source.size(); const Expr extent : source) {
    indices.push_back(extent == shape[axis] ? at[axis] : at[axis] * (1 - equal(extent, 1)));
    ++axis;
  }
  return indices;
}

Operand TensorBuilder::expand(const Operand& operand, const Shape& shape) {
  if (operand.shape == shape) return operand;
  const std::string demand = fmt::format("shape {} must broadcast to {}", to_string(operand.shape), to_string(shape));
  if (operand.shape.size() > shape.size()) refuse("{}", demand);
  for (size_t axis = shape.size() - operand.shape.size(); const Expr extent : operand.shape) {
    require(either(equal(extent, shape[axis++]), equal(extent, 1)), demand);
  }
  return view(operand, shape, [&](const Coordinates& at) { return broadcast_source(operand.shape, shape, at); });
}

Operand TensorBuilder::overwrite(const Overwrite& how, const Operand& old, const Operand& fresh, const Operand& starts,
                                 Expr extent) {
  TensorType type = graph.type(old.value);
  type.shape[how.shift.axis] = extent;
  check_size(type);
  // The shapes are required to agree, but may be spelt differently.
  Shape shape = type.shape;
  shape[how.shift.axis] = fresh.shape[how.shift.axis];
  const auto same = [](const Coordinates& at) { return at; };
  const std::vector operands{old.value, view(fresh, shape, same).value, view(starts, {shape[0]}, same).value};
  return wrap(graph.add(how, operands, std::move(type), origin), old.type);
}

Operand TensorBuilder::reduce(Op combiner, const Operand& operand, std::vector<int> axes) {
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) refuse("an axis is named twice");
  TensorType type = graph.type(operand.value);
  if (!accepts(combiner, type.element)) refuse("{} is not defined for {}", name(combiner), onnx_name(operand.type));
  std::erase_if(axes, [&](int axis) { return type.shape[axis] == 1; });
  if (axes.empty()) return operand;
  for (const int axis : axes) type.shape[axis] = 1;
  return wrap(graph.add(Reduce{combiner, std::move(axes)}, {operand.value}, std::move(type), origin), operand.type);
}

Operand TensorBuilder::mean(const Operand& operand, const std::vector<int>& axes) {
  if (is_integer(operand.type) && bit_width(operand.type) < 64) {  // the mean fits even where the sum does not
    return cast(mean(cast(operand, ElementType::kI64), axes), operand.type);
  }
  Expr count = 1;
  for (const int axis : axes) count = count * operand.shape[axis];
  return map({reduce(Op::kAdd, operand, axes)}, [&](BodyBuilder& b, Locals sum) {
    return b.apply(Op::kDiv, sum[0], b.cast(b.index(count), b.type(sum[0])));
  });
}

}  // namespace ingot
