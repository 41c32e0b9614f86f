// Lane masks, and the rows of 32 words in which a warp keeps its registers.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

namespace ingot::simulator {

constexpr int kLanes = 32;

using Mask = uint32_t;
constexpr Mask kAllLanes = ~Mask{0};

constexpr Mask lane_bit(int lane) { return Mask{1} << lane; }
constexpr bool has_lane(Mask mask, int lane) { return (mask & lane_bit(lane)) != 0; }
constexpr int first_lane(Mask mask) { return std::countr_zero(mask); }

// All ones if the lane is in the mask, else zero: a form that vectorises with no variable shift.
inline uint32_t lane_selector(Mask mask, int lane) {
  static constexpr auto kBits = [] {
    std::array<Mask, kLanes> bits{};
    for (int index = 0; index < kLanes; ++index) bits[index] = lane_bit(index);
    return bits;
  }();
  return (mask & kBits[lane]) != 0 ? ~0U : 0U;
}

template <typename Visit>
void for_each_lane(Mask mask, const Visit& visit) {
  for (; mask != 0; mask &= mask - 1) visit(first_lane(mask));
}

// One 32-bit register of every lane. A 64-bit register is two adjacent rows, low words first. A predicate is bit 0
// of its word, and a 16-bit register the low half; their other bits mean nothing.
struct alignas(64) Row {
  std::array<uint32_t, kLanes> words;

  uint32_t& operator[](int lane) { return words[lane]; }
  const uint32_t& operator[](int lane) const { return words[lane]; }
};

using RowIndex = uint16_t;

template <typename T>
constexpr int kRowsOf = sizeof(T) == 8 ? 2 : 1;

template <typename T>
T read_lane(const Row* rows, int lane) {
  if constexpr (sizeof(T) == 8) {
    return std::bit_cast<T>(rows[0][lane] | uint64_t{rows[1][lane]} << 32);
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(rows[0][lane]);
  } else if constexpr (std::is_same_v<T, bool>) {
    return (rows[0][lane] & 1) != 0;
  } else {
    return static_cast<T>(rows[0][lane]);
  }
}

template <typename T>
void write_lane(Row* rows, int lane, T value) {
  if constexpr (sizeof(T) == 8) {
    const auto bits = std::bit_cast<uint64_t>(value);
    rows[0][lane] = static_cast<uint32_t>(bits);
    rows[1][lane] = static_cast<uint32_t>(bits >> 32);
  } else if constexpr (std::is_same_v<T, float>) {
    rows[0][lane] = std::bit_cast<uint32_t>(value);
  } else {
    rows[0][lane] = static_cast<uint32_t>(value);
  }
}

// Copies the lanes of `mask`.
inline void blend(Row& destination, const Row& source, Mask mask) {
#pragma GCC ivdep
  for (int lane = 0; lane < kLanes; ++lane) {
    const uint32_t selector = lane_selector(mask, lane);
    destination[lane] = (source[lane] & selector) | (destination[lane] & ~selector);
  }
}

inline Mask true_lanes(const Row& predicate) {
  Mask mask = 0;
  for (int lane = 0; lane < kLanes; ++lane) mask |= (predicate[lane] & 1) << lane;
  return mask;
}

}  // namespace ingot::simulator
