// Loads, stores, asynchronous copies and address conversions.
#include <atomic>
#include <cstring>

#include "simulator/instructions/instructions.h"
#include "simulator/instructions/operands.h"
#include "simulator/machine/addressing.h"
#include "simulator/machine/fault.h"

namespace ingot::simulator {
namespace {

using ptx::Space;
using ptx::Type;

// Rows: the address, then one for each element. Values wider than 32 bits move as several elements.
template <typename Element, int kCount>
void load(Warp& warp, const Operation& operation, Mask mask) {
  constexpr uint32_t kBytes = sizeof(Element) * kCount;
  Pointers pointers;
  locate(warp, {operation.space, kBytes, kBytes, false}, warp.row(operation.rows[0]), operation.immediate, mask,
         pointers);
  alignas(64) Element gathered[kLanes * kCount];
#pragma GCC unroll 32
  for (int lane = 0; lane < kLanes; ++lane) std::memcpy(&gathered[lane * kCount], pointers[lane], kBytes);

  Row values[kCount];
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int index = 0; index < kCount; ++index) values[index][lane] = gathered[lane * kCount + index];
  }
  for (int index = 0; index < kCount; ++index) blend(*warp.row(operation.rows[1 + index]), values[index], mask);
}

template <typename Element, int kCount>
void store(Warp& warp, const Operation& operation, Mask mask) {
  constexpr uint32_t kBytes = sizeof(Element) * kCount;
  Pointers pointers;
  locate(warp, {operation.space, kBytes, kBytes, true}, warp.row(operation.rows[0]), operation.immediate, mask,
         pointers);
  const Row* values[kCount];
  for (int index = 0; index < kCount; ++index) values[index] = warp.row(operation.rows[1 + index]);

  alignas(64) Element gathered[kLanes * kCount];
  for (int lane = 0; lane < kLanes; ++lane) {
    for (int index = 0; index < kCount; ++index) gathered[lane * kCount + index] = (*values[index])[lane];
  }
  for_each_lane(mask, [&](int lane) { std::memcpy(pointers[lane], &gathered[lane * kCount], kBytes); });
}

// One word of the kernel's parameters, at an offset that the decoder has checked.
void load_parameter(Warp& warp, const Operation& operation, Mask mask) {
  uint32_t word = 0;
  std::memcpy(&word, warp.block().parameters().host + operation.immediate, sizeof word);
  Row values;
  values.words.fill(word);
  blend(*warp.row(operation.rows[0]), values, mask);
}

template <typename Element>
Handler transfer_handler(bool writes, size_t count) {
  switch (count) {
    case 1: return writes ? vectorised<store<Element, 1>>() : vectorised<load<Element, 1>>();
    case 2: return writes ? vectorised<store<Element, 2>>() : vectorised<load<Element, 2>>();
    case 4: return writes ? vectorised<store<Element, 4>>() : vectorised<load<Element, 4>>();
    default: Decoder::unsupported();
  }
}

void emit_transfer(Decoder& decoder, bool writes, Type type, Address address, std::vector<RowIndex> rows) {
  const int bits = ptx::bits_of(type);
  const auto handler_for = bits == 8    ? transfer_handler<uint8_t>
                           : bits == 16 ? transfer_handler<uint16_t>
                                        : transfer_handler<uint32_t>;
  const Handler handler = handler_for(writes, rows.size());
  rows.insert(rows.begin(), address.base);
  decoder.emit(handler, rows, address.offset).space = address.space;
}

void fence(Warp&, const Operation&, Mask) { std::atomic_thread_fence(std::memory_order_seq_cst); }

// Hints change no result.
void accept_cache_hints(Decoder& decoder) {
  while (decoder.accept_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt", "nc"}) || decoder.accept_prefix("L1::") ||
         decoder.accept_prefix("L2::")) {
  }
}

// Returns whether the access may communicate with other threads.
bool accept_ordering(Decoder& decoder) {
  decoder.accept("weak");
  decoder.accept_any({"cta", "gpu", "sys"});
  return decoder.accept_any({"volatile", "relaxed"}).has_value();
}

// The offset in the parameter buffer, if the load is of whole words within a parameter that it names.
std::optional<int64_t> parameter_offset(const Decoder& decoder, Type type, size_t words) {
  const auto place = decoder.place_of(decoder.operand(1).elements.front());
  if (!place || place->space != Space::parameter || ptx::bits_of(type) < 32) return std::nullopt;
  const uint64_t offset = decoder.operand(1).value;
  if (!Region{0, place->bytes}.contains(offset, 4 * words)) return std::nullopt;
  return place->address + offset;
}

void decode_load(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.accept_any({"v2", "v4"});
  accept_cache_hints(decoder);
  const bool acquires = decoder.accept("acquire");
  if (accept_ordering(decoder) || acquires) decoder.emit_flow(Flow::poll);

  const Address address = decoder.address(1, decoder.take_space());
  std::vector<RowIndex> rows;
  for (const ptx::Operand& element : decoder.elements(0)) {
    const RowIndex first = decoder.destination(element);
    for (uint32_t word = 0; word < rows_of(type); ++word) rows.push_back(first + word);
  }
  if (const auto offset = parameter_offset(decoder, type, rows.size())) {
    for (size_t word = 0; word < rows.size(); ++word)
      decoder.emit(vectorised<load_parameter>(), {rows[word]}, *offset + 4 * word);
  } else {
    emit_transfer(decoder, false, type, address, rows);
  }
  for (const ptx::Operand& element : decoder.elements(0)) {
    const int bits = decoder.register_bits(element);
    if (bits > ptx::bits_of(type) && (bits == 64 || ptx::is_signed(type))) {
      emit_resize(decoder, decoder.destination(element), bits, decoder.destination(element), type);
    }
  }
  if (acquires) decoder.emit(fence);
}

void decode_store(Decoder& decoder) {
  const Type type = decoder.take_type();
  decoder.accept_any({"v2", "v4"});
  accept_cache_hints(decoder);
  accept_ordering(decoder);
  if (decoder.accept("release")) decoder.emit(fence);

  std::vector<RowIndex> rows;
  for (const ptx::Operand& element : decoder.elements(1)) {
    const RowIndex first = decoder.source(element, type);
    for (uint32_t word = 0; word < rows_of(type); ++word) rows.push_back(first + word);
  }
  emit_transfer(decoder, true, type, decoder.address(0, decoder.take_space()), rows);
}

void decode_fence(Decoder& decoder) {
  decoder.accept_any({"sc", "acq_rel", "acquire", "release"});
  decoder.take_any({"cta", "gl", "gpu", "sys"});
  decoder.emit(fence);
}

void do_nothing(Warp&, const Operation&, Mask) {}

// A prefetch has no effect and cannot fault.
void decode_prefetch(Decoder& decoder) {
  decoder.take_space();
  decoder.accept_any({"L1", "L2"});
  accept_cache_hints(decoder);
  decoder.emit(do_nothing);
}

// A policy is opaque, and only ever used as a hint.
void decode_create_policy(Decoder& decoder) {
  decoder.take_any({"fractional", "range"});
  decoder.take_space();
  accept_cache_hints(decoder);
  emit_resize(decoder, decoder.destination(), 64, decoder.wide_constant(0), decoder.take_type());
}

// Rows: the two addresses, the second one's offset and the bytes to read.
template <uint32_t kBytes>
void copy_async(Warp& warp, const Operation& operation, Mask mask) {
  AsyncCopies::Copy copy;
  copy.lanes = mask;
  copy.bytes = kBytes;
  copy.source_bytes = *warp.row(operation.rows[3]);
  locate(warp, {Space::shared, kBytes, kBytes, true}, warp.row(operation.rows[0]), operation.immediate, mask,
         copy.destinations);

  Mask whole = 0;
  Mask empty = 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    whole |= Mask{copy.source_bytes[lane] == kBytes} << lane;
    empty |= Mask{copy.source_bytes[lane] == 0} << lane;
  }
  const Row* base = warp.row(operation.rows[1]);
  const auto offset = read_lane<int64_t>(warp.row(operation.rows[2]), 0);
  copy.sources = {};
  if ((mask & whole) != 0)
    locate(warp, {Space::global, kBytes, kBytes, false}, base, offset, mask & whole, copy.sources);
  // Only the bytes that are read need exist, and a copy of none has no source at all.
  for_each_lane(mask & ~whole & ~empty, [&](int lane) {
    const uint32_t bytes = copy.source_bytes[lane];
    if (bytes > kBytes) throw Fault(lane, "the source size of cp.async is greater than its copy size");
    copy.sources[lane] =
        locate_lane(warp, {Space::global, bytes, kBytes, false}, read_lane<uint64_t>(base, lane) + offset, lane);
  });
  warp.copies.issue(copy);
}

void commit_copies(Warp& warp, const Operation&, Mask mask) { warp.copies.commit(mask); }
void wait_for_copies(Warp& warp, const Operation& operation, Mask mask) { warp.copies.wait(mask, operation.immediate); }
uint32_t unless_ignored(uint32_t bytes, bool ignored) { return ignored ? 0 : bytes; }

void decode_copy(Decoder& decoder) {
  decoder.take_any({"async"});
  if (const auto action = decoder.accept_any({"commit_group", "wait_group", "wait_all"})) {
    if (action != 1) decoder.emit(commit_copies);
    if (action != 0) decoder.emit(wait_for_copies, {}, action == 1 ? decoder.operand(0).value : 0);
    return;
  }
  decoder.take_any({"ca", "cg"});
  const size_t operands = decoder.operand_count() - size_t{decoder.accept("L2::cache_hint")};
  accept_cache_hints(decoder);
  const Address destination = decoder.address(0, decoder.take_space());
  const Address source = decoder.address(1, decoder.take_space());

  const uint64_t bytes = decoder.operand(2).value;
  RowIndex source_bytes = decoder.source(operands - 1, Type::u32);
  if (decoder.register_bits(decoder.operand(operands - 1)) == 1) {
    source_bytes = compute<unless_ignored>(decoder, decoder.constant(bytes), source_bytes);
  }
  const Handler handler = bytes == 4   ? vectorised<copy_async<4>>()
                          : bytes == 8 ? vectorised<copy_async<8>>()
                                       : vectorised<copy_async<16>>();
  decoder.emit(handler, {destination.base, source.base, decoder.wide_constant(source.offset), source_bytes},
               destination.offset);
}

uint64_t displace(uint64_t address, uint64_t distance) { return address + distance; }

void decode_convert_address(Decoder& decoder) {
  const bool to_space = decoder.accept("to");
  Space space = decoder.take_space();
  if (space == Space::parameter && !decoder.function().declaration->is_kernel) space = Space::local;
  decoder.take_any({"u64"});
  assign<displace>(decoder, decoder.destination(), decoder.source(1, Type::u64),
                   decoder.wide_constant(to_space ? -window_of(space) : window_of(space)));
}

// Rows: the result and the address.
void test_space(Warp& warp, const Operation& operation, Mask mask) {
  for_each_lane(mask, [&](int lane) {
    const auto address = read_lane<uint64_t>(warp.row(operation.rows[1]), lane);
    const Space space = find_region(warp, Space::constant, address, false) ? Space::constant : space_of(address);
    write_lane(warp.row(operation.rows[0]), lane, space == operation.space);
  });
}

void decode_test_space(Decoder& decoder) {
  const Space space = decoder.take_space();
  decoder.emit(test_space, {decoder.destination(), decoder.source(1, Type::u64)}).space = space;
}

}  // namespace

Rules memory_rules() {
  return {
      {"ld", decode_load},
      {"ldu", decode_load},
      {"st", decode_store},
      {"cp", decode_copy},
      {"cvta", decode_convert_address},
      {"isspacep", decode_test_space},
      {"fence", decode_fence},
      {"membar", decode_fence},
      {"prefetch", decode_prefetch},
      {"createpolicy", decode_create_policy},
  };
}

}  // namespace ingot::simulator
