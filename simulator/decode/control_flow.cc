#include "simulator/decode/control_flow.h"

#include <algorithm>
#include <span>
#include <utility>

namespace ingot::simulator {
namespace {

using Edges = std::vector<std::vector<int>>;

bool transfers_control(const ptx::Statement& statement) {
  const std::string_view opcode = statement.opcode;
  return opcode == "bra" || opcode == "brx" || opcode == "ret" || opcode == "exit" || opcode == "trap";
}

// Kosaraju's algorithm finds the loops of a region in topological order; each is then ordered in the same way without
// its head, which breaks its cycle.
class Orderer {
 public:
  explicit Orderer(const Edges& successors)
      : successors_(successors), predecessors_(successors.size()), states_(successors.size(), State::open) {
    for (size_t block = 0; block < successors.size(); ++block) {
      for (const int successor : successors[block]) predecessors_[successor].push_back(static_cast<int>(block));
    }
  }

  std::vector<int> order() && {
    // Block 0 may be a loop's head, but then it is that loop's last to finish too, and so still comes first.
    const int entry = 0;
    order_region({&entry, 1});
    return std::move(order_);
  }

 private:
  enum class State { open, reached, placed };

  // Orders the open blocks that can be reached from `entries`.
  void order_region(std::span<const int> entries) {
    std::vector<int> finished;
    for (const int entry : entries) search(entry, successors_, State::open, State::reached, finished);
    std::ranges::reverse(finished);

    std::vector<std::vector<int>> components;
    for (const int head : finished) {
      std::vector<int> component;
      search(head, predecessors_, State::reached, State::placed, component);
      if (!component.empty()) components.push_back(std::move(component));
    }
    for (std::vector<int>& component : components) {
      const int head = component.back();
      order_.push_back(head);
      component.pop_back();
      for (const int block : component) states_[block] = State::open;
      if (!component.empty()) order_region(successors_[head]);
    }
  }

  // Depth first through the blocks in state `from`, appending them in postorder.
  void search(int root, const Edges& edges, State from, State to, std::vector<int>& finished) {
    std::vector<std::pair<int, size_t>> stack;
    const auto enter = [&](int block) {
      if (states_[block] != from) return;
      states_[block] = to;
      stack.emplace_back(block, 0);
    };
    for (enter(root); !stack.empty();) {
      auto& [block, edge] = stack.back();
      if (edge < edges[block].size()) {
        enter(edges[block][edge++]);
      } else {
        finished.push_back(block);
        stack.pop_back();
      }
    }
  }

  const Edges& successors_;
  Edges predecessors_;
  std::vector<State> states_;
  std::vector<int> order_;
};

}  // namespace

std::vector<BasicBlock> order_basic_blocks(const ptx::Body& body) {
  std::vector<BasicBlock> blocks;
  std::vector<int> block_of;
  for (size_t index = 0; index < body.statements.size(); ++index) {
    if (index == 0 || body.statements[index].labelled || transfers_control(body.statements[index - 1])) {
      blocks.push_back({index, index});
    }
    ++blocks.back().end;
    block_of.push_back(static_cast<int>(blocks.size()) - 1);
  }

  Edges successors(blocks.size());
  for (size_t index = 0; index < blocks.size(); ++index) {
    const ptx::Statement& last = body.statements[blocks[index].end - 1];
    ptx::for_each_leaf(last, [&](const ptx::Operand& operand) {
      if (operand.kind == ptx::Operand::Kind::label) successors[index].push_back(block_of[operand.value]);
    });
    // Searched last, the next block tends to stay next.
    blocks[index].falls_through = !transfers_control(last) || last.guard;
    if (blocks[index].falls_through) successors[index].push_back(static_cast<int>(index) + 1);
  }

  std::vector<BasicBlock> ordered;
  for (const int index : Orderer(successors).order()) ordered.push_back(blocks[index]);
  return ordered;
}

}  // namespace ingot::simulator
