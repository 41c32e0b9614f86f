#include "ir/program.h"

#include <algorithm>

namespace ingot {

std::string_view Kernel::kind() const {
  return std::visit(
      Overloaded{[](const PointwiseSkeleton&) { return "pointwise"; },
                 [](const RowSkeleton& row) { return row.threads_per_row > 1 ? "row_reduction" : "column_reduction"; },
                 [](const PrefixSkeleton&) { return "prefix"; }, [](const GemmSkeleton&) { return "gemm"; },
                 [](const AttentionSkeleton&) { return "attention"; }},
      skeleton);
}

bool Kernel::uses_tensor_cores() const {
  if (const auto* gemm = std::get_if<GemmSkeleton>(&skeleton)) return gemm->precision != Precision::kStrict;
  const auto* attention = std::get_if<AttentionSkeleton>(&skeleton);
  return attention && attention->precision != Precision::kStrict;
}

int Kernel::threads() const {
  return std::visit(Overloaded{[](const PointwiseSkeleton&) { return 256; },
                               [](const RowSkeleton& s) { return s.threads_per_row * s.rows_per_block; },
                               [](const PrefixSkeleton&) { return 128; },
                               [](const GemmSkeleton& s) { return 32 * s.tile.warp_rows * s.tile.warp_columns; },
                               [](const AttentionSkeleton& s) { return 32 * s.warps; }},
                    skeleton);
}

Expr Kernel::blocks() const {
  return std::visit(
      Overloaded{[&](const PointwiseSkeleton& s) {
                   return ceil_divide(s.count / s.main.width + s.count % s.main.width, threads());
                 },
                 [](const RowSkeleton& s) { return ceil_divide(s.rows, s.rows_per_block); },
                 [&](const PrefixSkeleton& s) { return ceil_divide(s.rows, threads() / 32); },
                 [](const GemmSkeleton& s) {
                   return s.batches * ceil_divide(s.rows, s.tile.rows) * ceil_divide(s.columns, s.tile.columns);
                 },
                 [](const AttentionSkeleton& s) { return s.batches * ceil_divide(s.rows, 16 * s.warps); }},
      skeleton);
}

bool Kernel::has_checks() const {
  return std::ranges::any_of(bodies(), [](const Body* body) { return body->has(Op::kCheck); });
}

std::vector<const Body*> Kernel::bodies() const {
  using Bodies = std::vector<const Body*>;
  return std::visit(Overloaded{[](const PointwiseSkeleton& s) { return Bodies{&s.main.body, &s.tail}; },
                               [](const RowSkeleton& s) { return Bodies{&s.body.body}; },
                               [](const PrefixSkeleton& s) { return Bodies{&s.input, &s.epilogue.body}; },
                               [](const GemmSkeleton& s) { return Bodies{&s.epilogue.body}; },
                               [](const AttentionSkeleton& s) { return Bodies{&s.score, &s.epilogue.body}; }},
                    skeleton);
}

}  // namespace ingot
