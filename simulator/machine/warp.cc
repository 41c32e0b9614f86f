#include "simulator/machine/warp.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <sstream>
#include <tuple>

#include "simulator/failure.h"
#include "simulator/machine/block.h"
#include "simulator/machine/fault.h"
#include "simulator/machine/vectorise.h"
#include "simulator/text.h"

namespace ingot::simulator {
namespace {

constexpr uint32_t kPollsPerTurn = 16;
constexpr int kDeepestCall = 1024;

const auto kTrueLanes = vectorised<true_lanes>();

void copy_arguments(Frame& to, const std::vector<Extent>& places, Frame& from, const std::vector<Extent>& values,
                    Mask lanes) {
  if (!std::ranges::equal(places, values, {}, &Extent::bytes, &Extent::bytes)) {
    throw Fault(first_lane(lanes), "the call does not match the function's signature");
  }
  for_each_lane(lanes, [&](int lane) {
    for (size_t index = 0; index < places.size(); ++index) {
      std::memcpy(to.local_memory(lane).host + places[index].offset,
                  from.local_memory(lane).host + values[index].offset, places[index].bytes);
    }
  });
}

// Calls `visit(value, lanes)` for each distinct value that the lanes of `mask` hold.
template <typename T, typename Visit>
void for_each_value(const Row* rows, Mask mask, const Visit& visit) {
  while (mask != 0) {
    const T value = read_lane<T>(rows, first_lane(mask));
    Mask same = 0;
    for_each_lane(mask, [&](int lane) { same |= read_lane<T>(rows, lane) == value ? lane_bit(lane) : 0; });
    visit(value, same);
    mask &= ~same;
  }
}

std::string describe(const ptx::Module& module, const ptx::Statement& statement) {
  std::string description = formatted("\n  PTX line {}:", statement.line);
  std::istringstream words{std::string(statement.text)};
  for (std::string word; words >> word;) description += " " + word;
  for (const auto& [label, source] : {std::pair("source", statement.source), {"inlined at", statement.inlined_at}}) {
    if (const auto file = module.files.find(source.file); file != module.files.end()) {
      description += formatted("\n  {} {}:{}", label, file->second, source.line);
    }
  }
  return description;
}

}  // namespace

Warp::Warp(Block& block, int index, uint64_t* opcode_counts)
    : block_(block),
      index_(index),
      opcode_counts_(opcode_counts),
      kernel_frame_(std::make_shared<Frame>(*block.launch().kernel->entry, nullptr, nullptr)) {
  const Dimensions& extents = block.launch().block;
  for (int lane = 0; lane < kLanes && index * uint64_t{kLanes} + lane < volume(extents); ++lane) {
    threads_ |= lane_bit(lane);
    const Dimensions thread = coordinates(index * kLanes + lane, extents);
    for (int axis = 0; axis < 3; ++axis) thread_index_[axis][lane] = thread[axis];
  }
}

void Warp::start() {
  live_ = threads_;
  copies.clear();
  kernel_frame_->poison_local_memory();
  park({kernel_frame_, kernel_frame_->function.operations.data(), threads_});
}

bool Warp::run() {
  for (Path& path : paths_) path.stalled = false;
  const auto urgency = [](const Path& path) { return std::tuple(path.stalled, -path.frame->depth, path.next); };
  bool progressed = false;
  while (true) {
    const auto chosen = std::ranges::min_element(paths_, {}, urgency);
    if (chosen == paths_.end() || chosen->stalled) return progressed;
    Path path = std::move(*chosen);
    paths_.erase(chosen);
    progressed |= opcode_counts_ ? run_path<true>(std::move(path)) : run_path<false>(std::move(path));
  }
}

// Returns whether any lane moved.
template <bool kCounting>
bool Warp::run_path(Path path) {
  frame_ = path.frame.get();
  rows_ = frame_->rows.data();
  const Operation* operation = path.next;
  Mask lanes = path.lanes;
  try {
    // The only way not to move is to be held by the wait that held the path before.
    if (operation->flow == Flow::wait) {
      if (!wait(path, *operation, lanes)) return false;
      lanes = path.lanes;
      ++operation;
    }
    while (true) {
      if constexpr (kCounting) ++opcode_counts_[operation->counter];
      Mask taking = lanes;
      if (operation->guard != Operation::kUnguarded) [[unlikely]] {
        const Mask guard = kTrueLanes(rows_[operation->guard]);
        taking &= operation->guard_negated ? ~guard : guard;
      }
      if (taking == 0) [[unlikely]] {
        ++operation;
      } else if (operation->flow == Flow::next) [[likely]] {
        operation->handler(*this, *operation, taking);
        ++operation;
      } else {
        if (!steer(path, *operation, taking)) return true;
        operation = path.next;
        lanes = path.lanes;
      }
    }
  } catch (const Fault& fault) {
    report(*frame_, *operation, fault.lane, fault.what());
  }
}

// Performs control flow for the lanes `taking` it. Returns whether the path runs on; if not, it has been parked.
bool Warp::steer(Path& path, const Operation& operation, Mask taking) {
  path.next = &operation + 1;
  Mask departed = taking;
  switch (operation.flow) {
    case Flow::next: return true;
    case Flow::wait: return wait(path, operation, taking);
    case Flow::join:
      if (paths_.empty()) return true;
      departed = 0;
      break;
    case Flow::poll:
      if (++polls_ % kPollsPerTurn != 0) return true;
      path.stalled = true;
      departed = 0;
      break;
    case Flow::branch: {
      const Operation* target = &frame_->function.operations[operation.immediate];
      if (taking == live_) {
        path.next = target;
        return true;
      }
      park({path.frame, target, taking});
      break;
    }
    case Flow::indexed_branch: branch_indexed(path, operation, taking); break;
    case Flow::call: call(path, operation, taking); break;
    case Flow::leave: leave(path, taking); break;
    case Flow::exit: exit(taking); break;
  }
  path.lanes &= ~departed;
  park(path);
  return false;
}

bool Warp::wait(Path& path, const Operation& operation, Mask taking) {
  const auto earlier = std::ranges::find_if(
      paths_, [&](const Path& other) { return other.next == &operation && other.frame == path.frame; });
  if (earlier != paths_.end()) {
    taking |= earlier->lanes;
    path.lanes |= earlier->lanes;
    paths_.erase(earlier);
  }
  const Mask held = taking & ~operation.condition(*this, operation, taking);
  if (held != 0) park({path.frame, &operation, held, /*stalled=*/true});
  path.lanes &= ~held;
  return path.lanes != 0;
}

void Warp::branch_indexed(const Path& path, const Operation& operation, Mask taking) {
  const std::vector<uint32_t>& targets = frame_->function.jump_tables[operation.immediate];
  for_each_value<uint32_t>(row(operation.rows[0]), taking, [&](uint32_t index, Mask lanes) {
    if (index >= targets.size()) throw Fault(first_lane(lanes), formatted("there is no branch target {}", index));
    park({path.frame, &frame_->function.operations[targets[index]], lanes});
  });
}

void Warp::call(const Path& path, const Operation& operation, Mask taking) {
  if (frame_->depth == kDeepestCall) throw Fault(first_lane(taking), "stack overflow");
  const auto& functions = block_.launch().kernel->functions;
  for_each_value<uint64_t>(row(operation.rows[0]), taking, [&](uint64_t address, Mask lanes) {
    const auto found = functions.find(address);
    if (found == functions.end()) throw Fault(first_lane(lanes), formatted("there is no function at {:#x}", address));
    const Function& callee = found->second;
    auto frame = std::make_shared<Frame>(callee, path.frame, &operation);
    copy_arguments(*frame, callee.signature.parameters, *frame_, frame_->function.calls[operation.immediate].parameters,
                   lanes);
    park({std::move(frame), callee.operations.data(), lanes});
  });
}

void Warp::leave(const Path& path, Mask taking) {
  Frame& callee = *path.frame;
  if (!callee.caller) return exit(taking);
  copy_arguments(*callee.caller, callee.caller->function.calls[callee.call->immediate].results, callee,
                 callee.function.signature.results, taking);
  park({callee.caller, callee.call + 1, taking});
}

void Warp::exit(Mask lanes) {
  live_ &= ~lanes;
  block_.note_exit();
}

void Warp::park(Path path) {
  if (path.lanes == 0) return;
  for (Path& other : paths_) {
    if (other.next == path.next && other.frame == path.frame) {
      other.lanes |= path.lanes;
      other.stalled = path.stalled;
      return;
    }
  }
  paths_.push_back(std::move(path));
}

void Warp::report_deadlock() const {
  const Path& path = paths_.front();
  report(*path.frame, *path.next, first_lane(path.lanes), "deadlock: every remaining thread of the block waits");
}

void Warp::report(const Frame& frame, const Operation& operation, int lane, std::string_view message) const {
  // Never unlocked: of several blocks that fail together, one speaks.
  static std::mutex first_report;
  first_report.lock();

  const Kernel& kernel = *block_.launch().kernel;
  const Dimensions thread = coordinates(index_ * kLanes + lane, block_.launch().block);
  std::string text = formatted("{}\n  in kernel {}\n  block ({}), thread ({})", message, kernel.name,
                               to_string(block_.index()), to_string(thread));
  text += describe(*kernel.module, frame.function.syntax.statements[operation.statement]);
  if (frame.caller) {
    const Frame* outermost = &frame;
    while (outermost->depth > 1) outermost = outermost->caller.get();
    text += "\n  reached from" + describe(*kernel.module, kernel.entry->syntax.statements[outermost->call->statement]);
  }
  terminate_program(Status::fault, text);
}

}  // namespace ingot::simulator
