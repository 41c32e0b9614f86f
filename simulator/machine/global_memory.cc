#include "simulator/machine/global_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "simulator/text.h"

namespace ingot::simulator {
namespace {

constexpr uint64_t kAlignment = 256;  // all that cudaMalloc promises
constexpr uint64_t kGap = uint64_t{1} << 26;
constexpr uint64_t kHugePage = uint64_t{1} << 21;

uint64_t round_up(uint64_t value, uint64_t multiple) { return (value + multiple - 1) / multiple * multiple; }

std::byte* allocate_host(uint64_t bytes) {
  const uint64_t alignment = bytes >= kHugePage ? kHugePage : kAlignment;
  // The spare byte keeps pinned allocations from touching, which would hide an overrun.
  const uint64_t padded = round_up(bytes + 1, alignment);
  void* host = std::aligned_alloc(alignment, padded);
  if (host && alignment == kHugePage) madvise(host, padded, MADV_HUGEPAGE);
  return static_cast<std::byte*>(host);
}

}  // namespace

GlobalMemory::~GlobalMemory() {
  for (const Allocation& allocation : allocations_) std::free(allocation.host);
}

uint64_t GlobalMemory::capacity() { return static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE); }

std::optional<Allocation> GlobalMemory::allocate(uint64_t bytes, Allocation::Kind kind) {
  std::byte* host = bytes <= capacity() - used_ ? allocate_host(bytes) : nullptr;
  if (!host) return std::nullopt;
  std::memset(host, kPoison, bytes);

  Allocation allocation{{reinterpret_cast<uintptr_t>(host), bytes, host}, kind};
  if (kind != Allocation::Kind::pinned && kind != Allocation::Kind::managed) {
    allocation.address = next_address_;
    next_address_ += round_up(bytes, kAlignment) + kGap;
  }
  allocations_.insert(std::ranges::upper_bound(allocations_, allocation.address, {}, &Allocation::address), allocation);
  used_ += bytes;
  return allocation;
}

void GlobalMemory::release(uint64_t address) {
  const auto allocation = std::ranges::lower_bound(allocations_, address, {}, &Allocation::address);
  used_ -= allocation->bytes;
  std::free(allocation->host);
  allocations_.erase(allocation);
}

const Allocation* GlobalMemory::find(uint64_t address) const {
  const auto after = std::ranges::upper_bound(allocations_, address, {}, &Allocation::address);
  return after != allocations_.begin() && after[-1].contains(address, 1) ? &after[-1] : nullptr;
}

std::string GlobalMemory::describe(uint64_t address) const {
  for (const Allocation& allocation : allocations_) {
    const uint64_t reach = is_device_address(allocation.address) ? kGap / 2 : kAlignment;
    if (address + reach >= allocation.address && address < allocation.address + allocation.bytes + reach) {
      return formatted("offset {} of an allocation of {} bytes", static_cast<int64_t>(address - allocation.address),
                       allocation.bytes);
    }
  }
  if (address < kGap / 64) return "a null pointer";
  if (!is_device_address(address)) return "a host pointer, not device memory";
  return "near no allocation: freed memory or a wild index";
}

}  // namespace ingot::simulator
