#include "simulator/instructions/float_formats.h"

#include <cmath>
#include <limits>

namespace ingot::simulator {

static_assert(std::numeric_limits<long double>::digits >= 64);

uint64_t encode(long double value, FloatFormat format, Rounding rounding, bool saturate_to_finite) {
  const uint64_t sign_bit = uint64_t{1} << (format.exponent_bits + format.mantissa_bits);
  if (std::isnan(value)) return sign_bit - 1;
  const bool negative = std::signbit(value);
  const uint64_t sign = negative ? sign_bit : 0;
  if (value == 0) return sign;

  const uint64_t overflow = format.has_infinity ? sign_bit - (uint64_t{1} << format.mantissa_bits) : sign_bit - 1;
  if (std::isinf(value)) return sign | (overflow - uint64_t{saturate_to_finite});

  // Counting in units of the last place, a carry out of the mantissa moves to the next exponent by itself.
  const int least_exponent = 2 - (1 << (format.exponent_bits - 1));
  const int exponent = std::max(std::ilogb(value), least_exponent);
  const long double units = std::scalbn(std::fabs(value), format.mantissa_bits - exponent);
  const auto whole = static_cast<uint64_t>(units);
  const long double fraction = units - whole;

  const bool outward = rounding == (negative ? Rounding::down : Rounding::up);
  const bool nearest = rounding == Rounding::nearest_even || rounding == Rounding::nearest_away;
  const bool tie_goes_up = rounding == Rounding::nearest_away || whole % 2 == 1;
  const bool goes_up = nearest ? fraction > 0.5L || (fraction == 0.5L && tie_goes_up) : outward && fraction > 0;
  const uint64_t magnitude =
      (static_cast<uint64_t>(exponent - least_exponent) << format.mantissa_bits) + whole + goes_up;
  if (magnitude < overflow) return sign | magnitude;
  return sign | (overflow - uint64_t{saturate_to_finite || !(nearest || outward)});
}

float e4m3_to_float(uint8_t bits) {
  if ((bits & 0x7F) == 0x7F) return std::numeric_limits<float>::quiet_NaN();
  // Read as a half, the exponent's bias is 8 too large.
  return half_to_float((bits & 0x80) << 8 | (bits & 0x7F) << 7) * 0x1p8F;
}

}  // namespace ingot::simulator
