#include "ir/generate.h"
#include "ir/placed_writes.h"
#include "ir/rewrite.h"
#include "passes/graph_passes.h"

namespace ingot {

Graph expand_overwrites(const Graph& graph) {
  return rewrite(graph, [](Graph& out, const Node& node, const std::vector<TensorType>& types) -> std::vector<Value> {
    if (!node.as<Overwrite>()) return {};
    GenerateBuilder b(out, types[0].shape);
    const auto load = [&](const Instruction& old, const Coordinates& at, Local guard) {
      return b.read(node.operands[old.slot], at, guard);
    };
    return {b.emit(b.splice(overwritten_element(out, node, b.shape), {.load = load}), node.origin)};
  });
}

}  // namespace ingot
