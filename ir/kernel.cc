#include "ir/kernel.h"

#include <algorithm>

namespace ingot {
namespace {

std::string splits_suffix(int splits) { return splits > 1 ? fmt::format("/{}", splits) : ""; }

}  // namespace

std::string name_of(const PortableTile& tile) {
  return std::visit(
      Overloaded{[](const GemmTile& t) { return fmt::format("{}x{}{}", t.rows, t.columns, splits_suffix(t.splits)); },
                 [](const SkinnyTile& t) { return fmt::format("skinny-{}x{}", t.rows, t.columns); }},
      tile);
}

std::string name_of(const WarpgroupTile& tile) {
  return fmt::format("wgmma-{}x{}{}{}{}", tile.rows, tile.columns, tile.teams > 1 ? "-teams" : "",
                     tile.cluster > 1 ? "-cluster" : "", splits_suffix(tile.splits));
}

std::string_view Kernel::kind() const {
  return std::visit(
      Overloaded{[](const PointwiseSkeleton&) { return "pointwise"; },
                 [](const RowSkeleton& row) { return row.interleaved ? "column_reduction" : "row_reduction"; },
                 [](const PrefixSkeleton&) { return "prefix"; }, [](const SortSkeleton&) { return "sort"; },
                 [](const ScatterSkeleton&) { return "scatter"; }, [](const GemmSkeleton&) { return "gemm"; },
                 [](const GemvSkeleton&) { return "gemv"; }, [](const AttentionSkeleton&) { return "attention"; }},
      skeleton);
}

bool Kernel::uses_tensor_cores() const {
  if (const auto* gemm = std::get_if<GemmSkeleton>(&skeleton)) return gemm->precision != Precision::kStrict;
  if (const auto* gemv = std::get_if<GemvSkeleton>(&skeleton)) return gemv->on_tensor_cores;
  const auto* attention = std::get_if<AttentionSkeleton>(&skeleton);
  return attention && attention->precision != Precision::kStrict && !(attention->single_row && attention->rows == 1);
}

bool Kernel::uses_wgmma() const {
  if (const auto* gemm = std::get_if<GemmSkeleton>(&skeleton))
    return std::ranges::any_of(gemm->schedules, [](const GemmSchedule& each) { return each.hopper.has_value(); });
  const auto* attention = std::get_if<AttentionSkeleton>(&skeleton);
  return attention && (attention->hopper || std::ranges::any_of(attention->variants, &AttentionVariant::uses_wgmma));
}

std::optional<SplitStorage> Kernel::scratch() const {
  const auto* attention = std::get_if<AttentionSkeleton>(&skeleton);
  if (attention && attention->single_row) return attention->single_row->storage;
  const auto* gemm = std::get_if<GemmSkeleton>(&skeleton);
  return gemm ? gemm->split_storage : std::nullopt;
}

int64_t Kernel::tickets() const { return scratch().value_or(SplitStorage{}).tickets; }

std::set<std::string_view> Kernel::libraries() const {
  std::set<std::string_view> names;
  if (const auto* gemm = std::get_if<GemmSkeleton>(&skeleton)) {
    for (const LibraryCall& call : gemm->library_calls) names.insert(call.library());
  }
  return names;
}

bool Kernel::has_checks() const {
  return std::ranges::any_of(bodies(), [](const Body* body) { return body->has(Op::kCheck); });
}

std::vector<const Body*> Kernel::bodies() const {
  using Bodies = std::vector<const Body*>;
  return std::visit(Overloaded{[](const PointwiseSkeleton& s) { return Bodies{&s.main.body, &s.tail}; },
                               [](const RowSkeleton& s) { return Bodies{&s.body.body}; },
                               [](const PrefixSkeleton& s) { return Bodies{&s.input, &s.epilogue.body}; },
                               [](const SortSkeleton& s) { return Bodies{&s.key, &s.epilogue.body}; },
                               [](const ScatterSkeleton& s) { return Bodies{&s.offset, &s.value}; },
                               [](const GemmSkeleton& s) {
                                 return s.boxed_result ? Bodies{&s.epilogue.body, &s.boxed_result->pair.body}
                                                       : Bodies{&s.epilogue.body};
                               },
                               [](const GemvSkeleton& s) {
                                 Bodies all;
                                 if (s.prologue) all.push_back(&s.prologue->body.body);
                                 for (const GemvSkeleton::Product& product : s.products)
                                   all.insert(all.end(), {&product.weights.body, &product.epilogue.body});
                                 return all;
                               },
                               [](const AttentionSkeleton& s) {
                                 Bodies all{&s.score, &s.epilogue.body};
                                 if (s.window) all.insert(all.end(), {&s.window->first, &s.window->end});
                                 return all;
                               }},
                    skeleton);
}

Shape Kernel::expressions() const {
  Shape all =
      std::visit(Overloaded{[](const PointwiseSkeleton& s) { return Shape{s.count}; },
                            [](const ScatterSkeleton& s) { return Shape{s.count, s.size}; },
                            [](const GemmSkeleton& s) {
                              Shape own = s.a.inside.value_or(Shape{});
                              own.insert(own.end(), {s.batches, s.rows, s.columns, s.depth, s.a.offset, s.b.offset});
                              return own;
                            },
                            [](const GemvSkeleton& s) { return Shape{s.rows, s.depth, s.a.offset}; },
                            [](const AttentionSkeleton& s) {
                              return Shape{s.batches, s.rows, s.keys, s.q.offset, s.k.offset, s.v.offset};
                            },
                            [](const auto& s) { return Shape{s.rows, s.columns}; }},
                 skeleton);
  for (const Body* body : bodies()) {
    for (const Instruction& each : body->instructions) all.insert(all.end(), each.indices.begin(), each.indices.end());
  }
  return all;
}

}  // namespace ingot
