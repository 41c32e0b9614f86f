#include "passes/gemv_schedules.h"

#include <algorithm>

#include "passes/cost_model.h"
#include "passes/pack_operands.h"
#include "passes/vector_bodies.h"

namespace ingot {
namespace {

// The weights that a lane decodes at once. On tensor cores only four lanes share a column, so each takes 16 bytes.
int weights_at_once(const GemvSkeleton& gemv, const Body& weights) {
  int narrowest = 32;
  for (const Instruction& each : weights.instructions) {
    if (each.op == Op::kLoad) narrowest = std::min(narrowest, bit_width(each.type));
  }
  if (!gemv.on_tensor_cores) return narrowest < 32 && divide_exactly(gemv.depth, 8) ? 8 : 4;
  const auto is_one_access = [](const VectorBody& wide) {
    return std::ranges::all_of(wide.body.instructions, [&](const Instruction& each) {
      return each.op != Op::kLoad || !depends_on(each.indices[0], wide.lane()) ||
             is_vector(each.indices[0], wide.lane());
    });
  };
  int width = std::clamp<int>(kChunkBits / narrowest, 8, 32);
  while (width > 8 && !(divide_exactly(gemv.depth, width) &&
                        is_one_access(widen(weights, Expr::index("term", gemv.depth), gemv.depth, width))))
    width /= 2;
  return width;
}

}  // namespace

std::span<const int> sums_of_a_warp(const GemvSkeleton& gemv) {
  static constexpr std::array kOnCudaCores{1, 2, 4};
  static constexpr std::array kOnTensorCores{16, 32};
  return gemv.on_tensor_cores ? std::span<const int>(kOnTensorCores) : kOnCudaCores;
}

void schedule_gemv(GemvSkeleton& gemv, const Architecture& chip) {
  constexpr int kThreads = 256;
  if (std::optional<RowSkeleton>& rows = gemv.prologue) {
    rows->body = vectorise(rows->body.body, Expr::index("column", rows->columns), rows->columns, rows->columns);
    rows->rows_per_block = kMostGemvRows;
    rows->threads_per_row = kThreads / kMostGemvRows;
    keep_row_in_registers(*rows);
  }
  // More sums share a warp's reads of the rows, but leave fewer warps to hide latency. On tensor cores, all the warps
  // of a block take the same columns.
  const double shares_wanted = (gemv.on_tensor_cores ? 2.0 : 32.0) * chip.multiprocessors;
  for (GemvSkeleton::Product& product : gemv.products) {
    const Body weights = product.weights.body;
    product.weights = widen(weights, Expr::index("term", gemv.depth), gemv.depth, weights_at_once(gemv, weights));
    product.epilogue = widen(product.epilogue.body, Expr::index("column", product.columns), product.columns, 1);
    for (const int sums : sums_of_a_warp(gemv)) {
      const int columns = std::max(sums / product.ways, 1);
      if (sums == sums_of_a_warp(gemv).front() || typical(product.columns) >= columns * shares_wanted)
        product.columns_each = columns;
    }
  }
}

}  // namespace ingot
