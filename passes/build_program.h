// Turns a fused graph into buffers, kernels and launches.
#pragma once

#include "ir/program.h"
#include "passes/fuse.h"

namespace ingot {

// Identical kernels are kept once. Arena offsets are left to plan_arena.
Program build_program(const Graph& graph, const Fusion& fusion, const Target& target, const Log& log = {});

}  // namespace ingot
