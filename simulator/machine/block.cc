#include "simulator/machine/block.h"

#include <algorithm>
#include <cstring>

#include "simulator/machine/fault.h"
#include "simulator/text.h"

namespace ingot::simulator {

Block::Block(const Launch& launch, const GlobalMemory& memory, uint64_t* opcode_counts)
    : launch_(launch),
      memory_(memory),
      shared_(launch.kernel->dynamic_shared_offset + launch.dynamic_shared_bytes),
      parameter_copy_(launch.parameters),
      parameters_{0, parameter_copy_.size(), parameter_copy_.data()} {
  std::vector<Extent> extents = launch.kernel->shared_variables;
  if (launch.dynamic_shared_bytes != 0) {
    extents.push_back({launch.kernel->dynamic_shared_offset, launch.dynamic_shared_bytes});
  }
  for (const auto [offset, bytes] : extents) shared_regions_.push_back({offset, bytes, &shared_[offset]});
  for (int index = 0; index * uint64_t{kLanes} < volume(launch.block); ++index) {
    warps_.emplace_back(*this, index, opcode_counts);
  }
}

void Block::run(const Dimensions& index) {
  index_ = index;
  for (const Region& region : shared_regions_) std::memset(region.host, kPoison, region.bytes);
  for (Barrier& barrier : barriers_) {
    if (barrier.tally.threads != 0) barrier = {};
  }
  for (Warp& warp : warps_) warp.start();

  while (true) {
    bool progressed = false;
    for (Warp& warp : warps_) progressed |= warp.run();
    const auto unfinished = std::ranges::find_if(warps_, &Warp::live);
    if (unfinished == warps_.end()) return;
    if (!progressed) unfinished->report_deadlock();
  }
}

void Block::arrive(Warp& warp, Mask lanes, uint32_t barrier_index, uint32_t threads, Mask votes, bool waits) {
  if (barrier_index >= kBarriers || threads % kLanes != 0) {
    throw Fault(first_lane(lanes), formatted("there is no barrier {} of {} threads", barrier_index, threads));
  }
  Barrier& barrier = barriers_[barrier_index];
  if (barrier.tally.threads != 0 && barrier.threads != threads) {
    throw Fault(first_lane(lanes), formatted("threads disagree on the size of barrier {}", barrier_index));
  }
  barrier.threads = threads;
  barrier.arrived[warp.index()] |= lanes;
  barrier.tally.threads += std::popcount(lanes);
  barrier.tally.votes += std::popcount(votes & lanes);
  if (waits) {
    barrier.waiting[warp.index()] |= lanes;
    warp.at_barrier |= lanes;
  }
  complete_if_full(barrier);
}

void Block::note_exit() {
  for (Barrier& barrier : barriers_) {
    if (barrier.tally.threads != 0) complete_if_full(barrier);
  }
}

// Hardware counts whole warps: one has arrived when all of its remaining threads have.
void Block::complete_if_full(Barrier& barrier) {
  uint32_t present = 0;
  bool everyone = true;
  for (const Warp& warp : warps_) {
    const Mask arrived = barrier.arrived[warp.index()];
    const bool complete = (warp.live() & ~arrived) == 0;
    everyone &= complete;
    if (complete && arrived != 0) present += kLanes;
  }
  if (barrier.threads == kWholeBlock ? !everyone : present < barrier.threads) return;

  Barrier next_phase{.threads = barrier.threads};
  for (Warp& warp : warps_) {
    const Mask arrived = barrier.arrived[warp.index()];
    const Mask waiting = barrier.waiting[warp.index()];
    if ((warp.live() & ~arrived) != 0) {
      next_phase.arrived[warp.index()] = arrived;
      next_phase.waiting[warp.index()] = waiting;
      next_phase.tally.threads += std::popcount(arrived);
    } else if (waiting != 0) {
      warp.at_barrier &= ~waiting;
      warp.barrier_tally = barrier.tally;
    }
  }
  barrier = next_phase;
}

}  // namespace ingot::simulator
