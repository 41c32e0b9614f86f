// Index arithmetic, for the host and the device. Division rounds down, and never traps.
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define INGOT_INLINE __host__ __device__ __forceinline__
#else
#define INGOT_INLINE inline
#endif

namespace ingot {

template <class Index>
INGOT_INLINE constexpr Index least(Index a, Index b) {
  return a < b ? a : b;
}

template <class Index>
INGOT_INLINE constexpr Index greatest(Index a, Index b) {
  return a < b ? b : a;
}

template <class Index>
INGOT_INLINE constexpr Index broadcast(Index a, Index b) {
  return a == 1 ? b : a;
}

template <class Index>
INGOT_INLINE constexpr Index floor_divide(Index a, Index b) {
  return b <= 0 ? 0 : a / b - (a % b < 0 ? 1 : 0);
}

template <class Index>
INGOT_INLINE constexpr Index floor_remainder(Index a, Index b) {
  return a - b * floor_divide(a, b);
}

// A run-time divisor, prepared on the host so that dividing takes a multiplication and a shift.
struct Divisor {
  uint32_t value = 1;
  uint32_t multiplier = 0;
  uint32_t shift = 0;

  explicit Divisor(int64_t divisor) : value(static_cast<uint32_t>(greatest<int64_t>(divisor, 1))) {
    while ((uint64_t{1} << shift) < value) ++shift;
    multiplier = static_cast<uint32_t>((((uint64_t{1} << shift) - value) << 32) / value + 1);
  }
};

// The rest is for dividends that are not negative.

INGOT_INLINE int divide(int a, const Divisor& b) {
  const auto dividend = static_cast<uint32_t>(a);
  return static_cast<int>((static_cast<uint32_t>(uint64_t{dividend} * b.multiplier >> 32) + dividend) >> b.shift);
}
INGOT_INLINE int remainder(int a, const Divisor& b) { return a - divide(a, b) * static_cast<int>(b.value); }

INGOT_INLINE constexpr int divide(int a, uint32_t b) { return static_cast<int>(static_cast<uint32_t>(a) / b); }
INGOT_INLINE constexpr int remainder(int a, uint32_t b) { return static_cast<int>(static_cast<uint32_t>(a) % b); }

}  // namespace ingot
