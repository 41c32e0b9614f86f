#include "ir/placed_writes.h"

namespace ingot {
namespace {

struct Start {
  Expr position;
  Local is_valid;
};

Start load_start(BodyBuilder& b, int slot, Expr sequence, Expr extent) {
  const Local start = b.load(slot, ElementType::kI64, {sequence});
  const Local is_valid = b.apply(Op::kLessEqual, b.index(0), start);
  return {b.check(start, extent + 1, is_valid), is_valid};
}

}  // namespace

Body overwritten_element(const Graph& graph, const Node& node, const Shape& result) {
  const auto& [shift, ends_sequences] = *node.as<Overwrite>();
  const TensorType& old = graph.type(node.operands[0]);
  const Coordinates at = coordinates_of(result);
  const Expr place = at[shift.axis];
  BodyBuilder b;
  const Start start = load_start(b, 2, at[0], result[shift.axis]);

  Coordinates source = at;
  Expr& offset = source[shift.axis] = place - start.position;
  if (shift.wraps) offset = offset + less(place, start.position) * result[shift.axis];
  Local is_new = start.is_valid;
  for (const Expr condition : {less_equal(0, offset), less(offset, graph.shape(node.operands[1])[shift.axis])})
    is_new = b.apply(Op::kAnd, is_new, b.condition(condition));
  const Local fresh = b.load(1, old.element, source, is_new);

  Local is_kept = b.condition(less(place, old.shape[shift.axis]));
  if (ends_sequences) is_kept = b.apply(Op::kAnd, is_kept, b.condition(less(place, start.position)));
  const Local kept = b.load(0, old.element, at, is_kept);
  return b.finish(b.select(is_new, fresh, b.select(is_kept, kept, b.number(0, old.element))));
}

Destination destination(BodyBuilder& b, const Assemble& assemble, size_t part, const Shape& whole) {
  Coordinates place = assemble.places[part];
  if (!assemble.shift) return {linearise(place, whole)};
  const auto [axis, wraps] = *assemble.shift;
  const Start start = load_start(b, 1, place[0], whole[axis]);
  place[axis] = place[axis] + start.position;
  if (wraps) place[axis] = place[axis] % whole[axis];
  return {linearise(place, whole), start.is_valid};
}

}  // namespace ingot
