// Rewrites a graph, or a region, so that it updates a cache where it lies instead of copying it.
#pragma once

#include <map>

#include "passes/precisions.h"
#include "passes/state_pairs.h"

namespace ingot {

bool updates_cache(const Graph& graph);

// An output that is an input with new elements, perhaps converted on the way.
struct Update {
  Value joined;  // the concatenation, or the Overwrite
  int axis;
  ElementType narrowest;
};
std::optional<Update> find_append(const Graph& graph, StatePair pair);
// Only if nothing else reads what is overwritten.
std::optional<Update> find_overwrite(const Graph& graph, StatePair pair);

// Whether the input only reaches the output and, through views and scales, products that would round it to `type`.
bool is_only_multiplied(const Graph& graph, StatePair pair, ElementType type, const Precisions& precisions);

// Each pair's ports get the type `stored`.
class CacheUpdater {
 public:
  explicit CacheUpdater(Graph graph) : graph_(std::move(graph)) {}

  void append(StatePair pair, const TensorType& stored, const Update& append);
  void overwrite(StatePair pair, const TensorType& stored, const Update& overwrite);
  // For a graph that does not read the input.
  void fill(StatePair pair, const TensorType& stored);
  // Whatever the output was.
  void keep(StatePair pair, const TensorType& stored);

  Graph finish() &&;

 private:
  Value adopt(size_t input, const TensorType& stored);
  Value update(StatePair pair, const TensorType& stored, std::vector<Value> operands, std::vector<Coordinates> places,
               std::optional<Shift> shift = {});
  void read_from(Value cache, Value value);

  Graph graph_;
  std::map<Value, Value> replacements_;
};

}  // namespace ingot
