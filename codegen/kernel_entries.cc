#include "codegen/kernel_entries.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "codegen/body_emitter.h"
#include "codegen/kernel_files.h"
#include "codegen/library_calls.h"

namespace ingot {
namespace {

std::string braced(const Shape& sizes) {
  return fmt::format("{{{}}}", fmt::join(sizes | std::views::transform(host_expression), ", "));
}

class EntryLister {
 public:
  explicit EntryLister(const Kernel& kernel) : kernel_(kernel) { std::visit(*this, kernel.skeleton); }

  void operator()(const PointwiseSkeleton& s) {
    if (!s.transposition) {
      add("pointwise.cuh", "Pointwise", {s.count}).spare_elements = s.main.width * s.main.width;
      return;
    }
    const Expr items = s.transposition->line_items;
    add("transposing.cuh", "Transposing", {s.count / (items * s.main.width), items});
  }
  void operator()(const RowSkeleton& s) { add("rows.cuh", "Rows", {s.rows}); }
  void operator()(const PrefixSkeleton& s) { add("prefix.cuh", "Prefix", {s.rows}); }
  void operator()(const SortSkeleton& s) { add("sort.cuh", "Sort", {s.rows}); }
  void operator()(const ScatterSkeleton& s) { add("scatter.cuh", "Scatter", {s.count}); }

  void operator()(const AttentionSkeleton& s) {
    const auto add_tile = [&](const AttentionTile& tile, bool uses_wgmma) -> Entry& {
      const std::string_view products = uses_wgmma                    ? "Warpgroup"
                                        : kernel_.uses_tensor_cores() ? "TensorCore"
                                                                      : "CudaCore";
      Entry& entry =
          add(uses_wgmma ? "attention_warpgroups.cuh" : "attention.cuh", "Attention", {s.batches, s.rows},
              fmt::format(", ingot::AttentionTile<{}, {}>, ingot::{}Products", tile.warps, tile.keys, products));
      if (uses_wgmma) mark_for_hopper(entry);
      entry.remark = "warps, and keys at a time";
      entry.resident_blocks = tile.resident_blocks;
      entry.waits_itself = true;
      return entry;
    };
    if (s.single_row) {
      Entry& entry = add(
          "attention_single_row.cuh", "SingleRowAttention", {s.batches, s.rows},
          fmt::format(", {}, {}, {}", s.single_row->heads, s.single_row->most_blocks, s.single_row->keeps_to_window));
      entry.remark = "heads that share their keys, the most blocks that divide them, and whether some are left out";
      entry.resident_blocks = 2;
      if (s.rows == 1) return;
      entry.name += "_one_row";
      entry.condition = host_expression(s.rows) + " == 1";
    }
    for (const AttentionVariant& variant : s.variants) {
      Entry& entry = add_tile(variant.tile, variant.uses_wgmma);
      entry.name += fmt::format("_{}_warps", variant.tile.warps);
      entry.condition = host_expression(variant.condition);
    }
    if (s.hopper) add_tile(*s.hopper, /*uses_wgmma=*/true);
    add_tile(s.tile, /*uses_wgmma=*/false);
  }

  void operator()(const GemmSkeleton& s) {
    for (const LibraryCall& call : s.library_calls) add_library_call(s, call);
    for (const GemmSchedule& schedule : s.schedules) {
      if (schedule.hopper) mark_for_hopper(place(add_gemm(*schedule.hopper), s, schedule));
      std::visit([&](const auto& tile) { place(add_gemm(tile), s, schedule); }, schedule.portable);
    }
  }

  void operator()(const GemvSkeleton& s) {
    std::string parts = ", " + (s.prologue ? prologue_name(kernel_) : "void");
    Shape sizes{s.rows};
    for (const GemvSkeleton::Product& product : s.products) {
      parts += ", " + product_name(kernel_, sizes.size() - 1);
      sizes.push_back(product.columns);
    }
    Entry& entry = s.on_tensor_cores ? add("gemv_tensor_cores.cuh", "TensorCoreGemv", sizes, parts)
                                     : add("gemv.cuh", "CudaCoreGemv", sizes, parts);
    entry.resident_blocks = 2;
    entry.waits_itself = true;
  }

  std::vector<Entry> entries;

 private:
  Entry& add(const char* header, std::string_view name, const Shape& sizes, std::string_view more = "") {
    Entry& entry = entries.emplace_back(kernel_.name + "_kernel", header,
                                        fmt::format("ingot::{}<{}{}>", name, problem_name(kernel_), more));
    entry.sizes = sizes;
    return entry;
  }

  static void mark_for_hopper(Entry& entry) {
    entry.name += "_sm90a";
    entry.uses_wgmma = true;
  }

  void add_library_call(const GemmSkeleton& gemm, const LibraryCall& call) {
    const ElementType stored = call.windows ? kernel_.parameters[gemm.a.parameter].type : ElementType::kF32;
    Entry& entry = add("stored_sums.cuh", "StoredSums", {gemm.batches * gemm.rows * gemm.columns},
                       fmt::format(", {}, {}", cpp_type(stored), kLibraryWorkspaceBytes));
    entry.name += fmt::format("_after_{}_{}", call.library(), entries.size());
    if (call.epilogue) entry.skeleton.clear();
    if (!gemm.rows.constant())
      entry.condition =
          fmt::format("{0} >= {1} && {0} <= {2}", host_expression(gemm.rows), call.rows.low, call.rows.high);
    entry.library_call = emit_library_call(kernel_, call);
  }

  Entry& add_gemm(const GemmTile& t) {
    const bool on_tensor_cores = kernel_.uses_tensor_cores();
    Entry& entry = add(on_tensor_cores ? "gemm_tensor_cores.cuh" : "gemm_cuda_cores.cuh",
                       on_tensor_cores ? "TensorCoreGemm" : "CudaCoreGemm", {},
                       fmt::format(", ingot::GemmTile<{}, {}, {}, {}, {}, {}, {}>", t.rows, t.columns, t.depth_bytes,
                                   t.warp_rows, t.warp_columns, t.stages, t.splits));
    entry.remark = "M, N, bytes of K, warps down and across, stages, and splits of K";
    return entry;
  }

  Entry& add_gemm(const SkinnyTile& t) {
    Entry& entry =
        add("gemm_skinny.cuh", "SkinnyGemm", {}, fmt::format(", ingot::SkinnyTile<{}, {}>", t.rows, t.columns));
    entry.remark = "M and N";
    entry.resident_blocks = 2;
    return entry;
  }

  Entry& add_gemm(const WarpgroupTile& t) {
    Entry& entry = add("gemm_warpgroups.cuh", "WarpgroupGemm", {},
                       fmt::format(", ingot::WarpgroupTile<{}, {}, {}, {}, {}, {}>", t.rows, t.columns, t.stages,
                                   t.teams, t.cluster, t.splits));
    entry.remark = "M, N, stages, teams, blocks that share B, and splits of K";
    entry.resident_blocks = 1;
    entry.takes_maps = true;
    return entry;
  }

  Entry& place(Entry& entry, const GemmSkeleton& gemm, const GemmSchedule& schedule) const {
    entry.waits_itself = true;
    entry.geometry = {braced({gemm.batches, gemm.rows, gemm.columns, gemm.depth})};
    if (entry.takes_maps) {
      const std::optional<BoxedResult>& result = gemm.boxed_result;
      entry.geometry.insert(
          entry.geometry.end(),
          {matrices(gemm.a.parameter, gemm.windows ? OperandStrides{} : gemm.a.strides),
           matrices(gemm.b.parameter, gemm.b.strides), result ? matrices(result->parameter, result->strides) : "{}"});
    }
    if (&schedule != &gemm.schedules.back()) {
      entry.name += fmt::format("_to_{}_rows", schedule.most_rows);
      entry.condition = fmt::format("{} <= {}", host_expression(gemm.rows), schedule.most_rows);
    }
    return entry;
  }

  std::string matrices(int parameter, const std::optional<OperandStrides>& strides) const {
    if (!strides) return "{}";
    return fmt::format("{{{}, {}", parameter_name(kernel_, parameter),
                       braced({strides->start, strides->batch_stride, strides->row_stride}).substr(1));
  }

  const Kernel& kernel_;
};

}  // namespace

std::string problem_name(const Kernel& kernel) {
  std::string name;
  for (char previous = '_'; const char c : kernel.name) {
    if (c != '_') name += previous == '_' ? static_cast<char>(std::toupper(c)) : c;
    previous = c;
  }
  return name + "Problem";
}

std::vector<Entry> entries_of(const Kernel& kernel) { return EntryLister(kernel).entries; }

}  // namespace ingot
