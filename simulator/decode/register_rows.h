// Assigns a function's virtual registers to rows, reusing rows so that a warp's registers stay in the host's cache.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "simulator/decode/control_flow.h"

namespace ingot::simulator {

inline uint32_t rows_of(ptx::Type type) { return std::max(1, ptx::bits_of(type) / 32); }

struct RegisterRows {
  std::vector<uint32_t> first_row;  // of each register
  uint32_t count = 0;
};

// Registers that live within one basic block share rows; the others get their own.
RegisterRows assign_rows(const ptx::Body& body, std::span<const BasicBlock> blocks);

}  // namespace ingot::simulator
