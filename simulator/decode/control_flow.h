// Splits a function into basic blocks, and orders them so that divergent lanes meet again early.
#pragma once

#include <cstddef>
#include <vector>

#include "simulator/ptx/syntax.h"

namespace ingot::simulator {

struct BasicBlock {
  size_t begin;  // statements
  size_t end;
  bool falls_through = true;
};

// The reachable blocks in weak topological order: each comes after its predecessors, back edges aside, and the whole
// of a loop comes before what follows the loop. nvcc's own order puts cold blocks after their join.
std::vector<BasicBlock> order_basic_blocks(const ptx::Body& body);

}  // namespace ingot::simulator
