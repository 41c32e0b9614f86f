// A decoder's projections then need no kernel after them: each turns its own heads, and writes them into the cache.
#include <algorithm>
#include <ranges>
#include <set>

#include "ir/rewrite.h"
#include "passes/cache_updates.h"
#include "passes/graph_passes.h"
#include "passes/reproject.h"

namespace ingot {
namespace {

void add_pieces(const std::vector<Piece>& pieces, const Coordinates& from, const Coordinates& to, Assemble& assemble,
                std::vector<Value>& operands) {
  for (const auto& [value, place] : pieces) {
    operands.push_back(value);
    for (Expr& coordinate : assemble.places.emplace_back(to))
      coordinate = substitute(coordinate, substitution_for(from, place));
  }
}

Value with_own_product(Graph& graph, Value tensor) {
  const std::vector<Piece> pieces = reproject(graph, tensor);
  if (pieces.size() < 2) return pieces.empty() ? tensor : pieces[0].value;
  const TensorType type = graph.type(tensor);
  Assemble assemble;
  std::vector<Value> parts;
  add_pieces(pieces, coordinates_of(type.shape), coordinates_of(type.shape), assemble, parts);
  return graph.add(std::move(assemble), std::move(parts), type, {});
}

// The first product, and the nodes that it needs other than constants.
std::set<Value> up_to_first_product(const Graph& graph) {
  std::set<Value> values;
  const auto first = std::ranges::find_if(graph.nodes, matrix_operand_count);
  if (first != graph.nodes.end()) values.insert(first->results[0]);
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (!values.contains(node.results[0])) continue;
    for (const Value operand : node.operands) {
      if (graph.producer(operand) && !graph.defined_by<Constant>(operand)) values.insert(operand);
    }
  }
  return values;
}

// An epilogue can only use what is known before its product, and a launch between projections would part them. So what
// the inputs give by another way than the first product's goes first: lengths, starts, angles and masks.
Graph with_bookkeeping_first(const Graph& graph) {
  if (std::ranges::any_of(graph.nodes, &Node::is_control)) return graph;
  std::set<Value> late = up_to_first_product(graph);
  std::set<Value> varying;
  for (const Port& input : graph.inputs) varying.insert(input.value);
  std::vector<Value> early;
  for (const Node& node : graph.nodes) {
    const auto reads = [&](const std::set<Value>& values) {
      return std::ranges::any_of(node.operands, [&](Value operand) { return values.contains(operand); });
    };
    if (matrix_operand_count(node) > 0 || late.contains(node.results[0]) || reads(late)) {
      late.insert(node.results.begin(), node.results.end());
    } else if (reads(varying)) {
      varying.insert(early.emplace_back(node.results[0]));
    }
  }
  return compute_first(graph, early);
}

}  // namespace

Graph project_into_place(const Graph& graph) {
  if (!updates_cache(graph)) return graph;
  return rewrite(with_bookkeeping_first(graph),
                 [](Graph& out, Node node, const std::vector<TensorType>& types) -> std::vector<Value> {
                   if (node.as<Attention>()) {
                     node.operands[0] = with_own_product(out, node.operands[0]);
                     return add_copy(out, node, node.operands, types);
                   }
                   const auto* old = node.as<Assemble>();
                   if (!old) return {};
                   Assemble assemble{.updates = old->updates, .shift = old->shift};
                   std::vector<Value> operands(node.operands.begin(), node.operands.end() - std::ssize(node.parts()));
                   for (int index = 0; const Value part : node.parts()) {
                     const Coordinates at = coordinates_of(out.shape(part));
                     const std::vector<Piece> pieces = reproject(out, part);
                     add_pieces(pieces.empty() ? std::vector<Piece>{{part, at}} : pieces, at, old->places[index++],
                                assemble, operands);
                   }
                   return out.add(std::move(assemble), std::move(operands), types, node.origin);
                 });
}

}  // namespace ingot
