#include "ir/interpreter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ir/body_interpreter.h"
#include "ir/placed_writes.h"
#include "ir/printer.h"
#include "ir/routines.h"
#include "ir/sizes.h"

namespace ingot {
namespace {

using Extents = std::vector<int64_t>;

int64_t product(std::span<const int64_t> extents) {
  return std::accumulate(extents.begin(), extents.end(), int64_t{1}, std::multiplies());
}

ElementType accumulator_type(ElementType type) { return is_float(type) ? ElementType::kF64 : type; }

Tensor reduce(const Reduce& op, const Tensor& input) {
  Extents shape = input.shape();
  for (const int axis : op.axes) shape[axis] = 1;
  const ElementType type = accumulator_type(input.element());
  std::vector<Scalar> totals(product(shape), identity(op.combiner, type));
  for (int64_t offset = 0, count = input.count(); offset < count; ++offset) {
    int64_t target = 0;
    int64_t rest = offset;
    int64_t stride = 1;
    for (auto axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      if (shape[axis] != 1) target += rest % shape[axis] * stride;
      rest /= input.shape()[axis];
      stride *= shape[axis];
    }
    totals[target] = apply(op.combiner, type, totals[target], input.at(offset));
  }
  return Tensor::of(input.element(), shape, totals);
}

Tensor prefix(const Prefix& op, const Tensor& input) {
  const int64_t stride = product(std::span(input.shape()).subspan(op.axis + 1));
  std::vector<Scalar> totals(input.count());
  for (int64_t offset = 0; offset < std::ssize(totals); ++offset) {
    const bool first = offset / stride % input.shape()[op.axis] == 0;
    totals[offset] =
        first ? input.at(offset)
              : apply(op.combiner, accumulator_type(input.element()), totals[offset - stride], input.at(offset));
  }
  return Tensor::of(input.element(), input.shape(), totals);
}

std::vector<Scalar> rounded(const Tensor& tensor, Precision precision) {
  std::vector<Scalar> values(tensor.count());
  for (int64_t offset = 0; Scalar& value : values) {
    value = tensor.at(offset++);
    if (precision == Precision::kTf32) value = apply(Op::kRoundTf32, ElementType::kF32, value);
    if (is_16_bit_float(operand_type(precision))) value = convert(value, ElementType::kF32, operand_type(precision));
  }
  return values;
}

Tensor contract(Precision precision, const Tensor& a, const Tensor& b) {
  Extents shape = a.shape();
  const int64_t depth = shape.back();
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back() = b.shape()[shape.size() - 2];
  const std::vector<Scalar> left = rounded(a, precision);
  const std::vector<Scalar> right = rounded(b, precision);
  std::vector<Scalar> sums(product(shape));
  for (int64_t offset = 0; offset < std::ssize(sums); ++offset) {
    const Scalar* x = left.data() + offset / columns * depth;
    const Scalar* y = right.data() + (offset / columns / rows * columns + offset % columns) * depth;
    if (is_float(a.element())) {
      sums[offset] = Scalar::of(std::inner_product(x, x + depth, y, 0.0, std::plus(),
                                                   [](Scalar p, Scalar q) { return p.real() * q.real(); }));
    } else {
      sums[offset].integer =
          static_cast<int64_t>(std::inner_product(x, x + depth, y, uint64_t{0}, std::plus(), [](Scalar p, Scalar q) {
            return uint64_t{1} * p.integer * q.integer;
          }));
    }
  }
  return Tensor::of(sum_type(precision, a.element()), shape, sums);
}

std::vector<Tensor> even_and_odd_columns(const Tensor& matrices) {
  Extents shape = matrices.shape();
  shape.back() /= 2;
  std::array<std::vector<Scalar>, 2> halves;
  for (int64_t offset = 0, count = matrices.count(); offset < count; ++offset)
    halves[offset % 2].push_back(matrices.at(offset));
  return {Tensor::of(matrices.element(), shape, halves[0]), Tensor::of(matrices.element(), shape, halves[1])};
}

Tensor transposed(const Tensor& matrices) {
  Extents shape = matrices.shape();
  const int64_t rows = shape[shape.size() - 2];
  const int64_t columns = shape.back();
  std::swap(shape.back(), shape[shape.size() - 2]);
  std::vector<Scalar> values(matrices.count());
  for (int64_t offset = 0; offset < std::ssize(values); ++offset) {
    const int64_t within = offset % (rows * columns);
    values[offset - within + within % columns * rows + within / columns] = matrices.at(offset);
  }
  return Tensor::of(matrices.element(), shape, values);
}

Tensor softmax(const Tensor& scores, bool zero_undefined_rows) {
  const int64_t keys = scores.shape().back();
  std::vector<Scalar> weights(scores.count());
  for (int64_t row = 0; row < std::ssize(weights); row += keys) {
    double largest = -INFINITY;
    double sum = 0;
    for (int64_t key = row; key < row + keys; ++key) largest = std::max(largest, scores.real_at(key));
    for (int64_t key = row; key < row + keys; ++key) sum += std::exp(scores.real_at(key) - largest);
    for (int64_t key = row; key < row + keys; ++key) {
      weights[key] =
          Scalar::of(zero_undefined_rows && std::isnan(sum) ? 0 : std::exp(scores.real_at(key) - largest) / sum);
    }
  }
  return Tensor::of(ElementType::kF32, scores.shape(), weights);
}

Tensor scatter(Op combiner, const Tensor& target, const Tensor& offsets, const Tensor& values) {
  std::vector<Scalar> totals = rounded(target, Precision::kStrict);
  for (int64_t index = 0, count = offsets.count(); index < count; ++index) {
    const int64_t offset = offsets.at(index).integer;
    if (offset < 0 || offset >= std::ssize(totals)) continue;
    totals[offset] = apply(combiner, accumulator_type(target.element()), totals[offset], values.at(index));
  }
  return Tensor::of(target.element(), target.shape(), totals);
}

Tensor sort(const Tensor& keys, const Extents& shape) {
  std::vector<Scalar> positions;
  std::vector<Scalar> row(keys.shape().back());
  for (int64_t start = 0, count = keys.count(); start < count; start += std::ssize(row)) {
    for (int64_t column = 0; Scalar& position : row) position = {column++};
    std::ranges::stable_sort(row, {},
                             [&](Scalar at) { return static_cast<uint64_t>(keys.at(start + at.integer).integer); });
    positions.insert(positions.end(), row.begin(), row.begin() + std::min(shape.back(), std::ssize(row)));
  }
  return Tensor::of(ElementType::kI32, shape, positions);
}

// `domain` is what the operation's body ranges over, if it has one, and else the result's shape.
Tensor compute(const Operation& operation, std::span<const Tensor> operands, const Shape& domain,
               const Substitution& sizes) {
  return std::visit(
      Overloaded{[&](const Constant& op) { return op.data; },
                 [&](const Generate& op) { return interpret_body(op.body, domain, operands, sizes); },
                 [&](const Reduce& op) { return reduce(op, operands[0]); },
                 [&](const Prefix& op) { return prefix(op, operands[0]); },
                 [&](const Contract& op) { return contract(op.precision, operands[0], operands[1]); },
                 [&](const Attention& op) {
                   const Tensor products = contract(op.precision, operands[0], operands[1]);
                   const Tensor scores = interpret_body(op.score, domain, operands, sizes, &products);
                   return contract(op.precision, softmax(scores, op.zero_undefined_rows), transposed(operands[2]));
                 },
                 [&](const Scatter& op) { return scatter(op.combiner, operands[0], operands[1], operands[2]); },
                 [&](const Sort&) { return sort(operands[0], evaluate_shape(domain, sizes)); },
                 [](const auto&) -> Tensor { fail("a control node needs its graph"); }},
      operation);
}

class Interpreter {
 public:
  using Tensors = std::vector<Tensor>;

  Interpreter(Substitution sizes, std::span<const std::string> strings)
      : sizes_(std::move(sizes)), strings_(string_table(strings)) {
    assign({run_number()}, {0});
  }

  Tensors run(const Graph& graph, std::span<const Tensor> inputs) {
    const std::multimap<int, Requirement> requirements = requirements_by_node(graph);
    const auto check_requirements = [&](int index) {
      for (auto [entry, end] = requirements.equal_range(index); entry != end; ++entry) {
        if (value_of(entry->second.condition) == 0) refuse("{}", entry->second.message);
      }
    };
    check_requirements(-1);
    std::vector<std::vector<int>> users = graph.users();
    for (const Port& output : graph.outputs) users[output.value].push_back(-1);

    Tensors values(graph.values.size());
    for (size_t index = 0; index < inputs.size(); ++index) values[graph.inputs[index].value] = inputs[index];
    for (int index = 0; const Node& node : graph.nodes) {
      Tensors operands;
      for (const Value operand : node.operands) operands.push_back(values[operand]);
      const Tensors results = run(graph, node, std::move(operands));
      for (size_t result = 0; result < results.size(); ++result) values[node.results[result]] = results[result];
      for (const Value operand : node.operands) {
        if (users[operand].back() == index) values[operand] = {};
      }
      check_requirements(index++);
    }
    Tensors outputs;
    for (const Port& output : graph.outputs) outputs.push_back(as_declared(output, values[output.value]));
    return outputs;
  }

 private:
  int64_t value_of(Expr expr) const { return evaluate_shape({expr}, sizes_)[0]; }

  void assign(const Shape& sizes, const Shape& exprs) {
    const Extents values = evaluate_shape(exprs, sizes_);
    for (size_t index = 0; index < sizes.size(); ++index) {
      std::erase_if(sizes_, [&](const auto& entry) { return entry.first == sizes[index].atom(); });
      sizes_.emplace_back(sizes[index].atom(), values[index]);
    }
  }

  Tensor as_declared(const Port& port, const Tensor& tensor) const {
    if (!port.declared) return tensor;
    const auto data = std::make_shared<const Tensor>(tensor);
    return {port.declared->element, evaluate_shape(port.declared->shape, sizes_), data->bytes(), data};
  }

  Tensors run(const Graph& graph, const Node& node, Tensors operands) {
    if (const auto* loop = node.as<Loop>()) return repeat(*loop, std::move(operands));
    if (const auto* branch = node.as<If>()) {
      const Graph& region = *branch->regions[value_of(branch->condition) != 0 ? 0 : 1];
      Tensors results = run(region, operands);
      assign(branch->sizes, region.sizes);
      return results;
    }
    if (const auto* read = node.as<ReadSizes>()) {
      for (int64_t offset = 0; const Expr size : read->sizes) {
        const int64_t value = operands[0].at(offset++).integer;
        if (value < size.bounds().low || value > size.bounds().high) refuse("{}", read->message);
        assign({size}, {value});
      }
      return {};
    }
    if (node.as<Custom>())
      refuse("{} is a custom operator, which the interpreter cannot run; give expected outputs", describe(node.origin));
    const Shape domain = node.as<Attention>() ? score_shape(graph, node) : graph.shape(node.results[0]);
    if (node.as<Overwrite>())
      return {interpret_body(overwritten_element(graph, node, domain), domain, operands, sizes_)};
    if (node.as<Assemble>()) return {assemble(graph, node, operands)};
    if (const auto* call = node.as<Call>())
      return {run_routine(*call, node.origin, operands, evaluate_shape(domain, sizes_), strings_)};
    const Tensor result =
        in_context(describe(node.origin), [&] { return compute(node.operation, operands, domain, sizes_); });
    return node.results.size() == 2 ? even_and_odd_columns(result) : Tensors{result};
  }

  Tensor assemble(const Graph& graph, const Node& node, const Tensors& operands) const {
    const Assemble& assemble = *node.as<Assemble>();
    const TensorType& type = graph.type(node.results[0]);
    const Extents shape = evaluate_shape(type.shape, sizes_);
    std::vector<Scalar> whole(product(shape));
    for (int64_t offset = 0; assemble.updates && offset < std::ssize(whole); ++offset)
      whole[offset] = operands[0].at(offset);
    for (size_t part = 0; const Tensor& elements : std::span(operands).last(assemble.places.size())) {
      BodyBuilder b;
      const auto [offset, guard] = destination(b, assemble, part, type.shape);
      const Local place = b.index(offset);
      const Body body = b.finish(guard == kNoLocal ? place : b.select(guard, place, b.index(-1)));
      const Tensor offsets = interpret_body(body, graph.shape(node.parts()[part++]), operands, sizes_);
      for (int64_t index = 0; index < offsets.count(); ++index) {
        if (const int64_t target = offsets.at(index).integer; target >= 0) whole.at(target) = elements.at(index);
      }
    }
    return Tensor::of(type.element, shape, whole);
  }

  Tensors repeat(const Loop& loop, Tensors operands) {
    const Graph& body = *loop.body;
    std::vector<std::vector<std::byte>> stacks(body.outputs.size());
    assign(loop.sizes, loop.first);
    int64_t trip = 0;
    for (; trip < value_of(loop.count) && value_of(loop.going) != 0; ++trip) {
      assign({loop.trip}, {trip});
      const Tensors outputs = run(body, operands);
      std::ranges::copy_n(outputs.begin(), loop.carried, operands.begin());
      for (size_t index = loop.carried; index < outputs.size(); ++index)
        stacks[index].insert(stacks[index].end(), outputs[index].bytes().begin(), outputs[index].bytes().end());
      assign(loop.sizes, body.sizes);
    }
    if (loop.going != 1) assign({loop.trips}, {trip});
    operands.resize(loop.carried);
    for (size_t index = loop.carried; index < stacks.size(); ++index) {
      const TensorType& part = body.type(body.outputs[index].value);
      Extents shape = evaluate_shape(part.shape, sizes_);
      shape.insert(shape.begin(), trip);
      operands.emplace_back(part.element, std::move(shape), std::move(stacks[index]));
    }
    return operands;
  }

  Substitution sizes_;
  host::StringTable strings_;
};

Substitution sizes_of(const Graph& graph, std::span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs.size())
    refuse("the model takes {} inputs, not {}", graph.inputs.size(), inputs.size());
  Substitution sizes;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const TensorType& declared = graph.type(graph.inputs[index].value);
    const TensorType given = inputs[index].type();
    bool fits = declared.element == given.element && declared.rank() == given.rank();
    for (int axis = 0; fits && axis < declared.rank(); ++axis) {
      const Expr extent = substitute(declared.shape[axis], sizes);
      const int64_t size = inputs[index].shape()[axis];
      fits = extent.bounds().low <= size && size <= extent.bounds().high;
      if (extent.atom()) sizes.emplace_back(extent.atom(), size);
    }
    if (!fits) {
      refuse("input {} is {}, which does not fit {} and the ranges of its dimensions", quote(graph.inputs[index].name),
             to_string(given), to_string(declared));
    }
  }
  return sizes;
}

}  // namespace

std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs) {
  return Interpreter(sizes_of(graph, inputs), graph.strings).run(graph, inputs);
}

Tensor interpret(const Operation& operation, std::span<const Tensor> operands, const TensorType& result) {
  if (std::holds_alternative<Attention>(operation)) fail("attention needs its graph");
  return compute(operation, operands, result.shape, {});
}

}  // namespace ingot
