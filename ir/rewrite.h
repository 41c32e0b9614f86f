// Builds a new graph from an old one by a rule; graphs are never edited.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "ir/graph.h"

namespace ingot {

// Gets each node in order, and the types of its results in place of the results themselves. The operands belong to
// `graph`, the new graph so far, to which it may add. It returns the node's new results, or none to keep the node.
using Rule = std::function<std::vector<Value>(Graph& graph, const Node& node, const std::vector<TensorType>& types)>;

// Both also drop the nodes that nothing needs. The first does not ask about control nodes; the second does, but for
// ReadSizes, which has no result to replace.
Graph rewrite(const Graph& graph, const Rule& rule);
Graph rewrite_all_nodes(const Graph& graph, const Rule& rule);

// Transforms each region, innermost first, and then the graph itself.
Graph transform_everywhere(Graph graph, const std::function<Graph(const Graph&)>& transform);

// Has the users of each key use its value instead. That may have been added after them, and is moved ahead with all
// that it needs, which must not be a control node.
Graph replace_values(const Graph& graph, const std::map<Value, Value>& replacements);

// Moves the values, with all that they need, ahead of the other nodes. No node may be a control node.
Graph compute_first(const Graph& graph, std::span<const Value> values);

Graph remove_dead_nodes(const Graph& graph);

// Adds a node like `node` with other operands.
std::vector<Value> add_copy(Graph& graph, const Node& node, std::vector<Value> operands, std::vector<TensorType> types);

std::vector<TensorType> result_types(const Graph& graph, const Node& node);

}  // namespace ingot
