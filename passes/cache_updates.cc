#include "passes/cache_updates.h"

#include <algorithm>
#include <set>

#include "ir/generate.h"
#include "ir/rewrite.h"

namespace ingot {
namespace {

// Adds the types on the way to `types`.
Value before_casts(const Graph& graph, Value value, std::set<ElementType>& types) {
  types.insert(graph.type(value).element);
  if (!graph.is_cast(value)) return value;
  for (const Instruction& instruction : graph.defined_by<Generate>(value)->body.instructions)
    types.insert(instruction.type);
  return before_casts(graph, graph.producer(value)->operands[0], types);
}

// The type that a cache can be stored in, if it passes through these.
std::optional<ElementType> narrowest_of(std::set<ElementType> types) {
  if (types.size() == 1) return *types.begin();
  types.erase(ElementType::kF32);
  return types.size() == 1 && is_16_bit_float(*types.begin()) ? std::optional(*types.begin()) : std::nullopt;
}

// The part of a Generate that has `shape` and starts at `start` along the axis.
Local element_of_part(GenerateBuilder& b, const Graph& graph, Value value, int axis, Expr start) {
  Coordinates at = b.at;
  at[axis] = at[axis] + start;
  return Inliner(graph, b,
                 [&](Value operand, const Coordinates& place, Local guard) {
                   return std::optional(b.read(operand, place, guard));
                 })
      .expand(value, at);
}

// Whether the node only moves, converts or scales the operand's elements.
bool passes_on(const Node& node, Value operand) {
  if (!node.as<Generate>()) return node.as<Overwrite>() && node.operands[0] == operand;
  const Body& body = node.as<Generate>()->body;
  std::vector<bool> carries;
  for (const Instruction& each : body.instructions) {
    const bool takes = std::ranges::any_of(each.arguments, [&](Local argument) { return carries[argument]; });
    if (takes && each.op != Op::kCast && each.op != Op::kSelect && each.op != Op::kMul && each.op != Op::kDiv)
      return false;
    carries.push_back(takes || (each.op == Op::kLoad && node.operands[each.slot] == operand));
  }
  return true;
}

// The model's 16 bits hold, but for an attention only if both of its products have them. The one gives the scores
// that the other takes.
Precision precision_of(const Graph& graph, const Node& product, const Precisions& precisions) {
  const auto* own = product.as<Contract>();
  const auto may_feed = [&](const Node& first, const Node& second) {
    const Shape& scores = graph.shape(first.results[0]);
    const Shape& weights = graph.shape(second.operands[0]);
    return scores.back() == weights.back() && element_count(scores) == element_count(weights);
  };
  const auto disagrees = [&](const Node& other) {
    return other.as<Contract>() && other.as<Contract>()->precision != own->precision &&
           (may_feed(other, product) || may_feed(product, other));
  };
  const bool holds = own && own->precision != Precision::kStrict && std::ranges::none_of(graph.nodes, disagrees);
  return holds ? own->precision : precisions.of(product);
}

}  // namespace

bool is_only_multiplied(const Graph& graph, StatePair pair, ElementType type, const Precisions& precisions) {
  std::set<Value> reached{graph.inputs[pair.input].value};
  for (const Node& node : graph.nodes) {
    for (int slot = 0; slot < std::ssize(node.operands); ++slot) {
      const Value operand = node.operands[slot];
      if (!reached.contains(operand)) continue;
      const ElementType own = graph.type(operand).element;
      if (passes_on(node, operand)) {
        reached.insert(node.results[0]);
      } else if (slot >= matrix_operand_count(node) ||
                 (own == ElementType::kF32 ? operand_type(precision_of(graph, node, precisions)) : own) != type) {
        return false;
      }
    }
  }
  return std::ranges::all_of(graph.outputs, [&](const Port& output) {
    return &output == &graph.outputs[pair.output] || !reached.contains(output.value);
  });
}

std::optional<Update> find_append(const Graph& graph, StatePair pair) {
  const Value past = graph.inputs[pair.input].value;
  std::set<ElementType> types;
  const Value joined = before_casts(graph, graph.outputs[pair.output].value, types);
  Shape shape = graph.shape(past);
  if (!graph.defined_by<Generate>(joined) || graph.shape(joined).size() != shape.size()) return std::nullopt;
  const auto axis = static_cast<int>(std::ranges::mismatch(shape, graph.shape(joined)).in1 - shape.begin());
  if (axis == std::ssize(shape) || !shape[axis].atom()) return std::nullopt;
  const Expr added = graph.shape(joined)[axis] - shape[axis];
  if (depends_on(added, shape[axis]) || !proven_non_negative(added) ||
      !std::equal(shape.begin() + axis + 1, shape.end(), graph.shape(joined).begin() + axis + 1))
    return std::nullopt;

  const Node& node = *graph.producer(joined);
  BodyBuilder b;
  const Coordinates at = coordinates_of(shape);
  const Body old =
      b.finish(b.splice(node.as<Generate>()->body, {substitution_for(coordinates_of(graph.shape(joined)), at)}));
  if (old.size() != 1 || old[0].op != Op::kLoad || old[0].indices != at ||
      before_casts(graph, node.operands[old[0].slot], types) != past)
    return std::nullopt;
  const std::optional<ElementType> narrowest = narrowest_of(types);
  return narrowest ? std::optional(Update{joined, axis, *narrowest}) : std::nullopt;
}

std::optional<Update> find_overwrite(const Graph& graph, StatePair pair) {
  std::set<ElementType> types;
  const Value joined = before_casts(graph, graph.outputs[pair.output].value, types);
  const auto* overwrite = graph.defined_by<Overwrite>(joined);
  if (!overwrite || before_casts(graph, graph.producer(joined)->operands[0], types) != graph.inputs[pair.input].value)
    return std::nullopt;
  const std::vector<std::vector<int>> users = graph.users();
  for (const Node* user = graph.producer(joined); user; user = graph.producer(user->operands[0])) {
    const Value old = user->operands[0];
    if (users[old].size() > 1 || std::ranges::count(user->operands, old) > 1 ||
        std::ranges::count(graph.outputs, old, &Port::value) > 0)
      return std::nullopt;
  }
  const std::optional<ElementType> narrowest = narrowest_of(types);
  return narrowest ? std::optional(Update{joined, overwrite->shift.axis, *narrowest}) : std::nullopt;
}

void CacheUpdater::append(StatePair pair, const TensorType& stored, const Update& append) {
  const Expr length = graph_.shape(graph_.inputs[pair.input].value)[append.axis];
  Shape shape = graph_.shape(append.joined);
  shape[append.axis] = shape[append.axis] - length;
  GenerateBuilder b(graph_, shape);
  const Local element = element_of_part(b, graph_, append.joined, append.axis, length);
  const Value part = b.emit(b.cast(element, stored.element), graph_.producer(append.joined)->origin);
  Coordinates place = b.at;
  place[append.axis] = place[append.axis] + length;
  read_from(update(pair, stored, {part}, {place}), append.joined);
}

void CacheUpdater::overwrite(StatePair pair, const TensorType& stored, const Update& overwrite) {
  const Node node = *graph_.producer(overwrite.joined);
  const Value part = add_cast(graph_, node.operands[1], stored.element, node.origin);
  read_from(
      update(pair, stored, {node.operands[2], part}, {coordinates_of(graph_.shape(part))}, node.as<Overwrite>()->shift),
      overwrite.joined);
}

void CacheUpdater::fill(StatePair pair, const TensorType& stored) {
  const Value part = add_cast(graph_, graph_.outputs[pair.output].value, stored.element, {});
  update(pair, stored, {part}, {coordinates_of(graph_.shape(part))});
}

void CacheUpdater::keep(StatePair pair, const TensorType& stored) { update(pair, stored, {}, {}); }

Graph CacheUpdater::finish() && { return replace_values(graph_, replacements_); }

Value CacheUpdater::adopt(size_t input, const TensorType& stored) {
  const Value cache = graph_.add_input({}, stored);
  graph_.inputs.pop_back();
  read_from(cache, std::exchange(graph_.inputs[input].value, cache));
  return cache;
}

Value CacheUpdater::update(StatePair pair, const TensorType& stored, std::vector<Value> operands,
                           std::vector<Coordinates> places, std::optional<Shift> shift) {
  operands.insert(operands.begin(), adopt(pair.input, stored));
  return graph_.outputs[pair.output].value =
             graph_.add(Assemble{std::move(places), true, shift}, std::move(operands), stored, {});
}

// The users of `value` get the start of the cache instead.
void CacheUpdater::read_from(Value cache, Value value) {
  const TensorType type = graph_.type(value);
  const Value start = add_view(graph_, cache, type.shape, [](const Coordinates& at) { return at; }, {});
  replacements_[value] = add_cast(graph_, start, type.element, {});
}

bool updates_cache(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) { return node.as<Assemble>() != nullptr; });
}

}  // namespace ingot
