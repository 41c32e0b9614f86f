// Each comparison of the key with the row, or with data, is assumed false, then true, and the score is evaluated over
// intervals. So it does not matter how the mask is spelt, or what else it holds.
#include "passes/key_window.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace ingot {
namespace {

// Products and loaded floats are taken to be smaller than this, far from cancelling a mask of the lowest float.
constexpr double kLargestData = 1e30;
// A bias above this would rarely let a tile be skipped.
constexpr double kHighestMask = -1000;

struct Range {
  double low;
  double high;
};

constexpr Range kAnything{-HUGE_VAL, HUGE_VAL};

Range hull(std::initializer_list<double> values) {
  if (std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return kAnything;
  return {std::min(values), std::max(values)};
}

// Of an operation that is monotonic in each operand.
Range at_corners(Range a, Range b, const auto& operation) {
  return hull({operation(a.low, b.low), operation(a.low, b.high), operation(a.high, b.low), operation(a.high, b.high)});
}

Range truth(bool surely, bool possibly) { return {surely ? 1.0 : 0.0, possibly ? 1.0 : 0.0}; }

class RangeEvaluator {
 public:
  // The condition is a part of an index, or an instruction.
  RangeEvaluator(const Atom* condition, bool holds) : condition_(condition), holds_(holds) {}
  RangeEvaluator(const Instruction& comparison, bool holds) : comparison_(&comparison), holds_(holds) {}

  Range result(const Body& body) {
    for (const Instruction& instruction : body.instructions) {
      const Range range = &instruction == comparison_ ? truth(holds_, holds_) : evaluate(body, instruction);
      ranges_.push_back(fits(range, instruction.type) ? range : unknown(instruction.type));
    }
    return ranges_[body.result];
  }

 private:
  static Range unknown(ElementType type) { return type == ElementType::kBool ? Range{0, 1} : kAnything; }

  // Integers may wrap around, so only the small ones of which masks are made are followed.
  static bool fits(Range range, ElementType type) {
    return type == ElementType::kF32 || type == ElementType::kF64 || is_16_bit_float(type) ||
           (!is_float(type) && range.low >= 0 && range.high <= 1);
  }

  Range of_index(Expr index) const {
    Range sum{0, 0};
    for (const Term& term : index.terms()) {
      Range product = hull({static_cast<double>(term.coefficient)});
      for (const Atom* factor : term.factors) {
        const Range bounds{static_cast<double>(factor->bounds.low), static_cast<double>(factor->bounds.high)};
        product = at_corners(product, factor == condition_ ? truth(holds_, holds_) : bounds, std::multiplies());
      }
      sum = at_corners(sum, product, std::plus());
    }
    return sum;
  }

  Range evaluate(const Body& body, const Instruction& instruction) const {
    const ElementType type = instruction.type;
    const bool is_real = is_float(type);
    const auto operand = [&](size_t index) {
      return index < instruction.arguments.size() ? ranges_[instruction.arguments[index]] : kAnything;
    };
    const Range a = operand(0);
    const Range b = operand(1);
    const auto rounded = [&](double value) { return is_real ? scalar(value, type).real() : value; };
    const auto corners = [&](const auto& operation) {
      return at_corners(a, b, [&](double x, double y) { return rounded(operation(x, y)); });
    };
    const bool is_logical = type == ElementType::kBool;

    switch (instruction.op) {
      case Op::kLiteral:
        return hull({is_real ? instruction.literal.real() : static_cast<double>(instruction.literal.integer)});
      case Op::kIndex: return of_index(instruction.indices[0]);
      case Op::kArgument:
      case Op::kLoad: return is_real ? hull({rounded(-kLargestData), rounded(kLargestData)}) : kAnything;
      case Op::kCast:
        if (is_logical) return truth(a.low > 0 || a.high < 0, a.low != 0 || a.high != 0);
        return is_real || !is_float(body[instruction.arguments[0]].type) ? hull({rounded(a.low), rounded(a.high)})
                                                                         : kAnything;
      case Op::kSelect: {
        const Range otherwise = operand(2);
        if (a.low == a.high) return a.low != 0 ? b : otherwise;
        return hull({b.low, b.high, otherwise.low, otherwise.high});
      }
      case Op::kNeg: return {-a.high, -a.low};
      case Op::kTanh:
      case Op::kFastTanh: return {-1, 1};
      case Op::kAdd: return corners(std::plus());
      case Op::kSub: return corners(std::minus());
      case Op::kMul: return corners(std::multiplies());
      case Op::kDiv: return is_real && (b.low > 0 || b.high < 0) ? corners(std::divides()) : kAnything;
      case Op::kMin: return {std::min(a.low, b.low), std::min(a.high, b.high)};
      case Op::kMax: return {std::max(a.low, b.low), std::max(a.high, b.high)};
      case Op::kNot: return is_logical ? Range{1 - a.high, 1 - a.low} : kAnything;
      case Op::kAnd: return is_logical ? Range{a.low * b.low, a.high * b.high} : kAnything;
      case Op::kOr: return is_logical ? Range{std::max(a.low, b.low), std::max(a.high, b.high)} : kAnything;
      case Op::kEqual: return truth(a.low == b.high && a.high == b.low, a.low <= b.high && b.low <= a.high);
      case Op::kLess: return truth(a.high < b.low, a.low < b.high);
      case Op::kLessEqual: return truth(a.high <= b.low, a.low <= b.high);
      default: return kAnything;
    }
  }

  const Atom* condition_ = nullptr;
  const Instruction* comparison_ = nullptr;
  bool holds_;
  std::vector<Range> ranges_;
};

std::set<Expr> comparisons_in(const Body& score) {
  std::set<Expr> comparisons;
  for (const Instruction& instruction : score.instructions) {
    if (instruction.op != Op::kIndex) continue;
    for (const Term& term : instruction.indices[0].terms()) {
      for (const Atom* factor : term.factors) {
        if (factor->kind == Atom::Kind::kNonNegative) comparisons.emplace(factor);
      }
    }
  }
  return comparisons;
}

// For each instruction that is an integer `x + slope * key`, where x is the same for all keys, that slope.
std::vector<std::optional<int64_t>> slopes_in(const Body& score, Expr key) {
  const std::vector<bool> varying = score.varying_with(key);
  std::vector<std::optional<int64_t>> slopes(score.size());
  for (Local local = 0; local < score.size(); ++local) {
    const Instruction& each = score[local];
    if (each.type != ElementType::kI32 && each.type != ElementType::kI64) continue;
    if (!varying[local]) {
      slopes[local] = 0;
    } else if (each.op == Op::kIndex) {
      const auto [slope, rest] = split(each.indices[0], key.atom());
      if (!depends_on(rest, key) && score.dependencies(local).empty() && slope * slope == 1)
        slopes[local] = slope.constant();
    } else if (each.op == Op::kAdd || each.op == Op::kSub) {
      const std::optional<int64_t> a = slopes[each.arguments[0]];
      const std::optional<int64_t> b = slopes[each.arguments[1]];
      if (a && b && *a * *b == 0) slopes[local] = each.op == Op::kAdd ? *a + *b : *a - *b;
    }
  }
  return slopes;
}

class WindowFinder {
 public:
  explicit WindowFinder(const AttentionSkeleton& attention)
      : score_(attention.score),
        keys_(attention.keys),
        row_(Expr::index("row", attention.rows)),
        key_(Expr::index("key", keys_)),
        end_(keys_) {}

  std::optional<KeyWindow> run() {
    for (const bool holds : {false, true}) {
      for (const Expr comparison : comparisons_in(score_)) narrow_by_position(comparison, holds);
    }
    edges_ = {b_.index(first_), b_.index(end_)};
    const std::vector<std::optional<int64_t>> slopes = slopes_in(score_, key_);
    for (const Instruction& each : score_.instructions) {
      if ((each.op != Op::kLess && each.op != Op::kLessEqual) || keys_.bounds().high > kFarthest) continue;
      const std::optional<int64_t> left = slopes[each.arguments[0]];
      const std::optional<int64_t> right = slopes[each.arguments[1]];
      if (!left || !right || (*left == 0) == (*right == 0)) continue;
      for (const bool holds : {false, true}) narrow_by_data(each, holds, *left, *right);
    }
    if (edges_ == std::array{b_.index(0), b_.index(keys_)}) return std::nullopt;
    return KeyWindow{b_.finish(edges_[0]), b_.finish(edges_[1]), hidden_score_};
  }

 private:
  // Up to here, adding a key to an i32 does not wrap around.
  static constexpr int64_t kFarthest = (1 << 30) - 1;

  bool hides(RangeEvaluator assumption) {
    const double score = assumption.result(score_).high;
    if (score > kHighestMask) return false;
    hidden_score_ = std::max(hidden_score_, score);
    return true;
  }

  void narrow_by_position(Expr comparison, bool holds) {
    // Where this is negative, the comparison is as assumed.
    const Expr margin = holds ? -comparison.atom()->operands[0] - 1 : comparison.atom()->operands[0];
    const Expr ahead = margin - row_ + key_;
    const Expr behind = margin + row_ - key_;
    if ((ahead.has_index() && behind.has_index()) || !hides({comparison.atom(), holds})) return;
    if (!ahead.has_index()) end_ = min(end_, row_ + ahead + 1);
    if (!behind.has_index()) first_ = max(first_, row_ - behind);
  }

  // One of the slopes is 0, and the other 1 or -1.
  void narrow_by_data(const Instruction& comparison, bool holds, int64_t left_slope, int64_t right_slope) {
    const std::array sides{at_first_key(comparison.arguments[0]), at_first_key(comparison.arguments[1])};
    const auto is_data = [&](Local side) { return b_.finish(side).has(Op::kLoad); };
    if (std::ranges::none_of(sides, is_data) || !hides({comparison, holds})) return;
    const Local moving = sides[left_slope == 0];
    const Local is_exact = b_.apply(Op::kEqual, moving, clamp(moving, -kFarthest, kFarthest));
    // The comparison holds where lead + slope * key is positive.
    const int64_t slope = right_slope - left_slope;
    const Local distance = b_.apply(Op::kSub, clamp(sides[1], -4 * kFarthest, 4 * kFarthest),
                                    clamp(sides[0], -4 * kFarthest, 4 * kFarthest));
    const Local lead = b_.apply(Op::kAdd, distance, b_.index(comparison.op == Op::kLessEqual));
    const Local turn = clamp(slope < 0 ? lead : b_.apply(Op::kSub, b_.index(1), lead), 0, keys_);
    const bool hides_later = holds == (slope > 0);
    Local& edge = edges_[hides_later];
    edge = b_.select(is_exact, b_.apply(hides_later ? Op::kMin : Op::kMax, edge, turn), edge);
  }

  Local at_first_key(Local local) {
    Body part = score_;
    part.result = local;
    return b_.cast(b_.splice(part, {.variables = substitution_for({key_}, {0})}), ElementType::kI64);
  }

  Local clamp(Local value, Expr low, Expr high) {
    const Local raised = b_.apply(Op::kMax, value, b_.index(low));
    return b_.apply(Op::kMin, raised, b_.index(high));
  }

  const Body& score_;
  Expr keys_;
  Expr row_;
  Expr key_;
  Expr first_;
  Expr end_;
  BodyBuilder b_;
  std::array<Local, 2> edges_{};  // first_ and end_, as data narrows them further
  double hidden_score_ = -HUGE_VAL;
};

}  // namespace

std::optional<KeyWindow> find_key_window(const AttentionSkeleton& attention) {
  return largest_value(attention.keys) > 1 ? WindowFinder(attention).run() : std::nullopt;
}

}  // namespace ingot
