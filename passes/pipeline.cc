#include "passes/pipeline.h"

#include "ir/printer.h"
#include "ir/rewrite.h"
#include "ir/verifier.h"
#include "passes/attention_tiles.h"
#include "passes/build_program.h"
#include "passes/device_sizes.h"
#include "passes/fork_chains.h"
#include "passes/graph_passes.h"
#include "passes/plan_arena.h"

namespace ingot {

std::span<const std::string_view> pass_names() {
  static constexpr auto kNames = std::to_array<std::string_view>({"import",
                                                                  "flatten_branches",
                                                                  "remove_empty_tensors",
                                                                  "split_long_rows",
                                                                  "fold_constants",
                                                                  "simplify",
                                                                  "cse",
                                                                  "keep_state",
                                                                  "keep_last_position",
                                                                  "expand_overwrites",
                                                                  "recognise_attention",
                                                                  "recognise_norms",
                                                                  "narrow_quantised",
                                                                  "split_reductions",
                                                                  "choose_layouts",
                                                                  "set_precision",
                                                                  "round_residuals",
                                                                  "inline_tables",
                                                                  "project_into_place",
                                                                  "merge_products",
                                                                  "pack_operands",
                                                                  "separate_buffers",
                                                                  "fuse",
                                                                  "fork_chains",
                                                                  "plan_arena"});
  return kNames;
}

Scheduling scheduling_for(const PipelineOptions& options) {
  return {.target = options.target,
          .variants = options.variants,
          .tile = options.tile,
          .is_decoder = !options.state.empty(),
          .has_gemv = options.level >= 2 && options.tile.empty(),
          .advisor = options.advisor};
}

Program run_pipeline(Graph graph, const PipelineOptions& options, const Log& log) {
  const auto finished = [&](std::string_view pass, const auto& ir) {
    in_context(fmt::format("after {}", pass), [&] { verify(ir); });
    if (options.after_pass) options.after_pass(pass, [&] { return to_string(ir); });
  };
  const auto run = [&](std::string_view pass, int least_level, const auto& transform) {
    const size_t before = graph.nodes.size();
    log.note("{}{}", pass, options.level >= least_level ? ":" : ": skipped at this --opt");
    if (options.level >= least_level) {
      graph = transform_everywhere(std::move(graph), transform);
      log.note("  {} nodes in, {} out", before, graph.nodes.size());
    }
    finished(pass, graph);
  };
  finished("import", graph);
  const Precisions precisions{options.precision, options.kept_in_fp32};

  run("flatten_branches", 0, flatten_branches);
  // No later pass, and no kernel, knows of axes that are always empty.
  run("remove_empty_tensors", 0, remove_empty_tensors);
  run("split_long_rows", 0, split_long_rows);
  // Sizes and scalars become literals first, which makes more operands constant; folding then makes more scalars.
  run("fold_constants", 1, [](const Graph& g) { return fold_constants(simplify(g)); });
  run("simplify", 1, simplify);
  run("cse", 1, eliminate_common_subexpressions);
  // These two change the ports, so they do not enter regions. Attention must find its keys in the cache.
  if (!options.state.empty()) graph = keep_state(graph, options.state, precisions, log);
  finished("keep_state", graph);
  if (!options.last_position.empty()) graph = keep_last_position(std::move(graph), options.last_position);
  finished("keep_last_position", graph);
  run("expand_overwrites", 0, expand_overwrites);
  // Attention looks for a softmax's division, which recognise_norms removes.
  run("recognise_attention", 3,
      [&](const Graph& g) { return recognise_attention(g, log, largest_head(options.target)); });
  run("recognise_norms", 1, [&](const Graph& g) { return recognise_norms(g, log); });
  // After recognition too: an attention is worth more than a product of bytes.
  run("narrow_quantised", 2, [&](const Graph& g) {
    const bool has_fp8 =
        options.precision != Precision::kStrict && options.target.architectures.front().capability >= 89;
    return narrow_quantised(g, has_fp8, log);
  });
  run("split_reductions", 2, [&](const Graph& g) { return split_reductions(g, options.target.newest()); });
  // Before set_precision, whose casts then land on the tensors as they are stored.
  run("choose_layouts", 2, choose_layouts);
  // After recognition, so that scores and softmaxes are not rounded; before packing, which depends on operand sizes.
  run("set_precision", 0, [&](const Graph& g) { return set_precision(g, precisions); });
  // At every level, since it rounds: results must not depend on --opt. It needs the casts where set_precision put them.
  run("round_residuals", 0, [&](const Graph& g) { return round_residuals(g, precisions); });
  // After set_precision, which makes a formula of a product of depth 1. Other models lose little by one wait.
  if (!options.state.empty() && options.level >= 2) graph = inline_tables(graph);
  finished("inline_tables", graph);
  // After set_precision, so that both take the casts of Q, K and V along.
  run("project_into_place", 2, project_into_place);
  run("merge_products", 2, [&](const Graph& g) { return merge_products(g, log); });
  const Scheduling scheduling = scheduling_for(options);
  // Last, because simplify would remove the copies that these two add.
  run("pack_operands", 0, [&](const Graph& g) { return pack_operands(g, scheduling, log); });
  graph = separate_buffers(graph);
  finished("separate_buffers", graph);

  log.note("fuse:");
  Program program = build_program(graph, scheduling, options.level, log);
  program.precision = options.precision;
  move_sizes_to_device(program, log);
  log.note("  {} launches of {} kernels", program.launches.size(), program.kernels.size());
  plan_arena(program, false);
  finished("fuse", program);

  log.note("fork_chains{}", options.level >= 3 ? ":" : ": skipped at this --opt");
  if (options.level >= 3) fork_chains(program, log);
  finished("fork_chains", program);

  plan_arena(program, options.level >= 1);
  log.note("plan_arena:\n  {} bytes, for a peak of {} live", program.arena_bytes, program.arena_lower_bound_bytes);
  finished("plan_arena", program);
  return program;
}

}  // namespace ingot
