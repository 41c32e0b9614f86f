#include "ir/generate.h"
#include "ir/rewrite.h"
#include "passes/graph_passes.h"

namespace ingot {
namespace {

// If `value` is `op` applied to tensors: the one at `position`.
std::optional<Value> through(const Graph& graph, std::optional<Value> value, Op op, int position = 0) {
  const auto* generate = value ? graph.defined_by<Generate>(*value) : nullptr;
  if (!generate || generate->body[generate->body.result].op != op) return std::nullopt;
  const Instruction& argument = generate->body[generate->body[generate->body.result].arguments[position]];
  return argument.op == Op::kLoad ? std::optional(graph.producer(*value)->operands[argument.slot]) : std::nullopt;
}

std::optional<Value> through_reduce(const Graph& graph, std::optional<Value> value, Op combiner) {
  const auto* reduce = value ? graph.defined_by<Reduce>(*value) : nullptr;
  return reduce && reduce->combiner == combiner ? std::optional(graph.producer(*value)->operands[0]) : std::nullopt;
}

// What dividing by `divisor` completes. Neither kind of divisor is ever so small that its reciprocal overflows: one is
// a square root, the other at least 1.
std::optional<std::string> norm_divided_by(const Graph& graph, Value divisor, Value dividend) {
  if (through(graph, divisor, Op::kSqrt)) return through(graph, dividend, Op::kSub) ? "layer_norm" : "rms_norm";
  const std::optional<Value> shifted = through(graph, through_reduce(graph, divisor, Op::kAdd), Op::kExp);
  const std::optional<Value> scores = through_reduce(graph, through(graph, shifted, Op::kSub, 1), Op::kMax);
  if (!scores || scores != through(graph, shifted, Op::kSub, 0)) return std::nullopt;
  const auto axes = [&](Value reduced) { return graph.defined_by<Reduce>(reduced)->axes; };
  return axes(divisor) == axes(*through(graph, shifted, Op::kSub, 1)) ? std::optional("softmax") : std::nullopt;
}

}  // namespace

Graph recognise_norms(const Graph& graph, const Log& log) {
  return rewrite(graph, [&](Graph& out, const Node& node, const std::vector<TensorType>& types) -> std::vector<Value> {
    const auto* generate = node.as<Generate>();
    if (!generate || generate->body.size() != 3 || node.operands.size() != 2) return {};
    const Instruction& last = generate->body[generate->body.result];
    if (last.op != Op::kDiv || !is_float(last.type)) return {};
    const Instruction& dividend = generate->body[last.arguments[0]];
    const Instruction& divisor = generate->body[last.arguments[1]];
    const Value spread = node.operands[divisor.slot];
    if (element_count(out.shape(spread)) == element_count(types[0].shape)) return {};
    const std::optional<std::string> kind = norm_divided_by(out, spread, node.operands[dividend.slot]);
    if (!kind) return {};

    log.note("  {} divides as a {} does", describe(node.origin), *kind);
    Origin origin = node.origin;
    if (origin.label == "div") origin.label = *kind;
    GenerateBuilder inverse(out, out.shape(spread));
    const Local one = inverse.number(1, last.type);
    const Value reciprocal = inverse.emit(inverse.apply(Op::kDiv, one, inverse.read(spread, inverse.at)), origin);
    GenerateBuilder b(out, types[0].shape);
    const Local element = b.read(node.operands[dividend.slot], dividend.indices);
    return {b.emit(b.apply(Op::kMul, element, b.read(reciprocal, divisor.indices)), origin)};
  });
}

}  // namespace ingot
