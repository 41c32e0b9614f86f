#include "simulator/instructions/operands.h"

namespace ingot::simulator {
namespace {

using ptx::Type;

template <typename Result, typename Value>
Result resize(Value value) {
  return static_cast<Result>(value);  // NOLINT(bugprone-signed-char-misuse): the sign is to be extended
}

template <typename Result>
Handler resize_handler(Type type) {
  const bool is_signed = ptx::is_signed(type);
  switch (ptx::bits_of(type)) {
    case 8: return is_signed ? vector_handler<resize<Result, int8_t>>() : vector_handler<resize<Result, uint8_t>>();
    case 16: return is_signed ? vector_handler<resize<Result, int16_t>>() : vector_handler<resize<Result, uint16_t>>();
    case 64: return vector_handler<resize<Result, Result>>();
    default: return is_signed ? vector_handler<resize<Result, int32_t>>() : vector_handler<resize<Result, uint32_t>>();
  }
}

float widen_half(uint32_t pair, uint32_t shift) { return half_to_float(pair >> shift); }
float widen_bfloat(uint32_t pair, uint32_t shift) { return bfloat_to_float(pair >> shift); }
uint32_t pack_halves(uint32_t low, uint32_t high) { return (low & 0xFFFF) | high << 16; }

uint32_t flush_halves(uint32_t pair) {
  const uint32_t low = (pair & 0x7C00) != 0 ? 0xFFFF : 0x8000;
  const uint32_t high = (pair & 0x7C000000) != 0 ? 0xFFFF0000 : 0x80000000;
  return pair & (low | high);
}

// NaN becomes 0.
template <typename T>
T saturate(T value) {
  return value > 0 ? std::min<T>(value, 1) : 0;
}

float relu(float value) { return value <= 0 ? 0 : value; }

}  // namespace

void emit_plain(Decoder& decoder, Handler handler, Type type, size_t sources) {
  if (decoder.operand_count() != sources + 1) Decoder::unsupported();
  std::vector<RowIndex> rows{decoder.destination()};
  for (size_t index = 1; index <= sources; ++index) rows.push_back(decoder.source(index, type));
  decoder.emit(handler, rows);
}

void emit_extended(Decoder& decoder, Handler handler, Type type, size_t sources) {
  if (decoder.operand_count() != sources + 1) Decoder::unsupported();
  std::vector<RowIndex> rows{decoder.destination()};
  for (size_t index = 1; index <= sources; ++index) rows.push_back(extended_source(decoder, index, type));
  decoder.emit(handler, rows);
}

void emit_resize(Decoder& decoder, RowIndex result, int bits, RowIndex value, Type type) {
  decoder.emit(bits == 64 ? resize_handler<uint64_t>(type) : resize_handler<uint32_t>(type), {result, value});
}

RowIndex extended_source(Decoder& decoder, size_t index, Type type) {
  const RowIndex value = decoder.source(index, type);
  return ptx::bits_of(type) >= 32 ? value : compute(decoder, resize_handler<uint32_t>(type), value);
}

RowIndex widen(Decoder& decoder, RowIndex value, Type type, int element, bool flush) {
  switch (ptx::element_of(type)) {
    case Type::f64: return value;
    case Type::f32: return flush ? compute<flush_subnormal>(decoder, value) : value;
    case Type::f16:
      if (flush) value = compute<flush_halves>(decoder, value);
      return compute<widen_half>(decoder, value, decoder.constant(16 * element));
    case Type::bf16:
      value = compute<widen_bfloat>(decoder, value, decoder.constant(16 * element));
      return flush ? compute<flush_subnormal>(decoder, value) : value;
    default: Decoder::unsupported();
  }
}

void emit_narrow(Decoder& decoder, RowIndex result, RowIndex value, Type type) {
  const bool is_f16 = ptx::element_of(type) == Type::f16;
  decoder.emit(is_f16 ? vector_handler<float_to_half>() : vector_handler<float_to_bfloat>(), {result, value});
}

void emit_pack_halves(Decoder& decoder, RowIndex result, RowIndex low, RowIndex high) {
  assign<pack_halves>(decoder, result, low, high);
}

void emit_flush(Decoder& decoder, RowIndex value, Type type) {
  if (type == Type::f32) assign<flush_subnormal>(decoder, value, value);
  if (ptx::element_of(type) == Type::f16) assign<flush_halves>(decoder, value, value);
}

void emit_saturate(Decoder& decoder, RowIndex value, bool is_double) {
  decoder.emit(is_double ? scalar_handler<saturate<double>>() : vector_handler<saturate<float>>(), {value, value});
}

void emit_relu(Decoder& decoder, RowIndex value) { assign<relu>(decoder, value, value); }

std::optional<Rounding> accept_rounding(Decoder& decoder) {
  const auto choice = decoder.accept_any({"rn", "rz", "rm", "rp"});
  return choice ? std::optional(static_cast<Rounding>(*choice)) : std::nullopt;
}

}  // namespace ingot::simulator
