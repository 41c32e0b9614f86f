#include "passes/fold_constants.h"

#include <algorithm>

#include "ir/generate.h"
#include "ir/interpreter.h"
#include "ir/rewrite.h"
#include "passes/graph_passes.h"

namespace ingot {
namespace {

constexpr int64_t kSmallBytes = 512;
constexpr int64_t kMostFoldedProducts = int64_t{1} << 30;

bool mentions_dimension(const Body& body) {
  const auto is_sized = [](const Atom* variable) { return variable->kind == Atom::Kind::kSymbol; };
  return std::ranges::any_of(body.instructions, [&](const Instruction& instruction) {
    return std::ranges::any_of(instruction.indices,
                               [&](Expr index) { return std::ranges::any_of(variables(index), is_sized); });
  });
}

bool is_worth_folding(const Graph& graph, const Node& node, const TensorType& type) {
  if (node.operands.empty() || !fixed_shape(type.shape)) return false;
  if (node.as<Contract>() &&
      largest_value(element_count(type.shape)) >
          kMostFoldedProducts / std::max<int64_t>(largest_value(graph.shape(node.operands[0]).back()), 1)) {
    return false;
  }
  int64_t operand_bytes = 0;
  for (const Value operand : node.operands) operand_bytes += largest_byte_size(graph.type(operand));
  const bool is_view = node.as<Generate>() && node.as<Generate>()->body.size() == 1;
  return largest_byte_size(type) <= (is_view ? kSmallBytes : std::max(kSmallBytes, operand_bytes));
}

}  // namespace

std::optional<Tensor> evaluate_constant(const Graph& graph, const Node& node, const TensorType& type) {
  if (!fixed_shape(type.shape) || node.as<Attention>() || node.as<If>()) return std::nullopt;
  if (node.as<Generate>() && mentions_dimension(node.as<Generate>()->body)) return std::nullopt;
  std::vector<Tensor> operands;
  for (const Value operand : node.operands) {
    const auto* constant = graph.defined_by<Constant>(operand);
    if (!constant) return std::nullopt;
    operands.push_back(constant->data);
  }
  return in_context(describe(node.origin), [&] { return interpret(node.operation, operands, type); });
}

Graph fold_constants(const Graph& graph) {
  return rewrite(graph, [](Graph& out, const Node& node, const std::vector<TensorType>& types) -> std::vector<Value> {
    if (!is_worth_folding(out, node, types[0])) return {};
    std::optional<Tensor> data = evaluate_constant(out, node, types[0]);
    if (!data) return {};
    return {add_constant(out, *std::move(data),
                         node.origin.nodes.empty() ? out.producer(node.operands[0])->origin : node.origin)};
  });
}

}  // namespace ingot
