// One activation of a function by some lanes of a warp: its registers and local memory.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "simulator/machine/global_memory.h"
#include "simulator/machine/program.h"

namespace ingot::simulator {

struct Frame {
  // `caller` and `call` are null for the kernel itself.
  Frame(const Function& function, std::shared_ptr<Frame> caller, const Operation* call);

  void poison_local_memory();
  Region local_memory(int lane) {
    return {local_address, function.local_bytes, local.data() + size_t{function.local_bytes} * lane};
  }

  const Function& function;
  std::shared_ptr<Frame> caller;
  const Operation* call;
  int depth;
  uint32_t local_address;  // the same in every lane, each with its own memory behind it
  std::vector<Row> rows;
  std::vector<std::byte> local;
};

}  // namespace ingot::simulator
