// The copies are pinned, and usually join the kernel of what they copy, which then need not be stored itself.
#include <ranges>
#include <set>

#include "ir/generate.h"
#include "ir/rewrite.h"
#include "passes/graph_passes.h"

namespace ingot {
namespace {

Value add_pinned_copy(Graph& graph, Value value) {
  GenerateBuilder copy(graph, graph.shape(value));
  return copy.emit(copy.read(value, copy.at), {}, true);
}

// The store of a shifted part needs its start. By reading that, the copy only joins a kernel that has it at hand.
Value add_part_copy(Graph& graph, const Node& node, size_t index) {
  const Value part = node.parts()[index];
  if (!node.as<Assemble>()->shift) return add_pinned_copy(graph, part);
  GenerateBuilder copy(graph, graph.shape(part));
  const Local start = copy.read(node.operands[1], {node.as<Assemble>()->places[index][0]});
  return copy.emit(copy.read(part, copy.at, copy.apply(Op::kLessEqual, copy.index(0), start)), {}, true);
}

// A carried tensor ends up in either of two buffers.
bool can_be_written_anywhere(const Graph& graph, Value value) {
  const auto* loop = graph.defined_by<Loop>(value);
  if (loop) return value - graph.producer(value)->results[0] >= loop->carried;
  return graph.producer(value) && !graph.defined_by<Constant>(value);
}

// That a carried tensor still fits its buffer is checked once its sizes are known: after a control node has written it.
bool may_overflow(const Graph& body, size_t carried) {
  const Value next = body.outputs[carried].value;
  return body.producer(next) && body.producer(next)->is_control() &&
         largest_byte_size(body.type(next)) > largest_byte_size(body.type(body.inputs[carried].value));
}

// Of a loop's body, the outputs after the `carried` ones go into a part of a buffer, where no other kernel could find
// them.
Graph separate(const Graph& original, std::optional<size_t> carried = std::nullopt) {
  const auto copy_overwritten = [](Graph& out, Node node, const std::vector<TensorType>& types) -> std::vector<Value> {
    const auto replace = [](Region& region, std::optional<size_t> count) {
      region = std::make_shared<const Graph>(separate(*region, count));
    };
    int overwritten = node.as<Scatter>() ? 1 : 0;
    if (auto* loop = std::get_if<Loop>(&node.operation)) replace(loop->body, overwritten = loop->carried);
    if (auto* branch = std::get_if<If>(&node.operation)) {
      for (Region& region : branch->regions) replace(region, std::nullopt);
    }
    for (Value& operand : std::span(node.operands).first(overwritten)) operand = add_pinned_copy(out, operand);
    for (size_t index = 0; Value& part : std::span(node.operands).last(node.parts().size()))
      part = add_part_copy(out, node, index++);
    return add_copy(out, node, node.operands, types);
  };
  Graph graph = rewrite_all_nodes(original, copy_overwritten);
  std::set<Value> taken;
  const auto is_in_place = [](const Port& output) { return output.state && output.state->is_in_place; };
  for (const Port& output : graph.outputs | std::views::filter(is_in_place)) taken.insert(output.value);
  for (size_t index = 0; Port& output : graph.outputs | std::views::filter(std::not_fn(is_in_place))) {
    const bool needs_copy = carried && (index >= *carried || may_overflow(graph, index));
    ++index;
    if (needs_copy || !can_be_written_anywhere(graph, output.value) || !taken.insert(output.value).second)
      output.value = add_pinned_copy(graph, output.value);
  }
  return graph;
}

}  // namespace

Graph separate_buffers(const Graph& graph) { return separate(graph); }

}  // namespace ingot
