#include "passes/state_pairs.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "ir/sizes.h"
#include "passes/named_port.h"

namespace ingot {
namespace {

constexpr int kMostNodesBetween = 8;

// The positions of the inputs from which `value` keeps some elements in their places, and replaces or adds others.
class Updates {
 public:
  Updates(const Graph& graph, Value value) : graph_(graph) { follow(value, false, 0); }

  std::set<size_t> inputs;

 private:
  void follow(Value value, bool is_changed, int depth) {
    const Node* node = graph_.producer(value);
    if (!node && is_changed)
      inputs.insert(std::ranges::find(graph_.inputs, value, &Port::value) - graph_.inputs.begin());
    if (!node || depth > kMostNodesBetween) return;
    if (node->as<Generate>()) follow(*node, node->as<Generate>()->body.result, is_changed, depth);
    if (node->as<Overwrite>()) follow(node->operands[0], true, depth + 1);
    if (!node->as<If>()) return;
    for (const Region& region : node->regions()) {
      for (const size_t input : Updates(*region, region->outputs[value - node->results[0]].value).inputs)
        follow(node->operands[input], true, depth + 1);
    }
  }

  void follow(const Node& node, Local local, bool is_changed, int depth) {
    const Instruction& instruction = node.as<Generate>()->body[local];
    if (instruction.op == Op::kCast) follow(node, instruction.arguments[0], is_changed, depth);
    if (instruction.op == Op::kSelect) {
      for (const int side : {1, 2}) {
        if (brings_news(node, instruction.arguments[3 - side], instruction.arguments[side]))
          follow(node, instruction.arguments[side], true, depth);
      }
    }
    if (instruction.op == Op::kLoad && instruction.indices == coordinates_of(graph_.shape(node.results[0])))
      follow(node.operands[instruction.slot], is_changed, depth + 1);
  }

  // A select that puts a constant, or a function of `kept`, in its place is an activation or a mask.
  bool brings_news(const Node& node, Local other, Local kept) const {
    const Body& body = node.as<Generate>()->body;
    if (body[kept].op != Op::kLoad) return true;
    const Value old = node.operands[body[kept].slot];
    if (graph_.shape(old) != graph_.shape(node.results[0])) return true;
    while (body[other].op == Op::kCast) other = body[other].arguments[0];
    if (body[other].op != Op::kLoad)
      return body[other].op == Op::kSelect && brings_news(node, body[other].arguments[1], kept);
    const Value fresh = node.operands[body[other].slot];
    return fresh != old && !graph_.defined_by<Constant>(fresh);
  }

  const Graph& graph_;
};

size_t common_ending(std::string_view a, std::string_view b) {
  return std::ranges::mismatch(a | std::views::reverse, b | std::views::reverse).in1 - a.rbegin();
}

// The first step of a merged decoder computes its cross-attention's cache, which later ones take and do not give back.
// No data flows from the one to the other, so among the inputs of that type, the name decides.
std::optional<size_t> input_for_constant_cache(const Graph& graph, const Port& output) {
  const Node* node = graph.producer(output.value);
  if (!node || !node->as<If>()) return std::nullopt;
  const size_t result = output.value - node->results[0];
  for (const int first : {0, 1}) {
    const Graph& opening = *node->regions()[first];
    const Graph& later = *node->regions()[1 - first];
    const Value given_later = later.outputs[result].value;
    if (later.producer(given_later) && element_count(later.shape(given_later)) != 0) continue;
    const std::vector<std::vector<int>> users = opening.users();
    std::multimap<size_t, size_t, std::greater<>> by_likeness;
    for (size_t slot = 0; slot < node->operands.size(); ++slot) {
      const auto input = std::ranges::find(graph.inputs, node->operands[slot], &Port::value);
      if (input != graph.inputs.end() && users[opening.inputs[slot].value].empty() &&
          graph.type(input->value) == opening.type(opening.outputs[result].value))
        by_likeness.emplace(common_ending(input->name, output.name), input - graph.inputs.begin());
    }
    if (!by_likeness.empty() && by_likeness.count(by_likeness.begin()->first) == 1) return by_likeness.begin()->second;
  }
  return std::nullopt;
}

}  // namespace

bool waits_for_cache_length(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.as<Overwrite>() && std::ranges::any_of(graph.shape(node.results[0]), mentions_found_size);
  });
}

std::vector<StatePair> find_state_pairs(const Graph& graph, const StateRequest& request) {
  std::vector<StatePair> pairs;
  const auto add = [&](size_t input, size_t output) {
    for (const StatePair& other : pairs) {
      if (other.input != input && other.output != output) continue;
      refuse("the state cannot have both {}={} and {}={}; name each pair once, as in --state PAST=PRESENT,...",
             quote(graph.inputs[other.input].name), quote(graph.outputs[other.output].name),
             quote(graph.inputs[input].name), quote(graph.outputs[output].name));
    }
    pairs.push_back({input, output});
  };
  for (const auto& [input, output] : request.named)
    add(named_port(graph.inputs, "inputs", "--state", input), named_port(graph.outputs, "outputs", "--state", output));
  for (size_t output = 0; request.finds_pairs && output < graph.outputs.size(); ++output) {
    if (std::ranges::count(pairs, output, &StatePair::output) > 0) continue;
    const Port& port = graph.outputs[output];
    for (const size_t input : Updates(graph, port.value).inputs) add(input, output);
    if (const std::optional<size_t> input = input_for_constant_cache(graph, port)) add(*input, output);
  }
  if (pairs.empty())
    refuse("--state auto finds no output that extends or updates an input; name the pairs, as in --state h0=hn,c0=cn");
  std::ranges::sort(pairs, {}, &StatePair::input);
  return pairs;
}

}  // namespace ingot
