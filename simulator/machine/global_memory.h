// The device's allocations, and the host memory that stands behind them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ingot::simulator {

// Fresh memory holds this byte, which makes a NaN in every floating-point type.
constexpr int kPoison = 0xFF;

// A range of device addresses that may be accessed.
struct Region {
  uint64_t address = 0;
  uint64_t bytes = 0;
  std::byte* host = nullptr;

  bool contains(uint64_t start, uint64_t count) const {
    return start - address <= bytes && count <= bytes - (start - address);
  }
  std::byte* translate(uint64_t device_address) const { return host + (device_address - address); }
};

struct Allocation : Region {
  enum class Kind { device, variable, constant, pinned, managed };

  Kind kind = Kind::device;
};

// Device memory gets addresses that are never reused and that the host cannot dereference, with a gap after each
// allocation. Pinned and managed memory has the same address on both sides.
class GlobalMemory {
 public:
  GlobalMemory() = default;
  GlobalMemory(const GlobalMemory&) = delete;
  GlobalMemory& operator=(const GlobalMemory&) = delete;
  ~GlobalMemory();

  static bool is_device_address(uint64_t address) { return address >= kFirstAddress; }
  static uint64_t capacity();
  uint64_t used() const { return used_; }

  std::optional<Allocation> allocate(uint64_t bytes, Allocation::Kind kind);
  void release(uint64_t address);

  // The allocation that holds the byte at `address`, or null.
  const Allocation* find(uint64_t address) const;
  // Says where a stray address lies, for a message.
  std::string describe(uint64_t address) const;

 private:
  static constexpr uint64_t kFirstAddress = uint64_t{1} << 49;

  std::vector<Allocation> allocations_;  // sorted by address
  uint64_t next_address_ = kFirstAddress + (uint64_t{1} << 31);
  uint64_t used_ = 0;
};

}  // namespace ingot::simulator
