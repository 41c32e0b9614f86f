// Graphs are never edited: a pass builds a new one.
#pragma once

#include <functional>
#include <optional>

#include "ir/graph.h"

namespace ingot {

// Gets each node in order, and the types of its results in place of the results themselves. The operands belong to
// `graph`, the new graph so far, to which it may add. It returns the node's new results, or none to keep the node.
using Rule = std::function<std::vector<Value>(Graph& graph, const Node& node, const std::vector<TensorType>& types)>;

// Also drops the nodes that no output needs. Regions are not entered.
Graph rewrite(const Graph& graph, const Rule& rule);

Graph remove_dead_nodes(const Graph& graph);

// Adds a node like `node` with other operands.
std::vector<Value> add_copy(Graph& graph, const Node& node, std::vector<Value> operands, std::vector<TensorType> types);

std::vector<TensorType> result_types(const Graph& graph, const Node& node);

}  // namespace ingot
