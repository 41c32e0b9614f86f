#include "passes/build_program.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "ir/placed_writes.h"
#include "ir/sizes.h"
#include "passes/gemv_chains.h"
#include "passes/program_builder.h"

namespace ingot {
namespace {

struct Settings {
  const Scheduling& scheduling;
  int level;
  const Log& log;
};

// The steps of one graph or region.
class StepBuilder {
 public:
  StepBuilder(const Graph& graph, ProgramBuilder& program, const Settings& settings)
      : graph_(graph), program_(program), settings_(settings) {}

  // Gives the ports their buffers, before `run`.
  void bind(Value value, int buffer) { buffers_[value] = buffer; }

  Steps run() && {
    const Fusion fusion = fuse(graph_, settings_.scheduling.target.newest(), settings_.level, settings_.log);
    std::vector<std::optional<BuiltKernel>> kernels = build_kernels(fusion);
    const std::vector<GemvChain> chains = find_gemv_chains(graph_, fusion, kernels, settings_.scheduling);
    auto chain = chains.begin();
    add_requirements(-1);
    for (int group = 0; group <= std::ssize(kernels); ++group) {
      for (auto [entry, end] = fusion.control_nodes.equal_range(group); entry != end; ++entry) {
        add_control(graph_.nodes[entry->second]);
        add_requirements(entry->second);
      }
      if (chain != chains.end() && chain->first == group) {
        add_chain(fusion, *chain, std::span(kernels).subspan(group, chain->last - group + 1));
        group = chain++->last;
      } else if (group < std::ssize(kernels) && kernels[group]) {
        steps_.emplace_back(add_kernel(*std::move(kernels[group])));
      }
    }
    return std::move(steps_);
  }

 private:
  std::vector<std::optional<BuiltKernel>> build_kernels(const Fusion& fusion) {
    for (const Port& output : graph_.outputs) storage_.stored.insert(output.value);
    for (const Node& node : graph_.nodes) {
      if (node.is_control()) storage_.stored.insert(node.operands.begin(), node.operands.end());
      const int overwritten = node.as<Loop>() ? node.as<Loop>()->carried : node.as<Scatter>() ? 1 : 0;
      for (int index = 0; index < overwritten; ++index) successors_[node.operands[index]] = node.results[index];
    }
    std::vector<std::optional<BuiltKernel>> kernels(fusion.groups.size());
    for (auto index = static_cast<int>(fusion.groups.size()) - 1; index >= 0; --index) {
      const Group& group = fusion.groups[index];
      const bool wanted = std::ranges::any_of(group.members, [&](Value member) {
        return storage_.stored.contains(member) && largest_byte_size(graph_.type(member)) > 0;
      });
      if (!wanted) continue;
      if (group.kind == Group::Kind::kAssembly) {
        house_parts(*graph_.producer(group.members.front()));
        continue;
      }
      kernels[index] = in_context(describe(graph_.producer(group.members.front())->origin),
                                  [&] { return build_kernel(graph_, fusion, index, settings_.scheduling, storage_); });
    }
    return kernels;
  }

  void house_parts(const Node& node) {
    const Value whole = node.results[0];
    for (size_t index = 0; const Value part : node.parts()) {
      BodyBuilder b;
      const auto [offset, guard] = destination(b, *node.as<Assemble>(), index++, graph_.shape(whole));
      b.store(whole, offset, b.argument(graph_.type(part).element), guard);
      storage_.stored.insert(part);
      storage_.homes[part] = {b.finish(), node.operands};
    }
    program_.mark_assembled(buffer_of(whole));
  }

  int buffer_of(Value value) {
    if (const auto next = successors_.find(value); next != successors_.end()) return buffer_of(next->second);
    if (const auto known = buffers_.find(value); known != buffers_.end()) return known->second;
    const auto* constant = graph_.defined_by<Constant>(value);
    return buffers_[value] = constant ? program_.add_weight(constant->data, graph_.producer(value)->origin, graph_)
                                      : new_buffer(value);
  }

  int new_buffer(Value value) {
    const std::vector<std::string>& nodes = graph_.producer(value)->origin.nodes;
    return program_.add_buffer({Buffer::Kind::kArena, nodes.empty() ? "" : nodes.back(), graph_.type(value)});
  }

  Enqueue add_kernel(BuiltKernel built) {
    for (const Value argument : built.arguments) built.launch.buffers.push_back(buffer_of(argument));
    if (built.scratch)
      built.launch.buffers.push_back(program_.add_buffer({Buffer::Kind::kArena, "partial_sums", *built.scratch}));
    return program_.add_launch(std::move(built.launch), std::move(built.kernel));
  }

  void add_chain(const Fusion& fusion, const GemvChain& chain, std::span<std::optional<BuiltKernel>> replaced) {
    // Returns the steps for when the condition fails, or null if it cannot.
    const auto add_gemv = [&](Steps& steps, Expr condition, bool on_tensor_cores) -> Steps* {
      if (condition == 0) return &steps;
      BuiltKernel gemv = build_gemv(graph_, fusion, chain, on_tensor_cores, settings_.scheduling, storage_);
      if (condition == 1) {
        steps.emplace_back(add_kernel(std::move(gemv)));
        return nullptr;
      }
      Branch step{condition};
      for (int slot = 0; const Value argument : gemv.arguments) {
        if (gemv.kernel.parameters[slot++].written) step.results.push_back(buffer_of(argument));
      }
      gemv.launch.is_shortcut = true;
      step.sides[0].emplace_back(add_kernel(std::move(gemv)));
      return &std::get<Branch>(steps.emplace_back(std::move(step))).sides[1];
    };
    Steps* rest = add_gemv(steps_, chain.on_cuda_cores, false);
    if (rest && chain.prologue) rest->emplace_back(add_kernel(*std::exchange(replaced.front(), std::nullopt)));
    if (rest) rest = add_gemv(*rest, chain.on_tensor_cores, true);
    for (std::optional<BuiltKernel>& kernel : replaced) {
      if (rest && kernel) rest->emplace_back(add_kernel(*std::move(kernel)));
    }
  }

  void add_requirements(int node) {
    for (auto [entry, end] = requirements_.equal_range(node); entry != end; ++entry) steps_.emplace_back(entry->second);
  }

  void add_control(const Node& node) {
    program_.add_found_sizes(defined_sizes(node));
    if (const auto* read = node.as<ReadSizes>()) steps_.emplace_back(ReadBack{buffer_of(node.operands[0]), *read});
    if (const auto* call = node.as<Call>()) add_call(node, *call);
    if (const auto* custom = node.as<Custom>()) add_custom(node, *custom);
    if (const auto* branch = node.as<If>()) add_branch(node, *branch);
    if (const auto* loop = node.as<Loop>()) add_loop(node, *loop);
  }

  void add_call(const Node& node, const Call& call) {
    HostCall step{.call = call, .result = buffer_of(node.results[0]), .origin = node.origin};
    for (const Value operand : node.operands) step.operands.push_back(buffer_of(operand));
    steps_.emplace_back(std::move(step));
  }

  void add_custom(const Node& node, const Custom& custom) {
    CustomCall step{.custom = custom, .origin = node.origin};
    for (const Value operand : node.operands) step.operands.push_back(buffer_of(operand));
    for (const Value result : node.results) step.results.push_back(buffer_of(result));
    steps_.emplace_back(std::move(step));
  }

  StepBuilder enter(const Node& node, const Graph& region) {
    StepBuilder inner(region, program_, settings_);
    for (int index = 0; const Port& input : region.inputs) inner.bind(input.value, buffer_of(node.operands[index++]));
    return inner;
  }

  static void add_assignment(Steps& steps, const Shape& sizes, const Shape& values) {
    if (!sizes.empty()) steps.emplace_back(Assign{sizes, values});
  }

  void add_branch(const Node& node, const If& branch) {
    Branch step{branch.condition};
    for (const Value result : node.results) step.results.push_back(buffer_of(result));
    for (int side = 0; side < 2; ++side) {
      const Graph& region = *branch.regions[side];
      StepBuilder inner = enter(node, region);
      for (int index = 0; const Port& output : region.outputs) inner.bind(output.value, step.results[index++]);
      step.sides[side] = std::move(inner).run();
      add_assignment(step.sides[side], branch.sizes, region.sizes);
    }
    steps_.emplace_back(std::move(step));
  }

  void add_loop(const Node& node, const Loop& loop) {
    const Graph& body = *loop.body;
    Repeat step{loop.trip, loop.count, loop.going};
    StepBuilder inner = enter(node, body);
    for (int index = 0; index < std::ssize(node.results); ++index) {
      const Value output = body.outputs[index].value;
      const int result = buffer_of(node.results[index]);
      if (index < loop.carried) {
        inner.bind(output, step.swapped.emplace_back(result, new_buffer(node.results[index])).second);
      } else {
        inner.bind(output, step.stacks.emplace_back(result));
        const Shape& shape = body.shape(output);
        BodyBuilder b;
        b.store(output, loop.trip * element_count(shape) + linearise(coordinates_of(shape), shape),
                b.argument(body.type(output).element));
        inner.storage_.homes[output] = {b.finish()};
      }
    }
    step.body = std::move(inner).run();
    add_assignment(step.body, loop.sizes, body.sizes);
    add_assignment(steps_, loop.sizes, loop.first);
    steps_.emplace_back(std::move(step));
    if (loop.going != 1) add_assignment(steps_, {loop.trips}, {loop.trip});
  }

  const Graph& graph_;
  ProgramBuilder& program_;
  const Settings& settings_;
  std::multimap<int, Requirement> requirements_ = requirements_by_node(graph_);
  Storage storage_;
  std::map<Value, int> buffers_;
  std::map<Value, Value> successors_;  // what overwrites a value in place
  Steps steps_;
};

bool mentions_run_number(const Graph& graph) {
  Symbols symbols;
  for (const Node& node : graph.nodes) add_symbols(graph, node, symbols);
  return symbols.contains(run_number().atom());
}

}  // namespace

Program build_program(const Graph& graph, const Scheduling& scheduling, int level, const Log& log) {
  ProgramBuilder builder(graph, scheduling.target);
  if (mentions_run_number(graph)) builder.add_found_sizes({run_number()});
  const Settings settings{scheduling, level, log};
  StepBuilder steps(graph, builder, settings);
  for (const auto& [ports, kind] :
       {std::pair(&graph.inputs, Buffer::Kind::kInput), {&graph.outputs, Buffer::Kind::kOutput}}) {
    for (const Port& port : *ports) {
      const TensorType& type = graph.type(port.value);
      steps.bind(port.value, builder.add_buffer({.kind = kind,
                                                 .name = port.name,
                                                 .type = type,
                                                 .declared = port.declared.value_or(type),
                                                 .role = port.role,
                                                 .state = port.state}));
    }
  }
  Program program = std::move(builder).finish(std::move(steps).run());
  for (int index = 0; const Launch& launch : program.launches) {
    log.note("  launch {}, {}, runs {}", index++, program.kernels[launch.kernel].name,
             fmt::join(launch.nodes | std::views::transform(quote), ", "));
  }
  return program;
}

}  // namespace ingot
