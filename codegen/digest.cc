#include "codegen/digest.h"

#include <fmt/format.h>

#include <cstdint>
#include <cstring>

namespace ingot {
namespace {

// A bijection of the state for each word, so inputs that differ in one word never collide.
__uint128_t mix(__uint128_t state, uint64_t word) {
  constexpr __uint128_t kOddMultiplier = __uint128_t{0x2360ed051fc65da4} << 64 | 0x4385df649fccf645;
  state = (state ^ word) * kOddMultiplier;
  return state ^ state >> 64;
}

}  // namespace

Digest& Digest::add(std::string_view piece) {
  __uint128_t state = mix(state_, piece.size());
  uint64_t word = 0;
  for (; piece.size() >= sizeof word; piece.remove_prefix(sizeof word)) {
    std::memcpy(&word, piece.data(), sizeof word);
    state = mix(state, word);
  }
  for (const char byte : piece) state = mix(state, static_cast<unsigned char>(byte));
  state_ = state;
  return *this;
}

std::string Digest::hex() const { return fmt::format("{:032x}", mix(mix(state_, 0), 0)); }

}  // namespace ingot
