#include <set>

#include "ir/generate.h"
#include "passes/graph_passes.h"

namespace ingot {

Graph separate_outputs(Graph graph) {
  std::set<Value> taken;
  for (Port& output : graph.outputs) {
    const bool computed = graph.producer(output.value) && !graph.defined_by<Constant>(output.value);
    if (computed && taken.insert(output.value).second) continue;
    GenerateBuilder copy(graph, graph.shape(output.value));
    output.value = copy.emit(copy.read(output.value, copy.at), {}, true);
  }
  return graph;
}

}  // namespace ingot
