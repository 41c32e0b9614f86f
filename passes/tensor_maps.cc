#include "passes/tensor_maps.h"

#include <algorithm>

#include "passes/image_windows.h"
#include "passes/pack_operands.h"
#include "passes/vector_bodies.h"

namespace ingot {
namespace {

constexpr int kStageBits = 128 * 8;
// Of TMA's im2col mode for images. A window's reach bounds its padding, its corners and its taps' offsets.
constexpr int64_t kMostStride = 8;
constexpr int64_t kMostReach = 127;

std::optional<ImageWindows> windows_of(const GemmSkeleton& gemm, const Problem& problem) {
  // A stage takes channels of one tap.
  if (problem.image.empty() || !divide_exactly(problem.image.back(), kStageBits / bit_width(problem.operands())))
    return std::nullopt;
  const std::optional<ImageWindows> windows = find_image_windows(gemm, problem.image, problem.operands());
  for (size_t axis = 0; windows && axis < 2; ++axis) {
    if (windows->strides[axis] > kMostStride || (windows->window[axis] - 1) * windows->dilations[axis] > kMostReach)
      return std::nullopt;
  }
  return windows;
}

// The epilogue then runs where wgmma leaves the sums, and beyond the result's edges too. So it must not check an
// index, nor load a matrix such as a residual, which it would read 8 bytes at a time.
std::optional<BoxedResult> boxed_result_of(const GemmSkeleton& gemm, Expr column) {
  constexpr int kBits = 16;
  Body body = gemm.epilogue.body;
  if (gemm.ways != 1 || body.has(Op::kCheck) ||
      std::ranges::count(body.instructions, Op::kStore, &Instruction::op) != 1)
    return std::nullopt;
  const Instruction store = body.instructions.back();
  if (store.op != Op::kStore || store.guard != kNoLocal || bit_width(store.type) != kBits) return std::nullopt;
  body.instructions.pop_back();
  body.result = store.arguments[0];
  const auto loads_matrix = [&](const Instruction& each) {
    return each.op == Op::kLoad && depends_on(each.indices[0], column) &&
           depends_on(each.indices[0], Expr::index("row", gemm.rows));
  };
  const std::optional<OperandStrides> strides =
      strides_of({.offset = store.indices[0] - column}, gemm.batches, gemm.rows, gemm.columns);
  if (!strides || std::ranges::any_of(body.instructions, loads_matrix)) return std::nullopt;
  for (const Expr size : {gemm.columns, strides->start, strides->batch_stride, strides->row_stride}) {
    if (!divide_exactly(size, kChunkBits / kBits)) return std::nullopt;
  }
  return BoxedResult{store.slot, *strides, widen(body, column, gemm.columns, 2)};
}

}  // namespace

std::optional<OperandStrides> strides_of(const RowOperand& operand, Expr batches, Expr rows, Expr depth) {
  if (operand.inside) return std::nullopt;
  const Linear by_row = split(operand.offset, Expr::index("row", rows).atom());
  const Linear by_batch = split(by_row.rest, Expr::index("batch", batches).atom());
  const OperandStrides strides{by_batch.rest, by_batch.slope, by_row.slope};
  if (strides.start.has_index() || strides.batch_stride.has_index() || strides.row_stride.has_index())
    return std::nullopt;
  const auto is_apart = [&](Expr stride) { return proven(less_equal(depth, stride)); };
  const bool fits = is_apart(strides.row_stride) && (strides.batch_stride == 0 || is_apart(strides.batch_stride));
  return fits ? std::optional(strides) : std::nullopt;
}

void find_tensor_maps(GemmSkeleton& gemm, const Problem& problem) {
  if (!proven(less(0, gemm.depth))) return;  // a tensor map cannot be empty
  gemm.a.strides = strides_of(gemm.a, gemm.batches, gemm.rows, gemm.depth);
  gemm.b.strides = strides_of(gemm.b, gemm.batches, gemm.columns, gemm.depth);
  if (!gemm.b.strides) return;
  if (!gemm.a.strides) gemm.windows = windows_of(gemm, problem);
  gemm.boxed_result = boxed_result_of(gemm, problem.column);
}

}  // namespace ingot
