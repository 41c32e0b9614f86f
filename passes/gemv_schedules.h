// How a GEMV's warps divide its columns and its depth.
#pragma once

#include "ir/kernel.h"

namespace ingot {

// Its bodies have the variables `column` and, along the depth, `term`.
void schedule_gemv(GemvSkeleton& gemv, const Architecture& chip);

// How many sums a warp can take at once, in ascending order.
std::span<const int> sums_of_a_warp(const GemvSkeleton& gemv);

}  // namespace ingot
