// The devices that the simulator can be, with their limits.
#pragma once

#include <array>
#include <cstdint>

namespace ingot::simulator {

struct Architecture {
  int number;  // 80 for sm_80
  int multiprocessors;
  int threads_per_multiprocessor;
  int blocks_per_multiprocessor;
  int shared_bytes_per_multiprocessor;
  int shared_bytes_per_block;  // after opting in
  int l2_bytes;

  int reserved_shared_bytes() const { return shared_bytes_per_multiprocessor - shared_bytes_per_block; }
};

constexpr int kThreadsPerBlock = 1024;
constexpr int kRegistersPerBlock = 65536;
constexpr int kDefaultSharedBytes = 48 << 10;
constexpr int kConstantBytes = 64 << 10;
constexpr std::array<uint32_t, 3> kLargestBlock{1024, 1024, 64};
constexpr std::array<uint32_t, 3> kLargestGrid{0x7FFFFFFF, 65535, 65535};

// Oldest first. What varies within an architecture is that of the T4, A100, A10, Orin, L4 and H100 SXM.
constexpr std::array<Architecture, 6> kArchitectures{{
    {75, 40, 1024, 16, 64 << 10, 64 << 10, 4 << 20},
    {80, 108, 2048, 32, 164 << 10, 163 << 10, 40 << 20},
    {86, 72, 1536, 16, 100 << 10, 99 << 10, 6 << 20},
    {87, 16, 1536, 16, 164 << 10, 163 << 10, 4 << 20},
    {89, 58, 1536, 24, 100 << 10, 99 << 10, 48 << 20},
    {90, 132, 2048, 32, 228 << 10, 227 << 10, 50 << 20},
}};

}  // namespace ingot::simulator
