#include "simulator/machine/launch.h"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <mutex>
#include <thread>

#include "simulator/machine/block.h"
#include "simulator/text.h"

namespace ingot::simulator {

std::string to_string(const Dimensions& dimensions) {
  return formatted("{}, {}, {}", dimensions[0], dimensions[1], dimensions[2]);
}

void run_grid(const Launch& launch, const GlobalMemory& memory, unsigned threads, OpcodeCounts* counts) {
  const uint64_t blocks = volume(launch.grid);
  std::atomic<uint64_t> next_block = 0;
  std::mutex counts_mutex;
  if (counts) counts->assign(launch.kernel->opcodes.size(), 0);

  const auto work = [&] {
    // The program's rounding mode and flush-to-zero setting are not the device's.
    std::fenv_t environment;
    std::fegetenv(&environment);
    std::fesetenv(FE_DFL_ENV);

    OpcodeCounts own_counts(launch.kernel->opcodes.size());
    Block block(launch, memory, counts ? own_counts.data() : nullptr);
    for (uint64_t index = next_block++; index < blocks; index = next_block++)
      block.run(coordinates(index, launch.grid));

    std::fesetenv(&environment);
    if (!counts) return;
    const std::scoped_lock lock(counts_mutex);
    std::ranges::transform(*counts, own_counts, counts->begin(), std::plus());
  };

  std::vector<std::jthread> workers;
  while (workers.size() + 1 < std::min<uint64_t>(threads, blocks)) workers.emplace_back(work);
  work();
}

}  // namespace ingot::simulator
