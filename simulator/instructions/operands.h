// Brings operands narrower than a row to the types that operations compute in, and results back.
#pragma once

#include <cstdint>
#include <optional>

#include "simulator/decode/lanewise.h"
#include "simulator/instructions/float_formats.h"

namespace ingot::simulator {

// Calls `visit` with a value of the type in which integers of `type` are computed: 32 or 64 bits, signed or not.
template <typename Visit>
auto with_integer_type(ptx::Type type, const Visit& visit) {
  if (ptx::is_floating(type) || type == ptx::Type::b128) Decoder::unsupported();
  if (ptx::bits_of(type) == 64) return ptx::is_signed(type) ? visit(int64_t{}) : visit(uint64_t{});
  return ptx::is_signed(type) ? visit(int32_t{}) : visit(uint32_t{});
}

// The same, for operations that do not care about signs.
template <typename Visit>
auto with_bits_type(ptx::Type type, const Visit& visit) {
  if (type == ptx::Type::b128) Decoder::unsupported();
  return ptx::bits_of(type) == 64 ? visit(uint64_t{}) : visit(uint32_t{});
}

// Emits `handler` on the statement's operands just as they stand, all of `type`.
void emit_plain(Decoder& decoder, Handler handler, ptx::Type type, size_t sources);
// The same, with 8- and 16-bit sources extended to 32 bits first.
void emit_extended(Decoder& decoder, Handler handler, ptx::Type type, size_t sources);

// Extends or truncates an integer of `type` to a register of `bits` bits.
void emit_resize(Decoder& decoder, RowIndex result, int bits, RowIndex value, ptx::Type type);
// The source as at least 32 bits.
RowIndex extended_source(Decoder& decoder, size_t index, ptx::Type type);

// Element `element` of a floating-point value, as a float or (f64 only) a double. `flush` is .ftz.
RowIndex widen(Decoder& decoder, RowIndex value, ptx::Type type, int element, bool flush);
// Rounds a float to nearest in f16 or bf16.
void emit_narrow(Decoder& decoder, RowIndex result, RowIndex value, ptx::Type type);
void emit_pack_halves(Decoder& decoder, RowIndex result, RowIndex low, RowIndex high);

// What .ftz, .sat and .relu do to a result in `type`, in place.
void emit_flush(Decoder& decoder, RowIndex value, ptx::Type type);
void emit_saturate(Decoder& decoder, RowIndex value, bool is_double);
void emit_relu(Decoder& decoder, RowIndex value);

// .rn, .rz, .rm or .rp.
std::optional<Rounding> accept_rounding(Decoder& decoder);

}  // namespace ingot::simulator
