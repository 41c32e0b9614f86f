#include "passes/device_sizes.h"

#include <algorithm>

#include "ir/sizes.h"

namespace ingot {
namespace {

// What the host must know to launch the kernel. Maps and scatters can be launched for the largest size.
Shape host_sizes(const Kernel& kernel) {
  return std::visit(
      Overloaded{
          [](const PointwiseSkeleton&) { return Shape{}; }, [](const ScatterSkeleton&) { return Shape{}; },
          [](const AttentionSkeleton& s) { return Shape{s.batches, s.rows}; },
          [](const GemmSkeleton& s) { return Shape{s.batches, s.rows, s.columns, s.depth, s.a.offset, s.b.offset}; },
          [](const GemvSkeleton& s) {
            Shape sizes{s.rows};
            for (const GemvSkeleton::Product& product : s.products) sizes.push_back(product.columns);
            return sizes;
          },
          [](const auto& s) { return Shape{s.rows}; }},
      kernel.skeleton);
}

// The graph of a run depends on whether each size is 0, so a branch may too.
void add_deciding_symbols(Expr condition, Symbols& symbols) {
  for (const Atom* symbol : variables(condition)) {
    const Expr positive = Expr::symbol("positive", {1, std::max<int64_t>(symbol->bounds.high, 2)}, 1);
    if (depends_on(substitute(condition, {{symbol, positive}}), positive)) symbols.insert(symbol);
  }
}

Symbols symbols_for_host(const Program& program) {
  Symbols symbols;
  for (const Kernel& kernel : program.kernels) {
    for (const Expr size : host_sizes(kernel)) add_symbols(size, symbols);
  }
  for_each_step(program.steps, [&](const Step& step) {
    if (const auto* branch = std::get_if<Branch>(&step)) add_deciding_symbols(branch->condition, symbols);
    if (const auto* requirement = std::get_if<Requirement>(&step)) add_symbols(requirement->condition, symbols);
    for (const int buffer :
         std::holds_alternative<CustomCall>(step) ? program.buffers_used(step) : std::vector<int>()) {
      for (const Expr extent : program.buffers[buffer].type.shape) add_symbols(extent, symbols);
    }
  });
  return symbols;
}

}  // namespace

void move_sizes_to_device(Program& program, const Log& log) {
  Symbols lengths;
  bool has_cache = false;  // one of a fixed size may still come with a mask that grows
  for (const Buffer& buffer : program.buffers) {
    has_cache |= buffer.state && buffer.state->is_overwritten;
    if (buffer.kind == Buffer::Kind::kInput && buffer.state && buffer.state->growing_axis >= 0)
      add_symbols(buffer.declared.shape[buffer.state->growing_axis], lengths);
  }
  if (lengths.empty() && !has_cache) return;
  const Symbols for_host = symbols_for_host(program);
  bool calls_host = false;
  for_each_step(program.steps, [&](const Step& step) { calls_host |= std::holds_alternative<HostCall>(step); });
  if (calls_host || !program.found_sizes.empty() ||
      std::ranges::any_of(lengths, [&](const Atom* each) { return for_host.contains(each); })) {
    log.warn(
        "the launches depend on the state's length or on data, so a step is not one CUDA graph; --verbose shows any "
        "attention that is not fused");
    return;
  }
  Symbols moved;
  for (Dimension& dimension : program.dimensions) {
    dimension.is_on_device = !for_host.contains(dimension.symbol.atom());
    if (dimension.is_on_device) moved.insert(dimension.symbol.atom());
  }
  for (Kernel& kernel : program.kernels) {
    auto* map = std::get_if<PointwiseSkeleton>(&kernel.skeleton);
    if (map && mentions(map->count, moved)) map->transposition.reset();
    // The host makes the tensor maps, once for a graph.
    auto* gemm = std::get_if<GemmSkeleton>(&kernel.skeleton);
    if (!gemm || !gemm->boxed_result) continue;
    const auto [start, batch_stride, row_stride] = gemm->boxed_result->strides;
    if (mentions(start, moved) || mentions(batch_stride, moved) || mentions(row_stride, moved))
      gemm->boxed_result.reset();
  }
}

}  // namespace ingot
