#include "src/compiler.h"

#include <fmt/ranges.h>

#include <ranges>

#include "passes/precisions.h"
#include "src/device.h"
#include "src/files.h"
#include "src/progress.h"

namespace ingot {
namespace {

std::string readable_bytes(int64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1000;
  std::string_view prefixes = "kMGTPE";
  while (amount >= 999.95) {
    amount /= 1000;
    prefixes.remove_prefix(1);
  }
  return fmt::format("{:.1f} {}B", amount, prefixes.front());
}

void check_kept_nodes(const Graph& graph, const std::set<std::string>& patterns) {
  constexpr int kMostListed = 100;
  const std::set<std::string> products = patterns.empty() ? patterns : product_names(graph);
  for (const std::string& pattern : patterns) {
    const auto is_named = [&](const std::string& name) { return matches(pattern, name); };
    if (std::ranges::any_of(products, is_named)) continue;
    refuse("--keep_fp32 names {}, which is no product; those are {}{}", quote(pattern),
           fmt::join(products | std::views::take(kMostListed) | std::views::transform(quote), ", "),
           products.size() > kMostListed ? ", ..." : "");
  }
}

}  // namespace

Log make_log(const Options& options) {
  Log log = {.warnings = [](const std::string& message) { fmt::print(stderr, "warning: {}\n", message); }};
  if (options.verbose) log.notes = [](const std::string& message) { fmt::print(stderr, "{}\n", message); };
  return log;
}

std::filesystem::path single_operand(const Options& options, std::string_view what) {
  if (options.operands.empty()) refuse("name {}; see --help", what);
  if (options.operands.size() > 1) refuse("{} is one operand too many; see --help", quote(options.operands[1]));
  return options.operands.front();
}

Imported import_graph(const Model& model, const ImportOptions& import, const Options& options, const Log& log) {
  ImportOptions bounded = import;
  bounded.bounds = options.bounds;
  bounded.believes_names = !options.state.empty();  // only the names tell the size of a state that is still empty
  Imported imported = import_model(model, bounded, log);
  if (!options.state.empty() && waits_for_cache_length(imported.graph)) {
    for (const StatePair pair : find_state_pairs(imported.graph, options.state))
      bounded.states.insert(imported.graph.inputs[pair.input].name);
    imported = import_model(model, bounded);
  }
  if (import.outputs.empty()) check_kept_nodes(imported.graph, options.kept_in_fp32);
  return imported;
}

std::set<std::string> product_names(const Graph& graph) {
  std::set<std::string> products;
  for (const Node& node : graph.nodes) {
    if (matrix_operand_count(node) > 0) products.insert(node.origin.nodes.begin(), node.origin.nodes.end());
    for (const Region& region : node.regions()) products.merge(product_names(*region));
  }
  return products;
}

PipelineOptions pipeline_options(const Target& target, const Options& options) {
  PipelineOptions pipeline = {.target = target,
                              .precision = options.precision,
                              .level = options.level,
                              .kept_in_fp32 = options.kept_in_fp32,
                              .variants = options.variants,
                              .tile = options.tile,
                              .state = options.state,
                              .last_position = options.last_position};
  if (!options.dump_after.empty()) {
    pipeline.after_pass = [&](std::string_view pass, const std::function<std::string()>& text) {
      if (options.dump_after == "all" || options.dump_after == pass) fmt::print("// after {}\n{}\n", pass, text());
    };
  }
  return pipeline;
}

Program compile_graph(Graph graph, const Model& model, const PipelineOptions& pipeline, const Log& log) {
  Progress progress;
  PipelineOptions watched = pipeline;
  watched.after_pass = [&](std::string_view pass, const std::function<std::string()>& text) {
    progress.show(fmt::format("compiling, after {}", pass));
    if (pipeline.after_pass) pipeline.after_pass(pass, text);
  };
  Program program =
      in_context(model.files().front().string(), [&] { return run_pipeline(std::move(graph), watched, log); });
  program.custom_sources = model.custom_sources();
  return program;
}

Compiler::Compiler(const Options& options, const Log& log)
    : options_(options), log_(log), target_(choose_target(options)), winners_(options, target_, log) {}

Program Compiler::compile(Graph graph, const Model& model) const {
  PipelineOptions pipeline = pipeline_options(target_, options_);
  pipeline.advisor = winners_.advisor();
  Program program = compile_graph(std::move(graph), model, pipeline, log_);
  winners_.warn_of_unused(program, log_);
  return program;
}

Digest Compiler::digest(const Model& model) const {
  Digest digest;
  for (const fs::path& file : model.files()) add_file(digest, file);
  for (const std::string& source : model.custom_sources()) digest.add(source);
  for (const std::string& pattern : options_.kept_in_fp32) digest.add(pattern);
  for (const Architecture& architecture : target_.architectures) digest.add(architecture.name);
  digest.add(std::to_string(options_.variants)).add(options_.tile).add(winners_.identity());
  return digest.add(name(options_.precision)).add(std::to_string(options_.level)).add(options_.name);
}

std::string summarise(const Program& program) {
  std::string text =
      fmt::format("precision {}, for {}: {} launch{}, {} of weights, {} of workspace", name(program.precision),
                  fmt::join(program.target.architectures | std::views::transform(&Architecture::name), ","),
                  program.launch_count(), program.launch_count() == 1 ? "" : "es", readable_bytes(program.weight_bytes),
                  readable_bytes(program.arena_bytes));
  int tensors = 0;
  int copied = 0;
  int64_t bytes = 0;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.kind != Buffer::Kind::kOutput || !buffer.state) continue;
    ++tensors;
    copied += !buffer.state->is_in_place;
    bytes += largest_byte_size(buffer.type) * (buffer.state->is_in_place ? 1 : 2);
  }
  if (tensors > 0)
    text += fmt::format(", {} of state ({} of {} tensors in place)", readable_bytes(bytes), tensors - copied, tensors);
  int tuned = 0;
  std::set<std::string> devices;
  for (const Kernel& kernel : program.kernels) {
    tuned += !kernel.tuning.winners.empty();
    for (const Winner& winner : kernel.tuning.winners) devices.insert(winner.device);
  }
  if (tuned > 0)
    text +=
        fmt::format(", {} of {} kernels tuned on the {}", tuned, program.kernels.size(), fmt::join(devices, " and "));
  return text;
}

}  // namespace ingot
