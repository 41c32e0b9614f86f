// Floating-point formats that the host lacks: fast conversions for the common ones, and exact rounding to any.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace ingot::simulator {

// In the order of .rn, .rz, .rm, .rp and .rna.
enum class Rounding : uint32_t { nearest_even, zero, down, up, nearest_away };

struct FloatFormat {
  int exponent_bits;
  int mantissa_bits;
  bool has_infinity = true;  // without it, only the all-ones pattern is a NaN
};

constexpr FloatFormat kE4m3{4, 3, false};
constexpr FloatFormat kE5m2{5, 2};
constexpr FloatFormat kHalf{5, 10};
constexpr FloatFormat kBfloat{8, 7};
constexpr FloatFormat kTf32{8, 10};
constexpr FloatFormat kFloat{8, 23};
constexpr FloatFormat kDouble{11, 52};

// The bits of `value` in `format`. A long double holds every 64-bit integer and every double exactly.
uint64_t encode(long double value, FloatFormat format, Rounding rounding, bool saturate_to_finite);
float e4m3_to_float(uint8_t bits);

// The functions below have no branches, so that they vectorise. 16-bit values are the low half of a word.

inline float flush_subnormal(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::bit_cast<float>((bits & 0x7F800000) != 0 ? bits : bits & 0x80000000);
}

inline float bfloat_to_float(uint32_t bits) { return std::bit_cast<float>(bits << 16); }

inline uint32_t float_to_bfloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return (bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FFF : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}

inline float half_to_float(uint32_t bits) {
  constexpr uint32_t kRebias = (127 - 15) << 23;
  const uint32_t magnitude = (bits & 0x7FFF) << 13;
  const uint32_t normal = magnitude + (magnitude >= 0x7C00 << 13 ? 2 * kRebias : kRebias);
  // A subnormal is read with the least normal exponent, and the leading one that this implies is taken off.
  const auto subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(normal + (1 << 23)) - 0x1p-14F);
  return std::bit_cast<float>((magnitude < 1 << 23 ? subnormal : normal) | (bits & 0x8000) << 16);
}

inline uint32_t float_to_half(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFFFFFF;
  const uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  // Floats from 0.5 up are as far apart as subnormal halves, so the addition does the rounding.
  const uint32_t subnormal = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) & 0x7FF;
  const uint32_t finite = magnitude < (127 - 14) << 23 ? subnormal : std::min<uint32_t>(normal, 0x7C00);
  return magnitude > 0x7F800000 ? 0x7FFF : finite | (bits >> 16 & 0x8000);
}

}  // namespace ingot::simulator
