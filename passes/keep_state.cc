#include <algorithm>

#include "ir/printer.h"
#include "ir/rewrite.h"
#include "ir/sizes.h"
#include "passes/cache_updates.h"
#include "passes/graph_passes.h"

namespace ingot {
namespace {

class StateKeeper {
 public:
  StateKeeper(Graph graph, std::vector<StatePair> pairs, const Precisions& precisions, const Log& log)
      : graph_(std::move(graph)), pairs_(std::move(pairs)), precisions_(precisions), log_(log) {}

  Graph run() && {
    for (size_t input = 0; input < graph_.inputs.size(); ++input) {
      if (std::ranges::count(pairs_, input, &StatePair::input) > 0) continue;
      for (const Expr extent : graph_.shape(graph_.inputs[input].value)) add_symbols(extent, given_sizes_);
    }
    for (const StatePair pair : pairs_) in_context(describe(pair), [&] { describe_ports(pair); });
    const Value first = graph_.outputs[pairs_.front().output].value;
    if (const auto* branch = graph_.defined_by<If>(first); branch && mentions_found_size(branch->condition)) {
      take_over_branch(graph_.values[first].node);
    } else {
      update_in_place();
    }
    order_ports();
    return remove_dead_nodes(graph_);
  }

 private:
  Port& past(StatePair pair) { return graph_.inputs[pair.input]; }
  Port& present(StatePair pair) { return graph_.outputs[pair.output]; }
  std::string describe(StatePair pair) {
    return fmt::format("the state {}={}", quote(past(pair).name), quote(present(pair).name));
  }

  void describe_ports(StatePair pair) {
    const TensorType before = graph_.type(past(pair).value);
    const TensorType after = graph_.type(present(pair).value);
    for (const Port* port : {&past(pair), &present(pair)}) {
      if (port->declared || !port->role.is_plain() || !is_computable(before.element) || is_packed(before.element))
        refuse("only a plain tensor of whole bytes can be one; leave it to the caller");
    }
    if (before.element != after.element || before.rank() != after.rank())
      refuse("{} cannot follow {}; name other tensors", to_string(after), to_string(before));
    StateForm form{.model_type = before.element};
    for (int axis = 0; axis < before.rank(); ++axis) {
      const Expr extent = before.shape[axis];
      if (extent.constant() || mentions(extent, given_sizes_)) {
        if (after.shape[axis] != extent && !mentions_found_size(after.shape[axis])) {
          refuse("axis {} changes from {} to {}; give it a dimension of its own, with a range from 0", axis,
                 to_string(extent), to_string(after.shape[axis]));
        }
      } else if (after.shape[axis] == extent || form.growing_axis >= 0) {
        refuse("no other input tells the size of axis {}; give it a fixed one, with --dims or --shapes", axis);
      } else if (extent.bounds().low > 0) {
        refuse("axis {} starts empty, so its range must start at 0; change --dims or --shapes", axis);
      } else {
        form.growing_axis = axis;
      }
    }
    past(pair).state = present(pair).state = form;
  }

  // Readers get new elements back from the buffer, so it may round only what they would. `read` is their type.
  std::optional<ElementType> stored_type(const Graph& graph, StatePair pair, ElementType narrowest,
                                         ElementType read) const {
    const ElementType operands = operand_type(precisions_.usual);
    const ElementType rounded = narrowest == ElementType::kF32 ? operands : narrowest;
    if (is_only_multiplied(graph, pair, rounded, precisions_)) return rounded;
    // Products in tf32 and bf16 round at least as much as a cache of fp16 does.
    if (narrowest == ElementType::kF16 && precisions_.usual != Precision::kStrict &&
        is_only_multiplied(graph, pair, operands, precisions_))
      return operands;
    return read == narrowest ? std::optional(narrowest) : std::nullopt;
  }

  // Returns the type of the buffer.
  TensorType mark_in_place(StatePair pair, const Shape& after, ElementType element) {
    past(pair).declared = {element, graph_.shape(past(pair).value)};
    present(pair).declared = {element, after};
    past(pair).state->is_in_place = present(pair).state->is_in_place = true;
    TensorType stored{element, after};
    if (const int axis = past(pair).state->growing_axis; axis >= 0) stored.shape[axis] = largest_value(after[axis]);
    return stored;
  }

  std::optional<Update> find_update(StatePair pair) {
    std::optional<Update> update = find_append(graph_, pair);
    if (!update) update = find_overwrite(graph_, pair);
    if (!update) return std::nullopt;
    const Shape& after = graph_.shape(update->joined);
    const int growing = past(pair).state->growing_axis;
    const bool fits = growing < 0 ? after == graph_.shape(past(pair).value)
                                  : update->axis == growing && !mentions_found_size(after[growing]);
    return fits ? update : std::nullopt;
  }

  void update_in_place() {
    std::vector<std::tuple<StatePair, TensorType, Update>> updates;
    for (const StatePair pair : pairs_) {
      const std::optional<Update> update = find_update(pair);
      const std::optional<ElementType> element =
          update ? stored_type(graph_, pair, update->narrowest, graph_.type(update->joined).element) : std::nullopt;
      if (!update || !element) {
        log_.note("  {} is written whole in each run: it is no plain concatenation or scatter, or more reads it",
                  describe(pair));
        continue;
      }
      updates.emplace_back(pair, mark_in_place(pair, graph_.shape(update->joined), *element), *update);
      past(pair).state->is_overwritten = present(pair).state->is_overwritten =
          graph_.defined_by<Overwrite>(update->joined) != nullptr;
    }
    CacheUpdater updater(graph_);
    for (const auto& [pair, stored, update] : updates)
      past(pair).state->is_overwritten ? updater.overwrite(pair, stored, update) : updater.append(pair, stored, update);
    graph_ = std::move(updater).finish();
  }

  // The pair among the ports of the If's regions.
  StatePair within(const Node& node, StatePair pair) {
    const auto operand = std::ranges::find(node.operands, past(pair).value);
    const auto result = std::ranges::find(node.results, present(pair).value);
    if (operand == node.operands.end() || result == node.results.end())
      refuse_branch(describe(pair) + " does not pass straight through it");
    return {static_cast<size_t>(operand - node.operands.begin()), static_cast<size_t>(result - node.results.begin())};
  }

  [[noreturn]] static void refuse_branch(std::string_view reason) {
    refuse(
        "the state comes from an If, which must choose between a first step and the later ones as a merged "
        "decoder's does, but {}; compile without --state",
        reason);
  }

  // A merged decoder asks its caller whether there is a cache. The state's length tells that without a wait.
  void take_over_branch(int index) {
    Node& node = graph_.nodes[index];
    If& branch = std::get<If>(node.operation);
    const auto appends_on = [&](int side) {
      return std::ranges::find_if(
          pairs_, [&](StatePair pair) { return find_append(*branch.regions[side], within(node, pair)).has_value(); });
    };
    const int later = appends_on(0) != pairs_.end() ? 0 : 1;
    const auto growing = appends_on(later);
    if (growing == pairs_.end() || past(*growing).state->growing_axis < 0) refuse_branch("neither side appends to it");
    const Expr length = graph_.shape(past(*growing).value)[past(*growing).state->growing_axis];

    remove_flag(branch.condition);
    update_regions(node, later, length);
    branch.condition = later == 0 ? less(0, length) : 1 - less(0, length);
    require_unused(std::exchange(branch.sizes, {}), node);
    for (size_t result = 0; result < node.results.size(); ++result) {
      const auto type_on = [&](int side) {
        return branch.regions[side]->type(branch.regions[side]->outputs[result].value);
      };
      if (type_on(0) != type_on(1)) refuse_branch("its sides give results of different shapes");
      graph_.values[node.results[result]].type = type_on(0);
    }
    for (const int side : {0, 1})
      hoist_requirements(branch.regions[side], side == 0 ? branch.condition : 1 - branch.condition);
  }

  void require_unused(const Shape& sizes, const Node& branch) const {
    Symbols used;
    for (const Node& node : graph_.nodes) {
      if (&node != &branch) add_symbols(graph_, node, used);
    }
    for (const Requirement& requirement : graph_.requirements) add_symbols(requirement.condition, used);
    if (std::ranges::any_of(sizes, [&](Expr size) { return mentions(size, used); }))
      refuse_branch("other nodes use the shapes of its results");
  }

  auto outputs_of(Value value) const { return std::ranges::count(graph_.outputs, value, &Port::value); }

  void update_regions(Node& node, int later, Expr length) {
    std::array<Region, 2>& regions = std::get<If>(node.operation).regions;
    const Graph& opening = *regions[1 - later];
    const std::vector<std::vector<int>> outer_users = graph_.users();
    const std::vector<std::vector<int>> opening_users = opening.users();
    CacheUpdater first(opening);
    CacheUpdater next(*regions[later]);
    for (const StatePair pair : pairs_) {
      const StatePair inner = within(node, pair);
      const std::optional<Update> append = find_append(*regions[later], inner);
      const Shape after = append ? regions[later]->shape(append->joined) : graph_.shape(past(pair).value);
      Shape at_first = after;
      for (Expr& extent : at_first) extent = substitute(extent, substitution_for({length}, {0}));
      const Value kept = regions[later]->outputs[inner.output].value;
      const bool is_kept =
          kept == regions[later]->inputs[inner.input].value || element_count(regions[later]->shape(kept)) == 0;
      const ElementType own = past(pair).state->model_type;
      const std::optional<ElementType> element =
          stored_type(*regions[later], inner, append ? append->narrowest : own,
                      append ? regions[later]->type(append->joined).element : own);
      if (!element || outer_users[past(pair).value].size() + outputs_of(past(pair).value) > 1 ||
          outer_users[present(pair).value].size() + outputs_of(present(pair).value) > 1 ||
          !opening_users[opening.inputs[inner.input].value].empty() ||
          opening.shape(opening.outputs[inner.output].value) != at_first ||
          (append ? append->axis : -1) != past(pair).state->growing_axis || (!append && !is_kept))
        refuse_branch(describe(pair) + " is used in another way");

      const TensorType stored = mark_in_place(pair, after, *element);
      graph_.values[past(pair).value].type = stored;
      first.fill(inner, stored);
      append ? next.append(inner, stored, *append) : next.keep(inner, stored);
    }
    regions[later] = std::make_shared<const Graph>(std::move(next).finish());
    regions[1 - later] = std::make_shared<const Graph>(std::move(first).finish());
  }

  // They can then be checked before anything is written, and in a run that is not captured anew.
  void hoist_requirements(Region& region, Expr is_taken) {
    Graph copy = *region;
    copy.sizes.clear();
    std::erase_if(copy.requirements, [&](const Requirement& requirement) {
      if (mentions_found_size(requirement.condition)) return false;
      graph_.requirements.push_back({either(1 - is_taken, requirement.condition), requirement.message});
      return true;
    });
    region = std::make_shared<const Graph>(std::move(copy));
  }

  void remove_flag(Expr condition) {
    const auto reads_it = [&](const Node& node) {
      return node.as<ReadSizes>() && node.as<ReadSizes>()->sizes == Shape{condition};
    };
    const auto read = std::ranges::find_if(graph_.nodes, reads_it);
    if (read == graph_.nodes.end()) refuse_branch("its condition is not an input");
    const std::vector<std::vector<int>> users = graph_.users();
    Value flag = read->operands[0];
    while (users[flag].size() == 1 && graph_.defined_by<Generate>(flag) && graph_.producer(flag)->operands.size() == 1)
      flag = graph_.producer(flag)->operands[0];
    if (graph_.producer(flag) || users[flag].size() + outputs_of(flag) > 1)
      refuse_branch("its condition is not an input for that alone");
    flag_ = flag;
  }

  void order_ports() {
    std::vector<Port> pasts;
    std::vector<Port> presents;
    for (const StatePair pair : pairs_) {
      pasts.push_back(past(pair));
      presents.push_back(present(pair));
    }
    std::erase_if(graph_.inputs, [&](const Port& port) { return port.state || port.value == flag_; });
    std::erase_if(graph_.outputs, [](const Port& port) { return port.state.has_value(); });
    std::ranges::move(pasts, std::back_inserter(graph_.inputs));
    std::ranges::move(presents, std::back_inserter(graph_.outputs));
  }

  Graph graph_;
  std::vector<StatePair> pairs_;
  const Precisions& precisions_;
  const Log& log_;
  Symbols given_sizes_;        // those of the caller's inputs
  std::optional<Value> flag_;  // the input that a merged decoder no longer needs
};

}  // namespace

Graph keep_state(const Graph& graph, const StateRequest& request, const Precisions& precisions, const Log& log) {
  return StateKeeper(graph, find_state_pairs(graph, request), precisions, log).run();
}

}  // namespace ingot
