#include "passes/attention_tiles.h"

#include "passes/cost_model.h"

namespace ingot {
namespace {

Expr blocks(const AttentionSkeleton& attention, int warps) {
  return attention.batches * ceil_divide(attention.rows, 16 * warps);
}

// Warps share K and V, so fewer of them only pay while that keeps more multiprocessors busy.
Expr suits_two_warps(const AttentionSkeleton& attention, const Architecture& chip) {
  return less_equal(2 * blocks(attention, 4), chip.multiprocessors);
}

Expr suits_one_warpgroup(const AttentionSkeleton& attention, const Architecture& chip) {
  return less(blocks(attention, 8), chip.multiprocessors);
}

// One warpgroup's softmax hides behind the products of others, so a multiprocessor should hold several.
AttentionTile one_warpgroup(int head) { return {4, 64, head <= 64 ? 3 : head <= 128 ? 2 : 1}; }

AttentionTile portable_tile(const AttentionSkeleton& attention, ElementType operands, const Target& target) {
  // A tile of scores and the output are in registers together.
  const int head = std::max(attention.depth, attention.columns);
  const bool has_room = is_16_bit_float(operands) && head <= 128;
  AttentionTile tile{.keys = has_room && largest_value(attention.keys) > 32 ? 64 : 32,
                     .resident_blocks = head <= 64 ? 3 : 2};
  if (largest_value(attention.rows) <= 32 || typical_value(suits_two_warps(attention, target.newest())) != 0)
    tile.warps = 2;
  const auto fits = [&] { return shared_bytes(attention, tile, operands) <= target.shared_memory_limit(); };
  while (!fits() && tile.keys > 16) tile.keys /= 2;
  if (!fits()) tile.warps = 2;
  return tile;
}

std::optional<AttentionTile> warpgroup_tile(const AttentionSkeleton& attention, const Architecture& chip) {
  // Rows in shared memory are padded to 64 columns, and a warpgroup takes 64 queries.
  const int head = std::max(attention.depth, attention.columns);
  if (head <= 32 || largest_value(attention.rows) <= 32 || largest_value(attention.keys) <= 32 ||
      typical_value(suits_two_warps(attention, chip)) != 0)
    return std::nullopt;
  if (largest_value(attention.rows) <= 64 || typical_value(suits_one_warpgroup(attention, chip)) != 0)
    return one_warpgroup(head);
  if (head <= 64) return AttentionTile{8, 64, 2};
  return AttentionTile{8, head <= 128 && largest_value(attention.keys) > 64 ? 128 : 64, 1};
}

}  // namespace

// Q and two tiles each of K and V, whose place the sums then take; as attention.cuh lays them out.
int shared_bytes(const AttentionSkeleton& attention, const AttentionTile& tile, ElementType operands) {
  const auto padded = [](int columns) { return (columns + 15) / 16 * 16; };
  const auto row_bytes = [&](int columns) { return padded(columns) * bit_width(operands) / 8 + 16; };
  const int rows = 16 * tile.warps;
  return std::max((rows + 2 * tile.keys) * row_bytes(attention.depth) + 2 * tile.keys * row_bytes(attention.columns),
                  rows * (padded(attention.columns) + 8) * 4);
}

void choose_tiles(AttentionSkeleton& attention, ElementType operands, const Target& target, int most_variants) {
  attention.tile = portable_tile(attention, operands, target);
  if (target.hopper() && is_16_bit_float(operands)) attention.hopper = warpgroup_tile(attention, *target.hopper());

  const auto add = [&](const AttentionVariant& variant) {
    if (prove(variant.condition).value_or(true) && std::ssize(attention.variants) + 1 < most_variants)
      attention.variants.push_back(variant);
  };
  if (attention.tile.warps > 2)
    add({suits_two_warps(attention, target.newest()), {2, attention.tile.keys, attention.tile.resident_blocks}});
  if (attention.hopper && attention.hopper->warps > 4)
    add({suits_one_warpgroup(attention, *target.hopper()), one_warpgroup(std::max(attention.depth, attention.columns)),
         /*uses_wgmma=*/true});
}

KeySplit split_keys(const AttentionSkeleton& attention, int most_blocks) {
  constexpr int kMostHeads = 8;  // each takes 16 registers
  const auto share_keys = [&](int heads) {
    const std::optional<Expr> groups = divide_exactly(attention.batches, heads);
    if (!groups) return false;
    const Expr head = Expr::index("head", heads);
    const Substitution grouped =
        substitution_for({Expr::index("batch", attention.batches)}, {Expr::index("group", *groups) * heads + head});
    return !depends_on(substitute(attention.k.offset, grouped), head) &&
           !depends_on(substitute(attention.v.offset, grouped), head);
  };
  KeySplit split{kMostHeads, most_blocks};
  while (split.heads > 1 && !share_keys(split.heads)) --split.heads;
  // As attention_single_row.cuh lays them out.
  split.storage = {split.most_blocks / 2, int64_t{split.most_blocks} * split.heads * (attention.columns + 4)};
  const std::optional<KeyWindow>& window = attention.window;
  split.keeps_to_window = window && (window->follows_data() || window->first.has(Op::kIndex));
  return split;
}

}  // namespace ingot
