// Element types, and the scalar operations whose meaning differs from C++'s or that it lacks.
#pragma once

#include <cuda_runtime.h>
#include <math.h>
#include <stdint.h>

#include <type_traits>

#include "runtime_stub/device/index.h"

#define INGOT_DEVICE __device__ __forceinline__

namespace ingot {

// Only for storage: arithmetic is done in float. The toolkit's own headers for these take long to compile.
struct Half {
  uint16_t bits;
};
struct Bfloat16 {
  uint16_t bits;
};

template <class T>
INGOT_DEVICE bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return isnan(value);
  return false;
}

// Floats become integers by truncating and saturating, and NaN becomes 0.
template <class To, class From>
INGOT_DEVICE To cast(From value) {
  if constexpr (std::is_same_v<From, Half>) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
    return cast<To>(wide);
  } else if constexpr (std::is_same_v<From, Bfloat16>) {
    return cast<To>(__uint_as_float(uint32_t{value.bits} << 16));
  } else if constexpr (std::is_same_v<To, Half>) {
    Half narrow;
    if constexpr (std::is_same_v<From, double>) {
      asm("cvt.rn.f16.f64 %0, %1;" : "=h"(narrow.bits) : "d"(value));
    } else {
      asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(static_cast<float>(value)));
    }
    return narrow;
  } else if constexpr (std::is_same_v<To, Bfloat16>) {
    Bfloat16 narrow;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(static_cast<float>(value)));
    return narrow;
  } else if constexpr (!std::is_floating_point_v<From> || std::is_floating_point_v<To> || std::is_same_v<To, bool>) {
    return static_cast<To>(value);
  } else {
    constexpr bool kSingle = std::is_same_v<From, float>;
    if (is_nan(value)) return 0;
    if (std::is_same_v<To, int64_t>) return static_cast<To>(kSingle ? __float2ll_rz(value) : __double2ll_rz(value));
    if (std::is_same_v<To, uint64_t>) return static_cast<To>(kSingle ? __float2ull_rz(value) : __double2ull_rz(value));
    if (std::is_same_v<To, uint32_t>)
      return static_cast<To>(kSingle ? __float2uint_rz(value) : __double2uint_rz(value));
    return static_cast<To>(kSingle ? __float2int_rz(value) : __double2int_rz(value));
  }
}

// Where integers wrap around without undefined behaviour.
template <class T>
using Wrapping = std::conditional_t<!std::is_integral_v<T>, T, std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;

template <class T>
INGOT_DEVICE T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
INGOT_DEVICE T sub(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

// Never fused with an addition. A value that is computed twice must come out the same: x - max(x) has to be exactly 0.
template <class T>
INGOT_DEVICE T mul(T a, T b) {
  if constexpr (std::is_same_v<T, float>) return __fmul_rn(a, b);
  if constexpr (std::is_same_v<T, double>) return __dmul_rn(a, b);
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <class T>
INGOT_DEVICE T multiply_add(T a, T b, T c) {
  if constexpr (std::is_same_v<T, float>) return fmaf(a, b, c);
  if constexpr (std::is_same_v<T, double>) return fma(a, b, c);
  return add(mul(a, b), c);
}

template <class T>
INGOT_DEVICE bool is_negative(T a) {
  if constexpr (std::is_signed_v<T>) return a < 0;
  return false;
}

template <class T>
INGOT_DEVICE T neg(T a) {
  return sub(T{0}, a);
}

template <class T>
INGOT_DEVICE T abs(T a) {
  return is_negative(a) ? neg(a) : a;
}

template <class T>
INGOT_DEVICE T sign(T a) {
  return a > 0 ? T{1} : is_negative(a) ? static_cast<T>(-1) : a;
}

template <class T>
INGOT_DEVICE T div(T a, T b) {
  return b == 0 ? T{0} : is_negative(b) && neg(b) == 1 ? neg(a) : static_cast<T>(a / b);
}

template <class T>
INGOT_DEVICE T rem(T a, T b) {
  return b == 0 ? T{0} : sub(a, mul(div(a, b), b));
}

template <class T>
INGOT_DEVICE T pow(T base, T exponent) {
  if (is_negative(exponent) && abs(base) != 1) return 0;
  T power = 1;
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, base = mul(base, base)) {
    if (bits & 1) power = mul(power, base);
  }
  return power;
}

// NaN if either operand is.
template <class T>
INGOT_DEVICE T min(T a, T b) {
  if constexpr (std::is_same_v<T, float>) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  } else {
    return a < b || is_nan(a) ? a : b;
  }
}

template <class T>
INGOT_DEVICE T max(T a, T b) {
  if constexpr (std::is_same_v<T, float>) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
  } else {
    return a > b || is_nan(a) ? a : b;
  }
}

INGOT_DEVICE float round_tf32(float value) {
  uint32_t bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return __uint_as_float(bits);
}

INGOT_DEVICE float fast_tanh(float value) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(value));
  return value;
}

// A position along an axis, counted from the end if negative. One out of range is reported, and replaced by 0.
template <class Index>
INGOT_DEVICE Index checked(int64_t position, Index extent, int* fault) {
  if (position < 0) position += extent;
  if (static_cast<uint64_t>(position) < static_cast<uint64_t>(extent)) return static_cast<Index>(position);
  *fault = 1;
  return 0;
}

}  // namespace ingot
