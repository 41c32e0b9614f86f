// Passes values of any element type between the lanes of a warp.
#pragma once

#include "runtime_stub/device/scalar.cuh"

namespace ingot {

constexpr int kWarpSize = 32;

// All 32 lanes must call it.
template <class T>
INGOT_DEVICE T shuffle(T value, int source_lane) {
  using Word = std::conditional_t<(sizeof(T) < 4), int, T>;
  return static_cast<T>(__shfl_sync(0xffffffff, static_cast<Word>(value), source_lane));
}

// Combines over each aligned group of `kLanes` lanes, and gives all of them the same result.
template <int kLanes, class T, class Combine>
INGOT_DEVICE T combine_lanes(T value, Combine combine) {
  using Word = std::conditional_t<(sizeof(T) < 4), int, T>;
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    value = combine(value, static_cast<T>(__shfl_xor_sync(0xffffffff, static_cast<Word>(value), distance)));
  }
  return value;
}

}  // namespace ingot
