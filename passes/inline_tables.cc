// ONNX Runtime's optimiser gives a rotary embedding a table with a row for each position up to the largest. The host
// would wait for its length in every step, though only the rows that are looked up need to be computed.
#include <algorithm>

#include "ir/generate.h"
#include "ir/rewrite.h"
#include "ir/sizes.h"
#include "passes/graph_passes.h"

namespace ingot {
namespace {

class TableInliner {
 public:
  TableInliner(Graph graph, const Node& read)
      : graph_(std::move(graph)), length_(read.as<ReadSizes>()->sizes[0]), source_(read.operands[0]) {}

  // Whether only formulas use the length, and only lookups demand anything of it.
  bool can_inline() const {
    const auto demands = [&](const Requirement& each) { return depends_on(each.condition, length_); };
    const auto is_output = [&](const Port& port) { return is_table(port.value); };
    const auto needs_length = [&](const Node& node) { return !node.as<Generate>() && uses_length(node); };
    return std::ranges::count_if(graph_.requirements, demands) == 1 &&
           std::ranges::count(graph_.requirements, less(0, length_), &Requirement::condition) == 1 &&
           std::ranges::none_of(graph_.outputs, is_output) && std::ranges::none_of(graph_.nodes, needs_length);
  }

  Graph run() && {
    std::erase_if(graph_.requirements, [&](const Requirement& each) { return depends_on(each.condition, length_); });
    std::map<Value, Value> replacements;
    const auto originals = graph_.nodes;  // the graph grows
    for (const Node& node : originals) {
      if (node.as<Generate>() && !is_table(node.results[0]) && uses_length(node))
        replacements[node.results[0]] = without_tables(node);
    }
    return replace_values(graph_, replacements);
  }

 private:
  bool is_table(Value value) const {
    return std::ranges::any_of(graph_.shape(value), [&](Expr extent) { return depends_on(extent, length_); });
  }

  bool uses_length(const Node& node) const {
    Symbols symbols;
    add_symbols(graph_, node, symbols);
    return symbols.contains(length_.atom()) ||
           std::ranges::any_of(node.operands, [&](Value each) { return is_table(each); });
  }

  Value without_tables(const Node& node) {
    GenerateBuilder whole(graph_, graph_.shape(node.results[0]));
    Inliner inliner(graph_, whole, [&](Value value, const Coordinates& at, Local guard) {
      return is_table(value) ? std::nullopt : std::optional(whole.read(value, at, guard));
    });
    const Body body = whole.finish(inliner.expand(node.results[0], whole.at));

    GenerateBuilder b(graph_, whole.shape);
    const Local found = b.read(source_, {0});
    const Expr length = 1 + check_below(b, b.apply(Op::kSub, found, b.index(1)), largest_value(length_), kNoLocal);
    const Substitution variables{{length_.atom(), length}};
    const auto check = [&](Local position, Expr extent, Local guard) {
      if (!depends_on(extent, length_)) return b.check(position, extent, guard);
      const Local size = b.index(substitute(extent, variables));
      const Local from_end = b.apply(Op::kAdd, position, size);
      const Local place = b.select(b.apply(Op::kLess, position, b.index(0)), from_end, position);
      const Local is_inside = b.apply(Op::kLess, place, size);
      return check_below(b, b.select(is_inside, place, b.index(-1)), largest_value(extent), guard);
    };
    return b.emit(b.splice(body, {.variables = variables, .check = check}), node.origin, node.as<Generate>()->pinned);
  }

  // A negative position fails too.
  static Expr check_below(BodyBuilder& b, Local position, int64_t extent, Local guard) {
    const Local is_negative = b.apply(Op::kLess, position, b.index(0));
    return b.check(b.select(is_negative, b.index(extent), position), extent, guard);
  }

  Graph graph_;
  Expr length_;
  Value source_;
};

}  // namespace

Graph inline_tables(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (!node.as<ReadSizes>() || node.as<ReadSizes>()->sizes.size() != 1) continue;
    if (TableInliner inliner(graph, node); inliner.can_inline()) return inline_tables(std::move(inliner).run());
  }
  return graph;
}

}  // namespace ingot
