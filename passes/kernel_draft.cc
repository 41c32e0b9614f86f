#include "passes/kernel_draft.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "passes/pack_operands.h"
#include "passes/placement.h"

namespace ingot {
namespace {

bool holds_tf32_values(const Node& weight) {
  const Tensor& data = weight.as<Constant>()->data;
  if (data.recipe()) return weight.origin.label == kTf32WeightLabel;
  for (int64_t offset = 0, count = data.count(); offset < count; ++offset) {
    if ((std::bit_cast<uint32_t>(static_cast<float>(data.at(offset).real())) & 0x1fff) != 0) return false;
  }
  return true;
}

}  // namespace

int KernelDraft::parameter(Value value, bool written) {
  const auto slot = std::ranges::find(built_.arguments, value) - built_.arguments.begin();
  if (slot == std::ssize(built_.arguments)) {
    built_.arguments.push_back(value);
    built_.kernel.parameters.push_back(
        {graph_.type(value).element, written, graph_.defined_by<Constant>(value) != nullptr});
    storage_.stored.insert(value);
  }
  return static_cast<int>(slot);
}

// Loads first get the value as their slot: only those that survive folding become parameters.
Body KernelDraft::body(const std::function<Local(BodyBuilder&, Inliner&)>& compute, bool from_constants) {
  BodyBuilder builder;
  computed_.clear();
  Inliner inliner(graph_, builder, [&](Value value, const Coordinates& at, Local guard) -> std::optional<Local> {
    if (fusion_.inlined[value] || (from_constants && graph_.defined_by<Generate>(value))) {
      covered_.insert(value);
      return std::nullopt;
    }
    if (const auto member = computed_.find(value); member != computed_.end()) return member->second;
    return builder.load(value, graph_.type(value).element, {linearise(at, graph_.shape(value))}, guard);
  });
  Body result = builder.finish(compute(builder, inliner));
  for (const Op op : {Op::kLoad, Op::kStore}) {
    for (Instruction& access : result.instructions) {
      if (access.op == op) access.slot = parameter(access.slot, op == Op::kStore);
    }
  }
  return result;
}

Body KernelDraft::element_of(Value value, const Coordinates& at) {
  return body([&](BodyBuilder&, Inliner& inliner) { return inliner.element(value, at); });
}

Body KernelDraft::members(const Group& group) {
  return body([&](BodyBuilder& b, Inliner& inliner) {
    for (const Value member : group.members) {
      const Coordinates& place = group.places.at(member);
      const Node& node = *graph_.producer(member);
      Local value = kNoLocal;
      if (node.as<Generate>()) {
        value = inliner.expand(member, place);
      } else if (const auto* reduce = node.as<Reduce>()) {
        value = b.reduce(reduce->combiner,
                         inliner.element(node.operands[0], group_for(graph_, member).places.at(node.operands[0])));
      } else {
        value = b.argument(graph_.type(member).element, member - node.results[0]);
      }
      computed_[member] = value;
      covered_.insert(member);
      if (storage_.stored.contains(member)) store(b, inliner, member, place, value);
    }
    return kNoLocal;
  });
}

void KernelDraft::store(BodyBuilder& builder, Inliner& inliner, Value member, const Coordinates& place,
                        Local element) const {
  const auto found = storage_.homes.find(member);
  if (found == storage_.homes.end()) return builder.store(member, linearise(place, graph_.shape(member)), element);
  const auto& [body, operands] = found->second;
  inliner.splice(body, operands,
                 {.variables = substitution_for(coordinates_of(graph_.shape(member)), place), .argument = element});
}

RowOperand KernelDraft::rows_of(const Group& group, int index) {
  const Node& anchor = *graph_.producer(group.members.front());
  const Value operand = anchor.operands[index];
  const Shape& shape = graph_.shape(operand);
  Coordinates at = group.places.at(anchor.results[0]);
  at[at.size() - 2] = Expr::index("row", shape[shape.size() - 2]);
  at.back() = 0;
  const Address address =
      fusion_.inlined[operand] ? address_of(graph_, operand, at) : Address{operand, linearise(at, shape)};
  for (Value view = operand; view != address.base; view = graph_.producer(view)->operands[0]) covered_.insert(view);
  const Node* weight = graph_.defined_by<Constant>(address.base) ? graph_.producer(address.base) : nullptr;
  const bool tf32 = anchor.as<Contract>() && anchor.as<Contract>()->precision == Precision::kTf32;
  return {parameter(address.base, false), address.offset, tf32 && weight && holds_tf32_values(*weight)};
}

BuiltKernel KernelDraft::finish(Problem problem, const Scheduling& scheduling, const Group& group, Expr flops) && {
  problem.kernel.parameters = built_.kernel.parameters;
  if (const auto* gemm = std::get_if<GemmSkeleton>(&problem.kernel.skeleton))
    problem.image = graph_.shape(built_.arguments[gemm->a.parameter]);
  built_.kernel = schedule(problem, scheduling);
  if (const std::optional<SplitStorage> scratch = built_.kernel.scratch())
    built_.scratch = TensorType{problem.sums(), {scratch->sums}};
  built_.kernel.name = name(*graph_.producer(group.members.front()));
  list_nodes();
  built_.launch.flops = largest_value(flops);
  for (const Value argument : built_.arguments) {
    // A gather reads only some rows of its table.
    const int64_t touched = group.kind == Group::Kind::kProduct
                                ? INT64_MAX
                                : byte_size(graph_.type(argument).element, largest_value(group.rows * group.columns));
    built_.launch.bytes += std::min(largest_byte_size(graph_.type(argument)), touched);
  }
  return std::move(built_);
}

// The anchor, then the operators that say most about the kernel.
std::string KernelDraft::name(const Node& anchor) const {
  static const std::set<std::string> kPlain = {"add",  "sub",  "mul",   "div",   "pow",
                                               "sqrt", "cast", "where", "range", "reduce_mean"};
  std::vector<std::string> telling;
  std::vector<std::string> plain;
  for (const Value value : covered_) {
    const std::string& label = graph_.producer(value)->origin.label;
    std::vector<std::string>& words = kPlain.contains(label) ? plain : telling;
    const bool skipped =
        label.empty() || graph_.is_view(value) || (matrix_operand_count(anchor) > 0 && label == anchor.origin.label);
    if (!skipped && std::ranges::find(words, label) == words.end()) words.push_back(label);
  }
  std::vector<std::string> words = telling.empty() ? plain : telling;
  if (matrix_operand_count(anchor) > 0) words.emplace(words.begin(), built_.kernel.kind());
  return words.empty() ? "copy" : fmt::format("{}", fmt::join(words | std::views::take(3), "_"));
}

void KernelDraft::list_nodes() {
  Launch& launch = built_.launch;
  std::set<std::string_view> listed;
  std::vector<std::string> checking;
  for (const Value value : covered_) {
    const Node& node = *graph_.producer(value);
    std::ranges::copy_if(node.origin.nodes, std::back_inserter(launch.nodes),
                         [&](const std::string& name) { return listed.insert(name).second; });
    const Body* own = node.as<Generate>()    ? &node.as<Generate>()->body
                      : node.as<Attention>() ? &node.as<Attention>()->score
                                             : nullptr;
    if (own && own->has(Op::kCheck))
      checking.push_back(node.as<Attention>() ? "the mask or bias of an attention" : describe(node.origin));
  }
  if (built_.kernel.has_checks())
    launch.fault = fmt::format("an index is out of range in {}", fmt::join(checking, " or "));
}

}  // namespace ingot
