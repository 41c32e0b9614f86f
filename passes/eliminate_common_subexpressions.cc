#include <algorithm>
#include <unordered_map>

#include "ir/rewrite.h"
#include "passes/graph_passes.h"

namespace ingot {
namespace {

size_t hash_of(const Node& node, const TensorType& type) {
  size_t hash = node.operation.index();
  for (const Value operand : node.operands) hash = combine_hashes(hash, operand);
  for (const Expr extent : type.shape) hash = combine_hashes(hash, extent.hash());
  if (const auto* generate = node.as<Generate>()) {
    for (const Instruction& instruction : generate->body.instructions) hash = combine_hashes(hash, instruction.hash());
  }
  if (const auto* constant = node.as<Constant>()) {
    // The first bytes tell weights apart without reading them all.
    const std::span<const std::byte> bytes = constant->data.bytes();
    for (const std::byte byte : bytes.first(std::min<size_t>(bytes.size(), 64)))
      hash = combine_hashes(hash, static_cast<size_t>(byte));
  }
  return hash;
}

}  // namespace

Graph eliminate_common_subexpressions(const Graph& graph) {
  std::unordered_multimap<size_t, size_t> seen;
  return rewrite(graph, [&](Graph& out, const Node& node, const std::vector<TensorType>& types) -> std::vector<Value> {
    const size_t hash = hash_of(node, types[0]);
    for (auto [entry, end] = seen.equal_range(hash); entry != end; ++entry) {
      Node& earlier = out.nodes[entry->second];
      if (earlier.operands == node.operands && result_types(out, earlier) == types &&
          earlier.operation == node.operation) {
        earlier.origin.absorb(node.origin);
        return earlier.results;
      }
    }
    seen.emplace(hash, out.nodes.size());
    return {};
  });
}

}  // namespace ingot
