// A 128-bit hash that is the same on every machine. It tells contents apart, but is no defence against an attacker.
#pragma once

#include <string>
#include <string_view>

namespace ingot {

class Digest {
 public:
  // Pieces are delimited: "ab" then "c" differs from "a" then "bc".
  Digest& add(std::string_view piece);
  std::string hex() const;  // 32 digits

 private:
  __uint128_t state_ = 1;
};

}  // namespace ingot
