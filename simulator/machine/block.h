// A thread block: its warps, its shared memory and its barriers.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "simulator/machine/global_memory.h"
#include "simulator/machine/launch.h"
#include "simulator/machine/warp.h"

namespace ingot::simulator {

// One object runs many blocks of a launch, one after another, on one host thread.
class Block {
 public:
  static constexpr uint32_t kBarriers = 16;
  static constexpr uint32_t kWholeBlock = 0;

  Block(const Launch& launch, const GlobalMemory& memory, uint64_t* opcode_counts);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  void run(const Dimensions& index);

  const Launch& launch() const { return launch_; }
  const GlobalMemory& memory() const { return memory_; }
  const Dimensions& index() const { return index_; }
  std::span<const Region> shared_regions() const { return shared_regions_; }
  const Region& parameters() const { return parameters_; }

  // `lanes` reach a barrier of `threads` threads. If `waits`, they stay in Warp::at_barrier until it completes.
  void arrive(Warp& warp, Mask lanes, uint32_t barrier, uint32_t threads, Mask votes, bool waits);
  // Barriers do not wait for threads that have ended.
  void note_exit();

 private:
  struct Barrier {
    uint32_t threads = kWholeBlock;
    std::array<Mask, 32> arrived{};  // for each warp
    std::array<Mask, 32> waiting{};
    Tally tally;
  };

  void complete_if_full(Barrier& barrier);

  const Launch& launch_;
  const GlobalMemory& memory_;
  Dimensions index_{};
  std::vector<std::byte> shared_;
  std::vector<Region> shared_regions_;
  std::vector<std::byte> parameter_copy_;
  Region parameters_;
  std::deque<Warp> warps_;
  std::array<Barrier, kBarriers> barriers_{};
};

}  // namespace ingot::simulator
