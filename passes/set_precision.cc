#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "ir/generate.h"
#include "ir/rewrite.h"
#include "passes/cost_model.h"
#include "passes/graph_passes.h"

namespace ingot {
namespace {

class Narrower {
 public:
  // The cast goes above any views, where it can join the kernel that computes the tensor: Q, K and V are then stored
  // once, in 16 bits, by their projection.
  Value narrow(Graph& graph, Value value, ElementType type) {
    if (const auto known = narrowed_.find({value, type}); known != narrowed_.end()) return known->second;
    if (const std::optional<Value> original = before_widening(graph, value, type))
      return narrowed_[{value, type}] = *original;
    if (graph.type(value).element == type) return value;
    const bool hoist = (graph.is_view(value) || graph.is_padded_view(value)) && is_worth_hoisting(graph, value);
    return narrowed_[{value, type}] = hoist ? narrow_view(graph, value, type) : add_cast(graph, value, type, {});
  }

  std::set<Value> used_once;  // of the maps that a kernel computes, and their views

 private:
  // For a small part of a tensor, only if the whole is then not stored in f32. Never for a cache, most of which
  // may be unwritten.
  bool is_worth_hoisting(const Graph& graph, Value view) const {
    const Value source = graph.producer(view)->operands[0];
    if (graph.defined_by<Assemble>(source)) return false;
    return used_once.contains(source) || typical_count(graph.shape(source)) <= 4 * typical_count(graph.shape(view));
  }

  Value narrow_view(Graph& graph, Value value, ElementType type) {
    const Node view = *graph.producer(value);
    PaddedElement source = source_of(graph, value, coordinates_of(graph.shape(value)));
    source.base = narrow(graph, source.base, type);
    return add_padded_view(graph, graph.shape(value), [&](const Coordinates&) { return source; }, view.origin);
  }

  // A tensor that was only widened from `type`, and perhaps rounded to it again, is used as it was.
  static std::optional<Value> before_widening(Graph& graph, Value value, ElementType type) {
    std::vector<Value> views;
    std::optional<size_t> views_before_source;
    Value source = value;
    for (Value next = value; graph.is_view(next) || graph.is_cast(next); next = graph.producer(next)->operands[0]) {
      const auto loses_bits = [&](const Instruction& each) {
        return each.type != type && each.type != ElementType::kF32;
      };
      if (std::ranges::any_of(graph.defined_by<Generate>(next)->body.instructions, loses_bits)) break;
      if (graph.is_view(next)) {
        views.push_back(next);
      } else if (graph.type(graph.producer(next)->operands[0]).element == type) {
        source = graph.producer(next)->operands[0];
        views_before_source = views.size();
      }
    }
    if (!views_before_source || type == ElementType::kF32) return std::nullopt;
    for (size_t index = *views_before_source; index-- > 0;) {
      const Node view = *graph.producer(views[index]);
      const auto place = [&](const Coordinates&) { return view.as<Generate>()->body[0].indices; };
      source = add_view(graph, source, graph.shape(views[index]), place, view.origin);
    }
    return source;
  }

  std::map<std::pair<Value, ElementType>, Value> narrowed_;
};

// The hardware's tanh is one instruction, and as good as a 16-bit result.
Body with_fast_tanh(const Body& body) {
  BodyBuilder b;
  const auto faster = [&](Op op, Local left, Local right) {
    return b.apply(op == Op::kTanh && b.type(left) == ElementType::kF32 ? Op::kFastTanh : op, left, right);
  };
  return b.finish(b.splice(body, {.operation = faster}));
}

Value outer_product(Graph& graph, const Node& product, const Shape& shape) {
  GenerateBuilder b(graph, shape);
  const auto factor = [&](int side) {
    Coordinates at = b.at;
    at.end()[-2] = b.at.end()[side - 2];
    at.back() = 0;
    const ElementType own = operand_type(product.as<Contract>()->precision);
    return b.cast(b.cast(b.read(product.operands[side], at), own), ElementType::kF32);
  };
  const Local left = factor(0);
  return b.emit(b.apply(Op::kMul, left, factor(1)), product.origin);
}

}  // namespace

Graph set_precision(const Graph& graph, const Precisions& precisions) {
  Narrower narrower;
  const Graph live = remove_dead_nodes(graph);
  std::vector<std::vector<int>> users = live.users();
  for (const Port& output : live.outputs) users[output.value].push_back(-1);
  auto originals = live.nodes | std::views::filter(std::not_fn(&Node::is_control));
  auto original = originals.begin();
  return rewrite(live, [&](Graph& out, Node node, const std::vector<TensorType>& types) -> std::vector<Value> {
    const Value old = original++->results[0];
    const Precision precision = precisions.of(node);
    if (node.as<Contract>() && types[0].element == ElementType::kF32 && out.shape(node.operands[0]).back() == 1)
      return {outer_product(out, node, types[0].shape)};
    const auto lower = [&](Precision& own, int operand_count) {
      if (types[0].element != ElementType::kF32 || own == Precision::kBytes) return;
      if (own == Precision::kStrict) own = precision;
      for (int index = 0; index < operand_count; ++index) {
        node.operands[index] = narrower.narrow(out, node.operands[index], operand_type(own));
      }
    };
    if (auto* contract = std::get_if<Contract>(&node.operation)) lower(contract->precision, 2);
    if (auto* attention = std::get_if<Attention>(&node.operation)) lower(attention->precision, 3);
    auto* generate = std::get_if<Generate>(&node.operation);
    if (generate && precision > Precision::kTf32 && generate->body.has(Op::kTanh)) {
      generate->body = with_fast_tanh(generate->body);
    }
    std::vector<Value> results = add_copy(out, node, node.operands, types);
    const bool is_computed = generate && (!live.is_view(old) || narrower.used_once.contains(node.operands[0]));
    if (is_computed && users[old].size() == 1) narrower.used_once.insert(results[0]);
    return results;
  });
}

}  // namespace ingot
