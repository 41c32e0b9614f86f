// Finds the elements of tensors that decide shapes, by substituting the nodes that define them until only dimensions
// and numbers are left. No operator needs a rule of its own for this.
#include <algorithm>

#include "frontend/tensor_builder.h"
#include "ir/printer.h"

namespace ingot {
namespace {

constexpr int64_t kMostElements = 4096;
constexpr int kDeepestChain = 400;
constexpr int kMostSteps = 1 << 18;

class Folder {
 public:
  Folder(ImportState& state, bool may_fix_inputs)
      : state_(state),
        graph_(state.imported.graph),
        may_fix_inputs_(may_fix_inputs),
        inliner_(graph_, builder_,
                 [this](Value value, const Coordinates& at, Local guard) { return leaf(value, at, guard); }) {}

  Instruction element(Value value, const Coordinates& at) { return builder_[inliner_.element(value, at)]; }

 private:
  Local leaf(Value value, const Coordinates& at, Local guard) {
    std::optional<Local> folded;
    if (++depth_ <= kDeepestChain && ++steps_ <= kMostSteps) folded = fold(value, at, guard);
    --depth_;
    return folded ? *folded : builder_.load(value, graph_.type(value).element, at, guard);
  }

  std::optional<Local> fold(Value value, const Coordinates& at, Local guard) {
    if (!graph_.producer(value)) return fix_input(value, at);
    if (const auto* constant = graph_.defined_by<Constant>(value))
      return constant_element(constant->data, at, builder_);
    if (graph_.defined_by<Generate>(value)) return inliner_.expand(value, at, guard);
    const auto* reduce = graph_.defined_by<Reduce>(value);
    return reduce ? unroll(*reduce, graph_.producer(value)->operands[0], at) : std::nullopt;
  }

  std::optional<Local> fix_input(Value value, const Coordinates& at) {
    const std::string& name = std::ranges::find(graph_.inputs, value, &Port::value)->name;
    const auto given = state_.options.values.find(name);
    if (!may_fix_inputs_ || given == state_.options.values.end() || given->second.type() != graph_.type(value))
      return std::nullopt;
    state_.imported.fixed_inputs.insert(name);
    return constant_element(given->second, at, builder_);
  }

  std::optional<Local> unroll(const Reduce& reduce, Value operand, Coordinates at) {
    Shape extents;
    for (const int axis : reduce.axes) extents.push_back(graph_.shape(operand)[axis]);
    const std::optional<int64_t> count = element_count(extents).constant();
    if (!count || *count > kMostElements) return std::nullopt;
    const ElementType type = graph_.type(operand).element;
    Local total = builder_.literal(identity(reduce.combiner, type), type);
    for (int64_t position = 0; position < *count; ++position) {
      const Coordinates inner = delinearise(position, extents);
      for (size_t index = 0; index < inner.size(); ++index) at[reduce.axes[index]] = inner[index];
      const Local next = inliner_.element(operand, at);
      total = position == 0 ? next : builder_.apply(reduce.combiner, total, next);
    }
    return total;
  }

  ImportState& state_;
  const Graph& graph_;
  bool may_fix_inputs_;
  BodyBuilder builder_;
  Inliner inliner_;
  int depth_ = 0;
  int steps_ = 0;
};

Shape as_sizes(const std::vector<Instruction>& elements) {
  Shape sizes;
  for (const Instruction& element : elements) {
    sizes.push_back(element.op == Op::kIndex ? element.indices[0]
                                             : convert(element.literal, element.type, ElementType::kI64).integer);
  }
  return sizes;
}

}  // namespace

std::optional<std::vector<Instruction>> TensorBuilder::evaluate(const Operand& operand, bool may_fix_inputs) {
  const std::optional<int64_t> count = element_count(operand.shape).constant();
  if (!count || *count > kMostElements) return std::nullopt;
  Folder folder(state_, may_fix_inputs);
  std::vector<Instruction> elements;
  for (int64_t offset = 0; offset < *count; ++offset) {
    const Instruction& element =
        elements.emplace_back(folder.element(operand.value, delinearise(offset, operand.shape)));
    const auto is_checked = [](const Atom* variable) { return variable->kind == Atom::Kind::kIndex; };
    const bool of_sizes = element.op == Op::kIndex && std::ranges::none_of(variables(element.indices[0]), is_checked);
    if (element.op != Op::kLiteral && !of_sizes) return std::nullopt;
  }
  return elements;
}

std::vector<Instruction> TensorBuilder::evaluate_or_refuse(const Operand& operand) {
  std::optional<std::vector<Instruction>> elements = evaluate(operand, true);
  if (!elements) {
    refuse(
        "an operand ({}) that decides a shape or an axis is only known at run time, which is not supported yet; make "
        "it a "
        "constant in the model, or give ranged dimensions a fixed size",
        to_string(TensorType{operand.type, operand.shape}));
  }
  return *std::move(elements);
}

std::optional<Shape> TensorBuilder::known_sizes(const Operand& operand) {
  const std::optional<std::vector<Instruction>> elements = evaluate(operand, false);
  return elements ? std::optional(as_sizes(*elements)) : std::nullopt;
}

Shape TensorBuilder::sizes(const Operand& operand) { return as_sizes(evaluate_or_refuse(operand)); }

std::vector<int64_t> TensorBuilder::integers(const Operand& operand) {
  const Shape elements = sizes(operand);
  const std::optional<std::vector<int64_t>> fixed = fixed_shape(elements);
  if (!fixed) refuse("an operand must be constant, but is {}; give those dimensions a fixed size", to_string(elements));
  return *fixed;
}

std::vector<double> TensorBuilder::reals(const Operand& operand) {
  std::vector<double> values;
  for (const Instruction& element : evaluate_or_refuse(operand)) {
    if (element.op != Op::kLiteral)
      refuse("an operand must be constant; give the dimensions it depends on a fixed size");
    values.push_back(convert(element.literal, element.type, ElementType::kF64).real());
  }
  return values;
}

Scalar TensorBuilder::number(const Operand& operand) {
  const std::vector<Instruction> elements = evaluate_or_refuse(operand);
  if (elements.size() != 1 || elements[0].op != Op::kLiteral) refuse("an operand must be one constant number");
  return elements[0].literal;
}

}  // namespace ingot
