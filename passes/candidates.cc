#include "passes/candidates.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/attention_tiles.h"
#include "passes/gemm_candidates.h"
#include "passes/gemv_schedules.h"
#include "passes/library_candidates.h"
#include "passes/vector_bodies.h"

namespace ingot {
namespace {

using Candidates = std::vector<Candidate>;

template <class Kind>
Candidate replacement(const std::string& name, Kind skeleton) {
  return {.name = name, .apply = [skeleton = std::move(skeleton)](Skeleton& old) { old = skeleton; }};
}

Candidates candidates_of(const PointwiseSkeleton& scheduled, const Field& field) {
  Candidates list;
  for (int width = scheduled.main.width; width > 0 && !scheduled.transposition; width /= 2) {
    auto map = std::get<PointwiseSkeleton>(field.problem.kernel.skeleton);
    vectorise(map, field.problem.column, width);
    if (!map.transposition) list.push_back(replacement(fmt::format("width={}", map.main.width), map));
  }
  return list;
}

Candidates candidates_of(const RowSkeleton& scheduled, const Field& field) {
  Candidates list;
  const auto add = [&](RowSkeleton rows, int threads_per_row, int rows_per_block) {
    rows.threads_per_row = threads_per_row;
    rows.rows_per_block = rows_per_block;
    keep_row_in_registers(rows);
    list.push_back(replacement(
        fmt::format("threads={},rows={},width={}", threads_per_row, rows_per_block, rows.body.width), rows));
  };
  add(scheduled, scheduled.threads_per_row, scheduled.rows_per_block);
  const int64_t columns = largest_value(scheduled.columns);
  if (scheduled.interleaved) {
    // Teams take shared memory for each reduction, so only a kernel that has them already is known to have the room.
    if (scheduled.threads_per_row == 1) {
      for (const int rows : {64, 256}) add(scheduled, 1, rows);
      return list;
    }
    for (const int rows : {32, 16, 8}) {
      for (int threads = 512 / rows; threads * rows >= 128; threads /= 2) {
        if (threads <= columns) add(scheduled, threads, rows);
      }
    }
    return list;
  }
  const Body& scalar = std::get<RowSkeleton>(field.problem.kernel.skeleton).body.body;
  for (int width = scheduled.body.width; width > 0 && 2 * width >= scheduled.body.width; width /= 2) {
    RowSkeleton rows = scheduled;
    rows.body = vectorise(scalar, field.problem.column, rows.columns, rows.columns, width);
    const auto most =
        static_cast<int>(std::clamp<uint64_t>(std::bit_ceil<uint64_t>(columns / rows.body.width), 2, 512));
    for (int threads = most; threads >= std::max(most / 16, 2); threads /= 2) {
      for (const int block : {128, 256}) add(rows, threads, std::max(block / threads, 1));
    }
  }
  return list;
}

Candidates candidates_of(const GemvSkeleton& scheduled, const Field& /*field*/) {
  Candidates list;
  const auto add = [&](const GemvSkeleton& gemv) {
    std::string name = "columns";
    for (const GemvSkeleton::Product& product : gemv.products)
      name += fmt::format("{}{}", name == "columns" ? '=' : '+', product.columns_each);
    list.push_back(replacement(name, gemv));
  };
  add(scheduled);
  for (const int sums : sums_of_a_warp(scheduled)) {
    GemvSkeleton gemv = scheduled;
    for (GemvSkeleton::Product& product : gemv.products) product.columns_each = std::max(sums / product.ways, 1);
    add(gemv);
  }
  return list;
}

Candidates single_row_candidates(const AttentionSkeleton& scheduled, const KeySplit& split, const Architecture& chip) {
  Candidates list;
  for (const int blocks :
       {split.most_blocks, chip.multiprocessors, 2 * chip.multiprocessors, 4 * chip.multiprocessors}) {
    list.push_back({.name = fmt::format("one-row,blocks={}", blocks),
                    .apply = [other = split_keys(scheduled, blocks)](Skeleton& skeleton) {
                      std::get<AttentionSkeleton>(skeleton).single_row = other;
                    }});
  }
  return list;
}

Candidates candidates_of(const AttentionSkeleton& scheduled, const Field& field) {
  if (scheduled.single_row && field.rows.high == 1)
    return single_row_candidates(scheduled, *scheduled.single_row, field.chip);
  Candidates list;
  const auto add = [&](const AttentionTile& tile, bool uses_wgmma) {
    list.push_back({.name = fmt::format("{}warps={},keys={},blocks={}", uses_wgmma ? "wgmma," : "", tile.warps,
                                        tile.keys, tile.resident_blocks),
                    .apply = [tile, uses_wgmma, has_wgmma = field.has_wgmma()](Skeleton& skeleton) {
                      auto& attention = std::get<AttentionSkeleton>(skeleton);
                      if (has_wgmma) attention.hopper = uses_wgmma ? std::optional(tile) : std::nullopt;
                      if (!uses_wgmma) attention.tile = tile;
                    }});
  };
  const bool starts_with_wgmma = field.has_wgmma() && scheduled.hopper;
  add(starts_with_wgmma ? *scheduled.hopper : scheduled.tile, starts_with_wgmma);

  const ElementType operands = field.problem.operands();
  const int head = std::max(scheduled.depth, scheduled.columns);
  const auto is_too_large = [&](int warps, int keys) {
    return 8 * warps >= std::max<int64_t>(field.rows.high, 17) ||
           keys / 2 >= std::max<int64_t>(largest_value(scheduled.keys), 17);
  };
  if (field.has_wgmma() && is_16_bit_float(operands) && head > 32) {
    for (const auto& [warps, keys, blocks] :
         std::to_array<AttentionTile>({{8, 128, 1}, {8, 64, 2}, {8, 64, 1}, {4, 64, 3}, {4, 64, 2}, {4, 128, 2}})) {
      if (!is_too_large(warps, keys) && (keys == 64 || head <= 128)) add({warps, keys, blocks}, true);
    }
  }
  for (const int keys : {64, 32, 128}) {
    for (const auto& [warps, blocks] : {std::pair(4, 3), {4, 2}, {8, 2}, {8, 1}, {2, 3}}) {
      const AttentionTile tile{warps, keys, blocks};
      if (!is_too_large(warps, keys) && (keys == 32 || is_16_bit_float(operands)) &&
          shared_bytes(scheduled, tile, operands) <= field.target.shared_memory_limit())
        add(tile, false);
    }
  }
  return list;
}

Candidates candidates_of(const GemmSkeleton& scheduled, const Field& field) {
  Candidates list = tile_candidates(scheduled, field);
  // They have no model, and few trials are enough to try them.
  const Candidates calls = library_candidates(scheduled, field);
  list.insert(list.begin() + 1, calls.begin(), calls.end());
  return list;
}

Candidates candidates_of(const auto& /*scheduled*/, const Field& /*field*/) { return {}; }

// Halves the widest, by the ratio of its ends, at a power of two.
bool divide_a_band(std::vector<Interval>& bands) {
  const auto ratio = [](const Interval& band) { return band.high / std::max<int64_t>(band.low - 1, 4); };
  const auto widest = std::ranges::max_element(bands, {}, ratio);
  if (ratio(*widest) < 4) return false;
  const auto middle = static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(static_cast<double>(widest->high) / std::sqrt(ratio(*widest)))));
  if (middle < widest->low) return false;
  const Interval lower{std::exchange(widest->low, middle + 1), middle};
  bands.insert(widest, lower);
  return true;
}

bool overrules(const Winner& later, const Winner& earlier) {
  const bool share_a_kernel = later.architecture == earlier.architecture || !later.schedule.starts_with("wgmma");
  return share_a_kernel && library_of(later.schedule).empty() && library_of(earlier.schedule).empty() &&
         later.rows.low <= earlier.rows.low && later.rows.high >= earlier.rows.high;
}

}  // namespace

Expr dispatched_rows(const Skeleton& skeleton) {
  return std::visit(
      Overloaded{[](const GemmSkeleton& s) { return s.rows; }, [](const AttentionSkeleton& s) { return s.rows; },
                 [](const GemvSkeleton& s) { return s.prologue ? max(s.rows, s.prologue->rows) : s.rows; },
                 [](const auto&) { return Expr(1); }},
      skeleton);
}

std::vector<Interval> bands_of(const Skeleton& scheduled, int most) {
  const Expr rows = dispatched_rows(scheduled);
  const Interval all{std::max<int64_t>(rows.bounds().low, 1), largest_value(rows)};
  if (const auto* gemv = std::get_if<GemvSkeleton>(&scheduled)) {
    const int64_t most_rows = std::min<int64_t>(all.high, gemv->most_rows());
    return {{gemv->on_tensor_cores ? std::clamp<int64_t>(kMostGemvRows + 1, all.low, most_rows) : all.low, most_rows}};
  }
  const auto* attention = std::get_if<AttentionSkeleton>(&scheduled);
  if (attention && attention->single_row && all.high > 1) return {{1, 1}, {2, all.high}};
  const auto* gemm = std::get_if<GemmSkeleton>(&scheduled);
  if (!gemm) return {all};
  std::vector<Interval> bands;
  for (const GemmSchedule& schedule : gemm->schedules)
    bands.push_back({bands.empty() ? all.low : bands.back().high + 1, schedule.most_rows});
  while (std::ssize(bands) < most && divide_a_band(bands)) continue;
  return bands;
}

std::vector<Candidate> list_candidates(const Field& field) {
  Candidates list = std::visit([&](const auto& scheduled) { return candidates_of(scheduled, field); }, field.scheduled);
  std::set<std::string> names;
  std::erase_if(list, [&](const Candidate& candidate) { return !names.insert(candidate.name).second; });
  return list;
}

std::vector<Winner> apply_winners(const Problem& problem, const Target& target, std::span<const Winner> winners,
                                  Skeleton& scheduled) {
  if (winners.empty()) return {};
  const Skeleton estimated = scheduled;
  const int64_t most_rows = largest_value(dispatched_rows(estimated));
  std::vector<Winner> applied;
  // Chips without wgmma share their schedules, and the newest has the last word.
  for (const Architecture& chip : target.architectures) {
    for (Winner winner : winners) {
      Interval& rows = winner.rows;
      if (winner.architecture != chip.name || rows.low < 1 || rows.low > rows.high || rows.high > most_rows) continue;
      // It has beaten only the schedule that serves its most rows.
      for (const Interval band : bands_of(estimated, 1)) {
        if (band.low <= rows.high) rows.low = std::max(rows.low, band.low);
      }
      const Candidates list = list_candidates({problem, estimated, target, chip, rows, {library_of(winner.schedule)}});
      const auto found = std::ranges::find(list, winner.schedule, &Candidate::name);
      if (found == list.end()) continue;
      found->apply(scheduled);
      std::erase_if(applied, [&](const Winner& earlier) { return overrules(winner, earlier); });
      applied.push_back(winner);
    }
  }
  return applied;
}

}  // namespace ingot
