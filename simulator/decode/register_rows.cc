#include "simulator/decode/register_rows.h"

#include <map>

namespace ingot::simulator {
namespace {

using Kind = ptx::Operand::Kind;

struct Lifetime {
  const BasicBlock* block = nullptr;  // where it is first mentioned
  size_t first = 0;
  size_t last = 0;
  bool confined = false;  // set by its first mention, and mentioned in no other block
  bool assigned = false;
};

// The few opcodes that read their first operand, such as bar, never read a register that nothing has set.
bool always_sets(const ptx::Statement& statement, const ptx::Operand& leaf) {
  if (statement.guard) return false;
  const ptx::Operand& first = statement.operands.front();
  const auto is_leaf = [&](const ptx::Operand& operand) { return &operand == &leaf; };
  return is_leaf(first) || (first.kind == Kind::list && std::ranges::any_of(first.elements, is_leaf));
}

template <typename Visit>
void for_each_register(const ptx::Statement& statement, const Visit& visit) {
  ptx::for_each_leaf(statement, [&](const ptx::Operand& leaf) {
    if (leaf.kind == Kind::virtual_register) visit(leaf);
  });
}

std::vector<Lifetime> find_lifetimes(const ptx::Body& body, std::span<const BasicBlock> blocks) {
  std::vector<Lifetime> lifetimes(body.registers.size());
  for (const BasicBlock& block : blocks) {
    for (size_t index = block.begin; index < block.end; ++index) {
      for_each_register(body.statements[index], [&](const ptx::Operand& leaf) {
        Lifetime& lifetime = lifetimes[leaf.value];
        if (!lifetime.block) {
          lifetime = {.block = &block, .first = index, .confined = always_sets(body.statements[index], leaf)};
        } else if (lifetime.block != &block || lifetime.first == index) {
          lifetime.confined = false;
        }
        lifetime.last = index;
      });
    }
  }
  return lifetimes;
}

}  // namespace

RegisterRows assign_rows(const ptx::Body& body, std::span<const BasicBlock> blocks) {
  std::vector<Lifetime> lifetimes = find_lifetimes(body, blocks);
  RegisterRows rows{.first_row = std::vector<uint32_t>(body.registers.size())};
  std::map<uint32_t, std::vector<uint32_t>> free_by_width;

  const auto acquire = [&](const ptx::Operand& leaf) {
    Lifetime& lifetime = lifetimes[leaf.value];
    if (lifetime.assigned) return;
    lifetime.assigned = true;
    const uint32_t width = rows_of(body.registers[leaf.value]);
    std::vector<uint32_t>& free = free_by_width[width];
    if (lifetime.confined && !free.empty()) {
      rows.first_row[leaf.value] = free.back();
      free.pop_back();
    } else {
      rows.first_row[leaf.value] = rows.count;
      rows.count += width;
    }
  };

  for (const BasicBlock& block : blocks) {
    for (size_t index = block.begin; index < block.end; ++index) {
      // In this order a destination never shares a row with a different source register.
      for_each_register(body.statements[index], acquire);
      for_each_register(body.statements[index], [&](const ptx::Operand& leaf) {
        Lifetime& lifetime = lifetimes[leaf.value];
        if (!lifetime.confined || lifetime.last != index) return;
        lifetime.confined = false;
        free_by_width[rows_of(body.registers[leaf.value])].push_back(rows.first_row[leaf.value]);
      });
    }
  }
  return rows;
}

}  // namespace ingot::simulator
