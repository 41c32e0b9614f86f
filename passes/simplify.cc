#include <algorithm>
#include <utility>

#include "ir/generate.h"
#include "ir/rewrite.h"
#include "passes/graph_passes.h"

namespace ingot {
namespace {

// The least and the greatest of column - row where a matrix is true, if it is true throughout that band.
std::optional<Interval> band_of(const Tensor& mask) {
  const std::vector<int64_t>& shape = mask.shape();
  if (mask.element() != ElementType::kBool || shape.size() < 2 || shape.back() < 2) return std::nullopt;
  const int64_t columns = shape.back();
  const int64_t count = mask.count();
  if (count != columns * shape[shape.size() - 2] || count <= columns) return std::nullopt;
  const Tensor data = mask.computed();
  const auto diagonal = [&](int64_t offset) { return offset % columns - offset / columns; };
  Interval band{columns, -count};
  for (int64_t offset = 0; offset < count; ++offset) {
    if (data.at(offset).integer != 0)
      band = {std::min(band.low, diagonal(offset)), std::max(band.high, diagonal(offset))};
  }
  for (int64_t offset = 0; offset < count; ++offset) {
    if (data.at(offset).integer == 0 && diagonal(offset) >= band.low && diagonal(offset) <= band.high)
      return std::nullopt;
  }
  return band;
}

Value add_band(Graph& graph, const Shape& shape, Interval band) {
  GenerateBuilder b(graph, shape);
  const Expr diagonal = b.at.back() - b.at[shape.size() - 2];
  return b.emit(b.condition(less_equal(band.low, diagonal) * less_equal(diagonal, band.high)), {});
}

// The first of a vector's integers, if they count up from it, as in a Range that the exporter has folded.
std::optional<int64_t> start_of_count(const Tensor& data) {
  constexpr int64_t kShortest = 16;
  if ((data.element() != ElementType::kI64 && data.element() != ElementType::kI32) || data.recipe() ||
      data.count() < kShortest || std::ranges::max(data.shape()) != data.count())
    return std::nullopt;
  const int64_t start = data.at(0).integer;
  if (!std::in_range<int32_t>(start)) return std::nullopt;
  for (int64_t offset = 1; offset < data.count(); ++offset) {
    if (data.at(offset).integer != start + offset) return std::nullopt;
  }
  return start;
}

Value add_count(Graph& graph, const TensorType& type, int64_t start) {
  GenerateBuilder b(graph, type.shape);
  return b.emit(b.cast(b.index(start + linearise(b.at, type.shape)), type.element), {});
}

// Whether substituting an element of `value` can only make a body smaller.
bool is_free(const Graph& graph, Value value, const Coordinates& at) {
  const auto* generate = graph.defined_by<Generate>(value);
  if (!generate || generate->body.has(Op::kCheck)) return false;
  const std::vector<Value>& operands = graph.producer(value)->operands;
  const bool fixed_place = std::ranges::none_of(at, &Expr::has_index);
  if (operands.empty()) return generate->body.size() == 1 || (fixed_place && fixed_shape(at));
  const auto* constant = graph.defined_by<Constant>(operands[0]);
  return fixed_place && graph.is_view(value) && constant && !constant->data.recipe();
}

Value refold(Graph& graph, const Node& node, const Shape& shape) {
  GenerateBuilder b(graph, shape);
  Inliner inliner(graph, b, [&](Value value, const Coordinates& at, Local guard) -> std::optional<Local> {
    if (const auto* constant = graph.defined_by<Constant>(value)) {
      if (const std::optional<Local> literal = constant_element(constant->data, at, b)) return literal;
    }
    return is_free(graph, value, at) ? std::nullopt : std::optional(b.read(value, at, guard));
  });
  return b.emit(inliner.splice(node.as<Generate>()->body, node.operands, {}), node.origin, node.as<Generate>()->pinned);
}

}  // namespace

Graph simplify(const Graph& graph) {
  return rewrite(graph, [](Graph& out, const Node& node, const std::vector<TensorType>& types) -> std::vector<Value> {
    if (node.as<Generate>()) return {refold(out, node, types[0].shape)};
    const auto* constant = node.as<Constant>();
    if (!constant) return {};
    if (const std::optional<Interval> band = band_of(constant->data)) return {add_band(out, types[0].shape, *band)};
    if (const std::optional<int64_t> start = start_of_count(constant->data)) return {add_count(out, types[0], *start)};
    return {};
  });
}

}  // namespace ingot
