// cvt: conversions between integer and floating-point types.
#include <algorithm>
#include <cmath>

#include "simulator/instructions/instructions.h"
#include "simulator/instructions/operands.h"

namespace ingot::simulator {
namespace {

using ptx::Type;

// Types and roundings reach the scalar functions as constant rows.
template <typename Enum>
RowIndex as_row(Decoder& decoder, Enum value) {
  return decoder.constant(static_cast<uint32_t>(value));
}

FloatFormat format_of(Type type) {
  switch (ptx::element_of(type)) {
    case Type::e4m3x2: return kE4m3;
    case Type::e5m2x2: return kE5m2;
    case Type::f16: return kHalf;
    case Type::bf16: return kBfloat;
    case Type::tf32: return kTf32;
    case Type::f32: return kFloat;
    default: return kDouble;
  }
}

bool is_byte_pair(Type type) { return type == Type::e4m3x2 || type == Type::e5m2x2; }

template <typename Result, typename Value>
Result convert(Value value) {
  return static_cast<Result>(value);
}

template <typename T>
uint64_t round_to_type(T value, Type type, Rounding rounding, bool saturate_to_finite) {
  return encode(value, format_of(type), rounding, saturate_to_finite) << (type == Type::tf32 ? 13 : 0);
}

uint32_t round_to_tf32_away(uint32_t bits) {
  return (bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FFFE000 : (bits + 0x1000) & 0xFFFFE000;
}

float widen_byte(uint32_t pair, uint32_t element, Type type) {
  const auto byte = static_cast<uint8_t>(pair >> 8 * element);
  return type == Type::e4m3x2 ? e4m3_to_float(byte) : half_to_float(byte << 8);
}

uint32_t pack_bytes(uint32_t low, uint32_t high) { return low | high << 8; }

template <typename T, Rounding kRounding>
T round_to_integer(T value) {
  if constexpr (kRounding == Rounding::zero) return std::trunc(value);
  if constexpr (kRounding == Rounding::down) return std::floor(value);
  if constexpr (kRounding == Rounding::up) return std::ceil(value);
  return std::nearbyint(value);
}

// Clamps to the range of `type`, and extends to 64 bits.
template <typename T>
uint64_t clamp_to_type(T value, Type type) {
  const int bits = ptx::bits_of(type);
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(value)) {
      const uint64_t top_bit = (ptx::is_signed(type) ? ~uint64_t{0} : 1) << (bits - 1);
      return sizeof(T) == 8 || bits == 64 ? top_bit : 0;
    }
  }
  const uint64_t greatest = ~uint64_t{0} >> (64 - bits + int{ptx::is_signed(type)});
  const int64_t least = ptx::is_signed(type) ? static_cast<int64_t>(~greatest) : 0;
  const long double exact = value;
  if (exact >= greatest) return greatest;
  if (exact <= least) return least;
  return exact < 0 ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
}

template <typename T>
T clamp_to_unit(T value) {
  return std::clamp<T>(value, 0, 1);
}

int32_t float_to_int32(float value) {
  const auto inside = static_cast<int32_t>(std::clamp(std::isnan(value) ? 0 : value, -0x1p31F, 0x1.fffffep30F));
  return value >= 0x1p31F ? INT32_MAX : inside;
}

template <typename T>
Handler integer_rounding_handler(size_t choice) {
  const Handler handlers[] = {vector_handler<round_to_integer<T, Rounding::nearest_even>>(),
                              vector_handler<round_to_integer<T, Rounding::zero>>(),
                              vector_handler<round_to_integer<T, Rounding::down>>(),
                              vector_handler<round_to_integer<T, Rounding::up>>()};
  return handlers[choice];
}

class Conversion {
 public:
  explicit Conversion(Decoder& decoder)
      : decoder_(decoder),
        to_(decoder.take_type()),
        from_(decoder.take_type()),
        rounding_(decoder.accept("rna") ? Rounding::nearest_away
                                        : accept_rounding(decoder).value_or(Rounding::nearest_even)),
        integer_rounding_(decoder.accept_any({"rni", "rzi", "rmi", "rpi"})),
        flush_(decoder.accept("ftz")),
        saturate_(decoder.accept("sat")),
        saturate_to_finite_(decoder.accept("satfinite")),
        relu_(decoder.accept("relu")) {}

  void emit() {
    if (!ptx::is_floating(to_)) return ptx::is_floating(from_) ? float_to_integer() : integer_to_integer();
    if (ptx::element_of(to_) != to_ || is_byte_pair(to_)) return to_pair();
    const RowIndex result = decoder_.destination();
    if (ptx::is_floating(from_)) return float_to_float(result, floating_source(1, 0));
    integer_to_float(result);
  }

 private:
  // A float, or for f64 a double, already rounded to an integer if that is asked for.
  RowIndex floating_source(size_t index, int element) {
    const RowIndex source = decoder_.source(index, from_);
    if (is_byte_pair(from_)) {
      return compute(decoder_, scalar_handler<widen_byte>(), source, decoder_.constant(element),
                     as_row(decoder_, from_));
    }
    const RowIndex value = widen(decoder_, source, from_, element, flush_ && from_ == Type::f32);
    if (!integer_rounding_) return value;
    const auto handler_for = from_ == Type::f64 ? integer_rounding_handler<double> : integer_rounding_handler<float>;
    return compute(decoder_, handler_for(*integer_rounding_), value);
  }

  // A result narrower than its register is extended to fill it.
  void write_integer(RowIndex value) {
    emit_resize(decoder_, decoder_.destination(), decoder_.register_bits(decoder_.operand(0)), value, to_);
  }

  void integer_to_integer() {
    if (saturate_) {
      const Handler clamp = with_integer_type(from_, []<typename T>(T) { return scalar_handler<clamp_to_type<T>>(); });
      return write_integer(compute(decoder_, clamp, extended_source(decoder_, 1, from_), as_row(decoder_, to_)));
    }
    const RowIndex value = decoder_.source(1, from_);
    const int bits = ptx::bits_of(to_);
    if (bits <= ptx::bits_of(from_)) return write_integer(value);
    emit_resize(decoder_, decoder_.destination(), bits, value, from_);
    if (decoder_.register_bits(decoder_.operand(0)) > bits) write_integer(decoder_.destination());
  }

  void float_to_integer() {
    const RowIndex value = floating_source(1, 0);
    if (to_ == Type::s32 && from_ != Type::f64) return write_integer(compute<float_to_int32>(decoder_, value));
    const Handler clamp =
        from_ == Type::f64 ? scalar_handler<clamp_to_type<double>>() : scalar_handler<clamp_to_type<float>>();
    write_integer(compute(decoder_, clamp, value, as_row(decoder_, to_)));
  }

  void integer_to_float(RowIndex result) {
    RowIndex value = extended_source(decoder_, 1, from_);
    with_integer_type(from_, [&]<typename T>(T) {
      if (saturate_) value = compute(decoder_, scalar_handler<clamp_to_unit<T>>(), value);
      if (rounding_ == Rounding::nearest_even && to_ == Type::f32)
        return assign<convert<float, T>>(decoder_, result, value);
      if (rounding_ == Rounding::nearest_even && to_ == Type::f64)
        return assign<convert<double, T>>(decoder_, result, value);
      round_exactly(result, scalar_handler<round_to_type<T>>(), value);
    });
  }

  void float_to_float(RowIndex result, RowIndex value) {
    const bool from_double = from_ == Type::f64;
    if (saturate_ || relu_) {
      const RowIndex copy = decoder_.temporary();
      emit_resize(decoder_, copy, from_double ? 64 : 32, value, from_double ? Type::b64 : Type::b32);
      if (saturate_) emit_saturate(decoder_, copy, from_double);
      if (relu_) emit_relu(decoder_, copy);
      value = copy;
    }
    const bool is_usual = rounding_ == Rounding::nearest_even && !saturate_to_finite_;
    if (to_ == Type::f64) {
      decoder_.emit(from_double ? vector_handler<convert<double, double>>() : vector_handler<convert<double, float>>(),
                    {result, value});
    } else if (to_ == Type::f32 && !from_double) {
      assign<convert<float, float>>(decoder_, result, value);
    } else if (to_ == Type::f32 && is_usual) {
      assign<convert<float, double>>(decoder_, result, value);
    } else if (ptx::is_half(to_) && is_usual && !from_double) {
      emit_narrow(decoder_, result, value, to_);
    } else if (to_ == Type::tf32 && rounding_ == Rounding::nearest_away && !saturate_to_finite_) {
      assign<round_to_tf32_away>(decoder_, result, value);
    } else {
      round_exactly(result,
                    from_double ? scalar_handler<round_to_type<double>>() : scalar_handler<round_to_type<float>>(),
                    value);
    }
    if (flush_ && to_ == Type::f32) emit_flush(decoder_, result, to_);
  }

  void round_exactly(RowIndex result, Handler handler, RowIndex value) {
    const RowIndex bits = compute(decoder_, handler, value, as_row(decoder_, to_), as_row(decoder_, rounding_),
                                  decoder_.constant(saturate_to_finite_));
    emit_resize(decoder_, result, to_ == Type::f64 ? 64 : 32, bits, Type::b64);
  }

  // From one packed source, or from two floats of which the first goes in the upper half.
  void to_pair() {
    const bool from_two = from_ == Type::f32;
    const RowIndex low = decoder_.temporary();
    const RowIndex high = decoder_.temporary();
    float_to_float(low, floating_source(from_two ? 2 : 1, 0));
    float_to_float(high, floating_source(1, from_two ? 0 : 1));
    if (is_byte_pair(to_)) return assign<pack_bytes>(decoder_, decoder_.destination(), low, high);
    emit_pack_halves(decoder_, decoder_.destination(), low, high);
  }

  Decoder& decoder_;
  Type to_;
  Type from_;
  Rounding rounding_;
  std::optional<size_t> integer_rounding_;
  bool flush_;
  bool saturate_;
  bool saturate_to_finite_;
  bool relu_;
};

uint32_t pack_clamped(int32_t high, int32_t low, uint32_t rest, Type type) {
  const int bits = ptx::bits_of(type);
  const auto field = [&](int32_t value) { return clamp_to_type(value, type) & ((1U << bits) - 1); };
  return static_cast<uint32_t>(uint64_t{rest} << 2 * bits | field(high) << bits | field(low));
}

void decode_pack(Decoder& decoder) {
  decoder.take_any({"sat"});
  const Type type = decoder.take_type();
  if (ptx::bits_of(type) > 16) Decoder::unsupported();
  decoder.take_any({"s32"});
  const RowIndex rest = decoder.accept("b32") ? decoder.source(3, Type::b32) : decoder.constant(0);
  decoder.emit(scalar_handler<pack_clamped>(), {decoder.destination(), decoder.source(1, Type::s32),
                                                decoder.source(2, Type::s32), rest, as_row(decoder, type)});
}

void decode_convert(Decoder& decoder) { decoder.accept("pack") ? decode_pack(decoder) : Conversion(decoder).emit(); }

}  // namespace

Rules conversion_rules() { return {{"cvt", decode_convert}}; }

}  // namespace ingot::simulator
