#include "ir/rewrite.h"

#include <algorithm>
#include <ranges>

#include "ir/sizes.h"

namespace ingot {
namespace {

std::vector<const Node*> live_nodes(const Graph& graph) {
  const bool defines_sizes = std::ranges::any_of(graph.nodes, &Node::is_control);
  std::vector<bool> live(graph.values.size());
  Symbols symbols;
  for (const Port& output : graph.outputs) live[output.value] = true;
  for (const Expr size : graph.sizes) add_symbols(size, symbols);
  for (const Requirement& requirement : graph.requirements) add_symbols(requirement.condition, symbols);

  std::vector<const Node*> nodes;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::none_of(node.results, [&](Value result) { return live[result]; }) &&
        std::ranges::none_of(defined_sizes(node), [&](Expr size) { return symbols.contains(size.atom()); })) {
      continue;
    }
    for (const Value operand : node.operands) live[operand] = true;
    if (defines_sizes) add_symbols(graph, node, symbols);
    nodes.push_back(&node);
  }
  std::ranges::reverse(nodes);
  return nodes;
}

constexpr Value kNotMoved = -1;

// The start of a copy. `moved` has each old value's place in it.
Graph with_inputs_of(const Graph& old, std::vector<Value>& moved) {
  Graph graph{
      .dimensions = old.dimensions, .requirements = old.requirements, .strings = old.strings, .sizes = old.sizes};
  moved.assign(old.values.size(), kNotMoved);
  for (const Port& input : old.inputs) {
    moved[input.value] = graph.add_input({}, old.type(input.value));
    (graph.inputs.back() = input).value = moved[input.value];
  }
  return graph;
}

Graph rewrite_live_nodes(const Graph& old, const Rule& rule, bool with_control) {
  std::vector<Value> moved;
  Graph graph = with_inputs_of(old, moved);
  for (const Node* original : live_nodes(old)) {
    Node node{original->operation, original->operands, {}, original->origin};
    for (Value& operand : node.operands) operand = moved[operand];
    const std::vector<TensorType> types = result_types(old, *original);
    const bool asks = rule && !node.as<ReadSizes>() && (with_control || !node.is_control());
    std::vector<Value> results = asks ? rule(graph, node, types) : std::vector<Value>();
    if (results.empty()) results = add_copy(graph, node, node.operands, types);
    for (size_t index = 0; index < results.size(); ++index) moved[original->results[index]] = results[index];
  }
  for (const Port& output : old.outputs) graph.outputs.emplace_back(output).value = moved[output.value];
  return graph;
}

// Each node comes just before the first that needs it, if that is earlier than it was.
Graph reorder(const Graph& graph, std::span<const Value> first, const std::map<Value, Value>& replacements) {
  std::vector<Value> moved;
  Graph out = with_inputs_of(graph, moved);
  std::function<void(const Node&)> move;
  const auto place_of = [&](Value value) {
    if (const auto found = replacements.find(value); found != replacements.end()) value = found->second;
    if (moved[value] == kNotMoved) move(*graph.producer(value));
    return moved[value];
  };
  move = [&](const Node& node) {
    std::vector<Value> operands;
    std::ranges::transform(node.operands, std::back_inserter(operands), place_of);
    for (int index = 0; const Value result : add_copy(out, node, operands, result_types(graph, node)))
      moved[node.results[index++]] = result;
  };
  std::ranges::for_each(first, place_of);
  for (const Node& node : graph.nodes) {
    if (node.results.empty() || moved[node.results[0]] == kNotMoved) move(node);
  }
  for (Port output : graph.outputs) {
    output.value = place_of(output.value);
    out.outputs.push_back(std::move(output));
  }
  return remove_dead_nodes(out);
}

}  // namespace

Graph rewrite(const Graph& graph, const Rule& rule) {
  return remove_dead_nodes(rewrite_live_nodes(graph, rule, false));
}

Graph rewrite_all_nodes(const Graph& graph, const Rule& rule) {
  return remove_dead_nodes(rewrite_live_nodes(graph, rule, true));
}

Graph transform_everywhere(Graph graph, const std::function<Graph(const Graph&)>& transform) {
  const auto replace = [&](Region& region) {
    region = std::make_shared<const Graph>(transform_everywhere(*region, transform));
  };
  for (Node& node : graph.nodes) {
    if (auto* branch = std::get_if<If>(&node.operation)) std::ranges::for_each(branch->regions, replace);
    if (auto* loop = std::get_if<Loop>(&node.operation)) replace(loop->body);
  }
  return transform(graph);
}

Graph replace_values(const Graph& graph, const std::map<Value, Value>& replacements) {
  return reorder(graph, {}, replacements);
}

Graph compute_first(const Graph& graph, std::span<const Value> values) { return reorder(graph, values, {}); }

Graph remove_dead_nodes(const Graph& graph) { return rewrite_live_nodes(graph, nullptr, false); }

std::vector<Value> add_copy(Graph& graph, const Node& node, std::vector<Value> operands,
                            std::vector<TensorType> types) {
  return graph.add(node.operation, std::move(operands), std::move(types), node.origin);
}

std::vector<TensorType> result_types(const Graph& graph, const Node& node) {
  std::vector<TensorType> types;
  for (const Value result : node.results) types.push_back(graph.type(result));
  return types;
}

}  // namespace ingot
