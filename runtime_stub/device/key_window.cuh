// The keys that an attention's mask leaves in sight.
//
// With kHasWindow, no score of a Problem outside first_key(batch, row) and key_end(batch, row) is above kHiddenScore.
// Unless kWindowFollowsData, those are the same for each batch, and never fall as the row rises.
#pragma once

#include "runtime_stub/device/index.h"
#include "runtime_stub/device/shuffle.cuh"

namespace ingot {

struct KeyRange {
  int first;
  int end;
};

// For `count` queries that are `row_step` rows and `batch_step` batches apart. All lanes of a warp must call it. The
// range is only empty if there are no keys.
template <class Problem>
INGOT_DEVICE KeyRange keys_in_sight(const Problem& problem, int batch, int row, int count, int batch_step,
                                    int row_step) {
  using Index = typename Problem::Index;
  const Index keys = problem.keys();
  Index first = keys;
  Index end = 0;
  if constexpr (Problem::kWindowFollowsData) {
#pragma unroll 1
    for (int query = static_cast<int>(threadIdx.x % kWarpSize); query < count; query += kWarpSize) {
      first = least(first, problem.first_key(batch + query * batch_step, row + query * row_step));
      end = greatest(end, problem.key_end(batch + query * batch_step, row + query * row_step));
    }
    first = combine_lanes<kWarpSize>(first, [](Index a, Index b) { return least(a, b); });
    end = combine_lanes<kWarpSize>(end, [](Index a, Index b) { return greatest(a, b); });
  } else {
    first = problem.first_key(batch, row);
    end = problem.key_end(batch, row + (count - 1) * row_step);
  }
  first = greatest<Index>(least<Index>(first, keys - 1), 0);
  return {static_cast<int>(first), static_cast<int>(least(greatest<Index>(end, first + 1), keys))};
}

// A hidden key's weight is exactly 0 beside any usual score, but a row that has met only masked keys averages all.
// All threads of the block call it, each with the lowest of some rows' largest scores.
template <class Problem>
INGOT_DEVICE bool hidden_keys_matter(float largest) {
  constexpr float kUnderflow = 128;
  return Problem::kHiddenScore != -INFINITY && __syncthreads_or(largest <= Problem::kHiddenScore + kUnderflow);
}

}  // namespace ingot
