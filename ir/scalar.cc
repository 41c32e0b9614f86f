#include "ir/scalar.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/diagnostics.h"

namespace ingot {
namespace {

using enum ElementType;

constexpr auto kOpNames = std::to_array<std::string_view>(
    {"literal", "index", "argument", "load",  "check",     "store", "reduce",     "cast",  "select", "neg",
     "abs",     "sign",  "not",      "floor", "ceil",      "round", "round_tf32", "sqrt",  "exp",    "expm1",
     "log",     "log1p", "erf",      "tanh",  "fast_tanh", "sin",   "cos",        "tan",   "asin",   "acos",
     "atan",    "sinh",  "cosh",     "asinh", "acosh",     "atanh", "add",        "sub",   "mul",    "div",
     "rem",     "pow",   "min",      "max",   "and",       "or",    "xor",        "equal", "less",   "less_equal"});
static_assert(kOpNames.size() == static_cast<size_t>(Op::kLessEqual) + 1);

// A 16-bit IEEE-style format with `kFraction` fraction bits.
template <int kFraction>
struct Float16 {
  static constexpr int kBias = (1 << (14 - kFraction)) - 1;
  static constexpr uint16_t kInfinity = 0x7fff >> kFraction << kFraction;
  static constexpr int kDropped = 52 - kFraction;
  static constexpr uint64_t kRebias = uint64_t{1023 - kBias} << 52;
  static constexpr double kSmallest = std::bit_cast<double>(uint64_t{1024 - kBias - kFraction} << 52);

  static uint16_t encode(double value) {
    const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return 0x7fff;
    const double magnitude = std::abs(value);
    if (magnitude < kSmallest * (1 << kFraction)) return sign | static_cast<uint16_t>(std::rint(magnitude / kSmallest));
    const uint64_t bits = std::bit_cast<uint64_t>(magnitude) - kRebias;
    const uint64_t rounded = (bits + (uint64_t{1} << (kDropped - 1)) - 1 + (bits >> kDropped & 1)) >> kDropped;
    return sign | std::min<uint64_t>(rounded, kInfinity);
  }

  static double decode(uint16_t code) {
    const uint64_t bits = code & 0x7fff;
    double magnitude = std::bit_cast<double>((bits << kDropped) + kRebias);
    if (bits < (1 << kFraction)) magnitude = static_cast<double>(bits) * kSmallest;
    if (bits >= kInfinity) magnitude = bits == kInfinity ? INFINITY : NAN;
    return code & 0x8000 ? -magnitude : magnitude;
  }
};
using Half = Float16<10>;
using Bfloat = Float16<7>;

Scalar round_to(ElementType type, double value) {
  switch (type) {
    case kF16: return Scalar::of(Half::decode(Half::encode(value)));
    case kBF16: return Scalar::of(Bfloat::decode(Bfloat::encode(value)));
    case kF32: return Scalar::of(static_cast<float>(value));
    default: return Scalar::of(value);
  }
}

Scalar wrap_to(ElementType type, uint64_t value) {
  if (type == kBool) return {value != 0};
  const int unused = 64 - bit_width(type);
  value <<= unused;
  return {category(type) == Category::kSigned ? static_cast<int64_t>(value) >> unused
                                              : static_cast<int64_t>(value >> unused)};
}

template <class T>
uint64_t saturate(double value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(Limits::min())) return Limits::min();
  return value >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<T>(value);
}

double apply_real(Op op, double a, double b) {
  switch (op) {
    case Op::kNeg: return -a;
    case Op::kAbs: return std::abs(a);
    case Op::kSign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::kFloor: return std::floor(a);
    case Op::kCeil: return std::ceil(a);
    case Op::kRound: return std::rint(a);
    case Op::kRoundTf32:
      if (!std::isfinite(a)) return a;
      return std::bit_cast<float>((std::bit_cast<uint32_t>(static_cast<float>(a)) + 0x1000) & ~0x1fffU);
    case Op::kSqrt: return std::sqrt(a);
    case Op::kExp: return std::exp(a);
    case Op::kExpm1: return std::expm1(a);
    case Op::kLog: return std::log(a);
    case Op::kLog1p: return std::log1p(a);
    case Op::kErf: return std::erf(a);
    case Op::kTanh:
    case Op::kFastTanh: return std::tanh(a);
    case Op::kSin: return std::sin(a);
    case Op::kCos: return std::cos(a);
    case Op::kTan: return std::tan(a);
    case Op::kAsin: return std::asin(a);
    case Op::kAcos: return std::acos(a);
    case Op::kAtan: return std::atan(a);
    case Op::kSinh: return std::sinh(a);
    case Op::kCosh: return std::cosh(a);
    case Op::kAsinh: return std::asinh(a);
    case Op::kAcosh: return std::acosh(a);
    case Op::kAtanh: return std::atanh(a);
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return a / b;
    case Op::kRem: return std::fmod(a, b);
    case Op::kPow: return std::pow(a, b);
    case Op::kMin: return a < b || std::isnan(a) ? a : b;
    case Op::kMax: return a > b || std::isnan(a) ? a : b;
    default: fail("{} is not defined on floats", name(op));
  }
}

// T is int64_t or uint64_t.
template <class T>
uint64_t apply_integer(Op op, T a, T b) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const bool by_minus_one = std::cmp_equal(b, -1);
  switch (op) {
    case Op::kNeg: return 0 - x;
    case Op::kAbs: return std::cmp_less(a, 0) ? 0 - x : x;
    case Op::kSign: return (a > 0) - std::cmp_less(a, 0);
    case Op::kNot: return ~x;
    case Op::kAdd: return x + y;
    case Op::kSub: return x - y;
    case Op::kMul: return x * y;
    case Op::kDiv: return b == 0 ? 0 : by_minus_one ? 0 - x : a / b;
    case Op::kRem: return b == 0 || by_minus_one ? 0 : a % b;
    case Op::kPow: {
      if (std::cmp_less(b, 0) && a != 1 && !std::cmp_equal(a, -1)) return 0;
      uint64_t power = 1;
      for (uint64_t base = x, exponent = y; exponent != 0; base *= base, exponent >>= 1) {
        if (exponent & 1) power *= base;
      }
      return power;
    }
    case Op::kMin: return std::min(a, b);
    case Op::kMax: return std::max(a, b);
    case Op::kAnd: return x & y;
    case Op::kOr: return x | y;
    case Op::kXor: return x ^ y;
    default: fail("{} is not defined on integers", name(op));
  }
}

template <class T>
Scalar compare(Op op, T a, T b) {
  return {op == Op::kEqual ? a == b : op == Op::kLess ? a < b : a <= b};
}

// Data mapped from a model file need not be aligned.
template <class T>
T read(const std::byte* data, int64_t offset) {
  T value;
  std::memcpy(&value, data + offset * sizeof(T), sizeof(T));
  return value;
}

template <class T>
void write(std::byte* data, int64_t offset, T value) {
  std::memcpy(data + offset * sizeof(T), &value, sizeof(T));
}

}  // namespace

std::string_view name(Op op) { return kOpNames[static_cast<size_t>(op)]; }

std::optional<Op> op_named(std::string_view name) {
  const auto* found = std::ranges::find(kOpNames, name);
  if (found == kOpNames.end()) return std::nullopt;
  return static_cast<Op>(found - kOpNames.begin());
}

bool accepts(Op op, ElementType operand) {
  if (!is_computable(operand) || is_16_bit_float(operand)) return false;
  if (op == Op::kNot || (op >= Op::kAnd && op <= Op::kXor)) return !is_float(operand);
  if (op == Op::kRoundTf32 || op == Op::kFastTanh) return operand == kF32;
  if (op >= Op::kFloor && op < Op::kAdd) return is_float(operand);
  return operand != kBool || op >= Op::kMin;
}

Scalar convert(Scalar value, ElementType from, ElementType to) {
  if (is_float(from)) {
    const double real = value.real();
    if (is_float(to)) return round_to(to, real);
    if (to == kBool) return {real != 0};
    if (to == kI64 || to == kU64) return wrap_to(to, to == kI64 ? saturate<int64_t>(real) : saturate<uint64_t>(real));
    return wrap_to(to, to == kU32 ? saturate<uint32_t>(real) : saturate<int32_t>(real));
  }
  if (!is_float(to)) return wrap_to(to, value.integer);
  const auto to_real = [&](auto integer) {
    return round_to(to, to == kF64 ? static_cast<double>(integer) : static_cast<float>(integer));
  };
  return from == kU64 ? to_real(static_cast<uint64_t>(value.integer)) : to_real(value.integer);
}

Scalar apply(Op op, ElementType type, Scalar a, Scalar b) {
  if (is_float(type)) {
    return is_comparison(op) ? compare(op, a.real(), b.real()) : round_to(type, apply_real(op, a.real(), b.real()));
  }
  if (type == kBool && op == Op::kNot) return {a.integer == 0};
  const auto on = [&]<class T>(T x, T y) {
    return is_comparison(op) ? compare(op, x, y) : wrap_to(type, apply_integer(op, x, y));
  };
  return type == kU64 ? on(static_cast<uint64_t>(a.integer), static_cast<uint64_t>(b.integer))
                      : on(a.integer, b.integer);
}

Scalar identity(Op combiner, ElementType type) {
  if (combiner == Op::kAdd || combiner == Op::kMul) return scalar(combiner == Op::kMul ? 1 : 0, type);
  const bool highest = combiner == Op::kMin;
  if (is_float(type)) return Scalar::of(highest ? INFINITY : -INFINITY);
  const uint64_t lowest = category(type) == Category::kSigned ? uint64_t{1} << (bit_width(type) - 1) : 0;
  return wrap_to(type, highest ? lowest - 1 : lowest);
}

Scalar read_scalar(const std::byte* data, ElementType type, int64_t offset) {
  switch (type) {
    case kF32: return Scalar::of(read<float>(data, offset));
    case kF16: return Scalar::of(Half::decode(read<uint16_t>(data, offset)));
    case kBF16: return Scalar::of(Bfloat::decode(read<uint16_t>(data, offset)));
    case kF64:
    case kI64:
    case kU64: return {read<int64_t>(data, offset)};
    case kI32:
    case kU32: return wrap_to(type, read<uint32_t>(data, offset));
    case kI16:
    case kU16: return wrap_to(type, read<uint16_t>(data, offset));
    case kI8:
    case kU8:
    case kBool: return wrap_to(type, read<uint8_t>(data, offset));
    default: fail("cannot read an element of type {}", name(type));
  }
}

void write_scalar(std::byte* data, ElementType type, int64_t offset, Scalar value) {
  switch (type) {
    case kF32: write(data, offset, static_cast<float>(value.real())); break;
    case kF16: write(data, offset, Half::encode(value.real())); break;
    case kBF16: write(data, offset, Bfloat::encode(value.real())); break;
    case kF64:
    case kI64:
    case kU64: write(data, offset, value.integer); break;
    case kI32:
    case kU32: write(data, offset, static_cast<uint32_t>(value.integer)); break;
    case kI16:
    case kU16: write(data, offset, static_cast<uint16_t>(value.integer)); break;
    case kI8:
    case kU8:
    case kBool: write(data, offset, static_cast<uint8_t>(value.integer)); break;
    default: fail("cannot write an element of type {}", name(type));
  }
}

}  // namespace ingot
