// Runs a kernel's grid, its blocks shared among the host's cores.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "simulator/machine/global_memory.h"
#include "simulator/machine/program.h"

namespace ingot::simulator {

using Dimensions = std::array<uint32_t, 3>;

constexpr uint64_t volume(const Dimensions& extents) { return uint64_t{extents[0]} * extents[1] * extents[2]; }

// x varies fastest.
constexpr Dimensions coordinates(uint64_t index, const Dimensions& extents) {
  return {static_cast<uint32_t>(index % extents[0]), static_cast<uint32_t>(index / extents[0] % extents[1]),
          static_cast<uint32_t>(index / extents[0] / extents[1])};
}

// As "x, y, z".
std::string to_string(const Dimensions& dimensions);

struct Launch {
  const Kernel* kernel = nullptr;
  Dimensions grid{};
  Dimensions block{};
  uint32_t dynamic_shared_bytes = 0;
  std::vector<std::byte> parameters;
};

// How often a warp executed each of Kernel::opcodes.
using OpcodeCounts = std::vector<uint64_t>;

// Blocks start in order, so one may wait for an earlier one. A fault ends the program. `counts` may be null.
void run_grid(const Launch& launch, const GlobalMemory& memory, unsigned threads, OpcodeCounts* counts);

}  // namespace ingot::simulator
