// Turns one fused group into a scheduled kernel.
#pragma once

#include <set>

#include "ir/program.h"
#include "passes/fuse.h"

namespace ingot {

struct BuiltKernel {
  Kernel kernel;                 // its name is not yet unique
  std::vector<Value> arguments;  // one for each parameter
  Launch launch;                 // but for its kernel and buffers
};

// Stores the members that are in `stored`, and adds to `stored` what it reads: so build the last group first.
BuiltKernel build_kernel(const Graph& graph, const Fusion& fusion, int index, const Architecture& chip,
                         std::set<Value>& stored);

}  // namespace ingot
