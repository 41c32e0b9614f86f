// What the nodes that write one tensor into another mean, as bodies that load from their operands' slots.
#pragma once

#include "ir/graph.h"

namespace ingot {

// An element of an Overwrite's result.
Body overwritten_element(const Graph& graph, const Node& node, const Shape& result);

// Where an element of an Assemble's part goes, unless `guard` is false.
struct Destination {
  Expr offset;
  Local guard = kNoLocal;
};
Destination destination(BodyBuilder& b, const Assemble& assemble, size_t part, const Shape& whole);

}  // namespace ingot
