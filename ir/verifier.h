// Checks the invariants that passes rely on. A broken one is an InternalError.
#pragma once

#include "ir/graph.h"
#include "ir/program.h"

namespace ingot {

void verify(const Graph& graph);

// Every buffer is written once before it is read, and no two arena buffers that are live at once overlap. This shares
// no code with the planner.
void verify(const Program& program);

}  // namespace ingot
