// Turns one fused group into a scheduled kernel.
#pragma once

#include <set>

#include "passes/fuse.h"
#include "passes/schedule.h"

namespace ingot {

struct BuiltKernel {
  Kernel kernel;                      // its name is not yet unique
  std::vector<Value> arguments;       // one for each parameter
  std::optional<TensorType> scratch;  // for one more parameter, which only this launch uses
  Launch launch;                      // but for its kernel and buffers
};

struct Storage {
  struct Home {
    Body store;  // over the value's coordinates: stores its argument, with the buffer's owner as the slot
    std::vector<Value> operands;  // that it loads from
  };

  std::set<Value> stored;
  std::map<Value, Home> homes;  // of the values that are a part of a buffer. No kernel reads those
};

// Stores the members that are to be stored, and adds to those what it reads: so build the last group first.
BuiltKernel build_kernel(const Graph& graph, const Fusion& fusion, int index, const Scheduling& scheduling,
                         Storage& storage);

}  // namespace ingot
