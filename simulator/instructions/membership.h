// The check that every instruction with a member mask makes.
#pragma once

#include "simulator/machine/fault.h"
#include "simulator/machine/lanes.h"

namespace ingot::simulator {

inline void check_membership(const Row& members, Mask mask) {
  Mask inside = 0;
  for (int lane = 0; lane < kLanes; ++lane) inside |= members[lane] & lane_bit(lane);
  if ((mask & ~inside) != 0) throw Fault(first_lane(mask & ~inside), "the thread is not in its own member mask");
}

}  // namespace ingot::simulator
