#include "ir/body.h"

#include <algorithm>
#include <cmath>

namespace ingot {
namespace {

Expr checked_variable(size_t ordinal, Expr extent) {
  // Not Expr::index, which would turn the variable of a one-row table into 0 and so lose the check.
  return Expr(intern({.kind = Atom::Kind::kIndex,
                      .name = fmt::format("g{}", ordinal),
                      .operands = {extent},
                      .bounds = {0, std::max<int64_t>(extent.bounds().high, 1) - 1}}));
}

Expr extent_of(Expr variable) { return variable.atom()->operands[0]; }

bool fits(Expr value, ElementType type) {
  const auto [low, high] = value.bounds();
  const int64_t lowest = identity(Op::kMax, type).integer;
  const int64_t highest = type == ElementType::kU64 ? INT64_MAX : identity(Op::kMin, type).integer;
  return low >= lowest && high <= highest && low != INT64_MIN && high != INT64_MAX;
}

std::optional<Expr> apply_to_exprs(Op op, ElementType type, Expr a, Expr b) {
  const bool plain_division = (op == Op::kDiv || op == Op::kRem) && proven_non_negative(a) && proven(less(0, b));
  // Products of conditions on coordinates would only make a kernel slower than its && and ||.
  const bool on_sizes = type == ElementType::kBool && !a.has_index() && !b.has_index();
  switch (op) {
    case Op::kAdd: return a + b;
    case Op::kSub: return a - b;
    case Op::kMul: return a * b;
    case Op::kDiv: return plain_division ? std::optional(a / b) : std::nullopt;
    case Op::kRem: return plain_division ? std::optional(a % b) : std::nullopt;
    case Op::kMin: return min(a, b);
    case Op::kMax: return max(a, b);
    case Op::kAnd: return on_sizes ? std::optional(a * b) : std::nullopt;
    case Op::kOr: return on_sizes ? std::optional(either(a, b)) : std::nullopt;
    case Op::kEqual: return equal(a, b);
    case Op::kLess: return less(a, b);
    case Op::kLessEqual: return less_equal(a, b);
    default: return std::nullopt;
  }
}

// An integer as `base + offset`, where the offset is a literal.
std::pair<Local, Scalar> without_offset(const Body& body, Local local) {
  Scalar offset;
  while (body[local].op == Op::kAdd) {
    const std::vector<Local>& terms = body[local].arguments;
    const int literal = body[terms[0]].op == Op::kLiteral ? 0 : 1;
    if (body[terms[literal]].op != Op::kLiteral) break;
    offset = apply(Op::kAdd, body[local].type, offset, body[terms[literal]].literal);
    local = terms[1 - literal];
  }
  return {local, offset};
}

}  // namespace

size_t Instruction::hash() const {
  size_t hash = combine_hashes(static_cast<size_t>(op) << 8 | static_cast<size_t>(type), literal.integer);
  hash = combine_hashes(combine_hashes(hash, slot), guard);
  for (const Local argument : arguments) hash = combine_hashes(hash, argument);
  for (const Expr index : indices) hash = combine_hashes(hash, index.hash());
  return hash;
}

bool Body::has(Op op) const { return std::ranges::find(instructions, op, &Instruction::op) != instructions.end(); }

std::vector<Local> Body::dependencies(Local local) const {
  const Instruction& instruction = instructions[local];
  std::vector<Local> needed = instruction.arguments;
  if (instruction.guard != kNoLocal) needed.push_back(instruction.guard);
  if (instruction.op == Op::kCheck) return needed;
  for (const Expr index : instruction.indices) {
    for (const Atom* variable : variables(index)) {
      for (Local check = 0; check < local && variable->name.starts_with('g'); ++check) {
        const Instruction& earlier = instructions[check];
        if (earlier.op == Op::kCheck && earlier.indices[0].atom() == variable) needed.push_back(check);
      }
    }
  }
  return needed;
}

std::vector<bool> Body::varying_with(Expr variable) const {
  std::vector<bool> varying(size());
  for (Local local = 0; local < size(); ++local) {
    const Op op = instructions[local].op;
    varying[local] =
        op != Op::kReduce &&
        (op == Op::kArgument ||
         std::ranges::any_of(instructions[local].indices, [&](Expr e) { return depends_on(e, variable); }) ||
         std::ranges::any_of(dependencies(local), [&](Local needed) { return varying[needed]; }));
  }
  return varying;
}

Local BodyBuilder::add(Instruction instruction) {
  const size_t hash = instruction.hash();
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (body_[entry->second] == instruction) return entry->second;
  }
  by_hash_.emplace(hash, size());
  body_.instructions.push_back(std::move(instruction));
  return size() - 1;
}

bool BodyBuilder::is_literal(Local local, double value) const {
  return body_[local].op == Op::kLiteral && body_[local].literal == scalar(value, type(local));
}

std::optional<Expr> BodyBuilder::as_expr(Local local) const {
  const Instruction& instruction = body_[local];
  if (instruction.op == Op::kIndex) return instruction.indices[0];
  const bool whole = instruction.type == ElementType::kBool || is_integer(instruction.type);
  if (instruction.op != Op::kLiteral || !whole || is_packed(instruction.type)) return std::nullopt;
  if (instruction.type == ElementType::kU64 && instruction.literal.integer < 0) return std::nullopt;
  return instruction.literal.integer;
}

Local BodyBuilder::literal(Scalar value, ElementType type) { return add({.type = type, .literal = value}); }

Local BodyBuilder::index(Expr value, ElementType type) {
  if (value.constant()) return literal({*value.constant()}, type);
  return add({.op = Op::kIndex, .type = type, .indices = {value}});
}

Local BodyBuilder::argument(ElementType type, int slot) {
  return add({.op = Op::kArgument, .type = type, .slot = slot});
}

Local BodyBuilder::load(int slot, ElementType type, Coordinates indices, Local guard) {
  if (guard != kNoLocal && is_literal(guard, 0)) return number(0, type);
  if (guard != kNoLocal && is_literal(guard, 1)) guard = kNoLocal;
  return add({.op = Op::kLoad, .type = type, .indices = std::move(indices), .guard = guard, .slot = slot});
}

Expr BodyBuilder::check(Local position, Expr extent, Local guard) {
  position = cast(position, ElementType::kI64);
  if (const std::optional<Expr> known = as_expr(position); known && fits(*known, ElementType::kI64)) {
    if (proven_non_negative(*known) && proven(less(*known, extent))) return *known;
    if (proven(less(*known, 0)) && proven_non_negative(*known + extent)) return *known + extent;
  }
  for (const Local earlier : checks_) {
    const Instruction& other = body_[earlier];
    if (other.arguments[0] == position && other.guard == guard && extent_of(other.indices[0]) == extent) {
      return other.indices[0];
    }
  }
  const Expr variable = checked_variable(checks_.size(), extent);
  checks_.push_back(add(
      {.op = Op::kCheck, .type = ElementType::kI64, .arguments = {position}, .indices = {variable}, .guard = guard}));
  return variable;
}

void BodyBuilder::store(int slot, Expr offset, Local value, Local guard) {
  add({.op = Op::kStore, .type = type(value), .arguments = {value}, .indices = {offset}, .guard = guard, .slot = slot});
}

Local BodyBuilder::reduce(Op combiner, Local value) {
  return add({.op = Op::kReduce, .type = type(value), .arguments = {value}, .combiner = combiner});
}

Local BodyBuilder::cast(Local value, ElementType to) {
  const Instruction source = body_[value];
  if (source.type == to) return value;
  if (source.op == Op::kLiteral) return literal(convert(source.literal, source.type, to), to);
  if (source.op == Op::kIndex && to == ElementType::kBool) return condition(1 - equal(source.indices[0], 0));
  if (source.op == Op::kIndex && is_integer(to) && !is_packed(to) && fits(source.indices[0], to))
    return index(source.indices[0], to);
  if (source.op == Op::kCast && type(source.arguments[0]) == to && converts_exactly(to, source.type)) {
    return source.arguments[0];
  }
  return add({.op = Op::kCast, .type = to, .arguments = {value}});
}

Local BodyBuilder::bitcast(Local value, ElementType to) {
  const Instruction source = body_[value];
  if (bit_width(source.type) != bit_width(to)) {
    refuse("the bits of {} cannot be read as {}, which has another width", onnx_name(source.type), onnx_name(to));
  }
  if (source.type == to) return value;
  if (source.op == Op::kLiteral) return literal(reinterpret(source.literal, source.type, to), to);
  if (source.op == Op::kBitcast) return bitcast(source.arguments[0], to);
  if (to == ElementType::kBool) return cast(bitcast(value, ElementType::kU8), to);
  return add({.op = Op::kBitcast, .type = to, .arguments = {value}});
}

Local BodyBuilder::select(Local condition, Local if_true, Local if_false) {
  if (if_true == if_false || is_literal(condition, 1)) return if_true;
  if (is_literal(condition, 0)) return if_false;
  const std::optional<Expr> choice = as_expr(condition);
  const std::optional<Expr> a = as_expr(if_true);
  const std::optional<Expr> b = as_expr(if_false);
  if (choice && a && b && !choice->has_index() && fits(*a, ElementType::kI32) && fits(*b, ElementType::kI32)) {
    return index(ingot::select(*choice, *a, *b), type(if_true));
  }
  return add({.op = Op::kSelect, .type = type(if_true), .arguments = {condition, if_true, if_false}});
}

Local BodyBuilder::apply_unary(Op op, Local operand) {
  const ElementType element = type(operand);
  if (!accepts(op, element)) refuse("{} is not defined for {}", name(op), onnx_name(element));
  if (body_[operand].op == Op::kLiteral) return literal(ingot::apply(op, element, body_[operand].literal), element);
  if (const std::optional<Expr> known = as_expr(operand)) {
    if (op == Op::kNeg) return apply(Op::kSub, number(0, element), operand);
    if (op == Op::kAbs && proven_non_negative(*known)) return operand;
    if (op == Op::kNot && element == ElementType::kBool) return condition(1 - *known);
  }
  return add({.op = op, .type = element, .arguments = {operand}});
}

Local BodyBuilder::apply_relaxed(Op op, Local left, Local right) {
  if (op != Op::kDiv || !is_float(type(left)) || body_[right].op != Op::kLiteral) return apply(op, left, right);
  const double reciprocal = 1 / body_[right].literal.real();
  return std::isnormal(static_cast<float>(reciprocal)) ? apply(Op::kMul, left, number(reciprocal, type(left)))
                                                       : apply(op, left, right);
}

Local BodyBuilder::apply(Op op, Local left, Local right) {
  if (is_unary(op)) return apply_unary(op, left);
  const ElementType element = type(left);
  if (element != type(right)) refuse("{} cannot mix {} and {}", name(op), onnx_name(element), onnx_name(type(right)));
  if (!accepts(op, element)) refuse("{} is not defined for {}", name(op), onnx_name(element));
  const ElementType result = is_comparison(op) ? ElementType::kBool : element;
  if (body_[left].op == Op::kLiteral && body_[right].op == Op::kLiteral) {
    return literal(ingot::apply(op, element, body_[left].literal, body_[right].literal), result);
  }
  if (const std::optional<Local> folded = fold_identities(op, left, right)) return *folded;
  if (const std::optional<Local> folded = fold_indices(op, left, right)) return *folded;
  return add({.op = op, .type = result, .arguments = {left, right}});
}

std::optional<Local> BodyBuilder::fold_indices(Op op, Local left, Local right) {
  const std::optional<Expr> a = as_expr(left);
  const std::optional<Expr> b = as_expr(right);
  if (!a || !b) return std::nullopt;
  try {
    const std::optional<Expr> value = apply_to_exprs(op, type(left), *a, *b);
    if (value && (is_comparison(op) || type(left) == ElementType::kBool)) return condition(*value);
    if (value && fits(*value, type(left))) return index(*value, type(left));
  } catch (const OverflowError&) {
    return std::nullopt;  // left to wrap around at run time
  }
  return std::nullopt;
}

std::optional<Local> BodyBuilder::fold_identities(Op op, Local left, Local right) {
  const ElementType element = type(left);
  const auto without = [&](double neutral) -> std::optional<Local> {
    if (is_literal(right, neutral)) return left;
    return is_literal(left, neutral) ? std::optional(right) : std::nullopt;
  };
  switch (op) {
    case Op::kAdd: return without(-0.0);  // x + 0 would turn -0 into 0
    case Op::kSub:
      if (is_integer(element)) {
        const auto [first, first_offset] = without_offset(body_, left);
        const auto [second, second_offset] = without_offset(body_, right);
        if (first == second) return literal(ingot::apply(op, element, first_offset, second_offset), element);
      }
      [[fallthrough]];
    case Op::kShiftLeft:
    case Op::kShiftRight: return is_literal(right, 0) ? std::optional(left) : std::nullopt;
    case Op::kMul: return without(1);
    case Op::kOr: return without(0);
    case Op::kAnd: return element == ElementType::kBool ? without(1) : std::nullopt;
    case Op::kDiv: {
      if (is_literal(right, 1)) return left;
      if (!is_float(element) || body_[right].op != Op::kLiteral) return std::nullopt;
      int exponent = 0;
      const double divisor = body_[right].literal.real();
      if (std::abs(std::frexp(divisor, &exponent)) != 0.5 || std::abs(exponent) > 100) return std::nullopt;
      return apply(Op::kMul, left, number(1 / divisor, element));
    }
    case Op::kPow:
      if (is_literal(right, 1)) return left;
      if (is_literal(right, 2)) return apply(Op::kMul, left, left);
      if (is_literal(right, 3)) return apply(Op::kMul, apply(Op::kMul, left, left), left);
      return std::nullopt;
    default: return std::nullopt;
  }
}

Local BodyBuilder::both(Local guard, Local other) {
  const Local joint = guard == kNoLocal ? other : other == kNoLocal ? guard : apply(Op::kAnd, guard, other);
  return joint != kNoLocal && is_literal(joint, 1) ? kNoLocal : joint;
}

Local BodyBuilder::splice(const Body& body, Splice how) {
  std::vector<Local> copies;
  for (const Instruction& old : body.instructions) {
    const auto operand = [&](int position) { return copies[old.arguments[position]]; };
    const auto guard = [&] { return both(how.guard, old.guard == kNoLocal ? kNoLocal : copies[old.guard]); };
    Coordinates indices = old.indices;
    if (old.op != Op::kCheck) {
      for (Expr& index : indices) index = substitute(index, how.variables);
    }
    Local copy = kNoLocal;
    switch (old.op) {
      case Op::kLiteral: copy = add(old); break;
      case Op::kIndex: copy = index(indices[0], old.type); break;
      case Op::kArgument: copy = how.argument == kNoLocal ? add(old) : how.argument; break;
      case Op::kLoad: {
        const Local when = guard();
        const bool plain = !how.load || (when != kNoLocal && is_literal(when, 0));
        copy = plain ? load(old.slot, old.type, std::move(indices), when) : how.load(old, indices, when);
        break;
      }
      case Op::kCheck: {
        const Expr extent = extent_of(indices[0]);
        const Local when = guard();
        how.variables.emplace_back(indices[0].atom(),
                                   how.check ? how.check(operand(0), extent, when) : check(operand(0), extent, when));
        break;
      }
      case Op::kStore: store(old.slot, indices[0], operand(0), guard()); break;
      case Op::kReduce: copy = reduce(old.combiner, operand(0)); break;
      case Op::kCast: copy = cast(operand(0), old.type); break;
      case Op::kBitcast: copy = bitcast(operand(0), old.type); break;
      case Op::kSelect: copy = select(operand(0), operand(1), operand(2)); break;
      default: {
        const Local right = is_binary(old.op) ? operand(1) : kNoLocal;
        copy = how.operation ? how.operation(old.op, operand(0), right) : apply(old.op, operand(0), right);
      }
    }
    copies.push_back(copy);
  }
  return body.result == kNoLocal ? kNoLocal : copies[body.result];
}

Body BodyBuilder::finish(Local result) const {
  std::vector<bool> live(size());
  for (Local local = size() - 1; local >= 0; --local) {
    if (!live[local] && local != result && body_[local].op != Op::kStore) continue;
    live[local] = true;
    for (const Local needed : body_.dependencies(local)) live[needed] = true;
  }

  Body body;
  std::vector<Local> moved(size(), kNoLocal);
  Substitution renamed;
  for (Local local = 0; local < size(); ++local) {
    if (!live[local]) continue;
    moved[local] = body.size();
    Instruction& copy = body.instructions.emplace_back(body_[local]);
    for (Local& argument : copy.arguments) argument = moved[argument];
    if (copy.guard != kNoLocal) copy.guard = moved[copy.guard];
    if (copy.op == Op::kCheck) {
      renamed.emplace_back(copy.indices[0].atom(), checked_variable(renamed.size(), extent_of(copy.indices[0])));
    }
    if (renamed.empty()) continue;
    for (Expr& index : copy.indices) index = substitute(index, renamed);
  }
  body.result = result == kNoLocal ? kNoLocal : moved[result];
  return body;
}

}  // namespace ingot
