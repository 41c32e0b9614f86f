#include "simulator/machine/frame.h"

#include <algorithm>
#include <utility>

namespace ingot::simulator {
namespace {

// Frames start at multiples of this, with at least as much between them to catch overruns.
constexpr uint32_t kFrameSpacing = 4096;

uint32_t address_after(const Frame* frame) {
  if (!frame) return kFrameSpacing;
  return frame->local_address + (frame->function.local_bytes / kFrameSpacing + 2) * kFrameSpacing;
}

Row poisoned_row() {
  Row row;
  row.words.fill(~0U);
  return row;
}

}  // namespace

Frame::Frame(const Function& function, std::shared_ptr<Frame> caller, const Operation* call)
    : function(function),
      caller(std::move(caller)),
      call(call),
      depth(this->caller ? this->caller->depth + 1 : 0),
      local_address(address_after(this->caller.get())),
      rows(function.rows, poisoned_row()),
      local(size_t{function.local_bytes} * kLanes, std::byte{kPoison}) {
  for (const Constant& constant : function.constants) {
    rows[constant.row].words.fill(constant.value + (constant.frame_relative ? local_address : 0));
  }
}

void Frame::poison_local_memory() { std::ranges::fill(local, std::byte{kPoison}); }

}  // namespace ingot::simulator
