// Proves inequalities by replacing one atom at a time, outermost first, with its worst case.
#include <algorithm>
#include <unordered_map>

#include "ir/expr.h"

namespace ingot {
namespace {

using Kind = Atom::Kind;

class Prover {
 public:
  bool non_negative(Expr expr) {
    if (expr.bounds().low >= 0) return true;
    if (expr.bounds().high < 0 || --fuel_ < 0) return false;
    for (const Atom* atom : elimination_order(expr)) {
      const auto [slope, rest] = split(expr, atom);
      const bool rising = non_negative(slope);
      if (rising || non_negative(-slope)) return eliminate(*atom, slope, rest, rising);
    }
    return false;
  }

 private:
  static std::vector<const Atom*> elimination_order(Expr expr) {
    std::vector<const Atom*> atoms;
    for (const Term& term : expr.terms()) {
      for (const Atom* factor : term.factors) {
        if (std::ranges::find(atoms, factor) == atoms.end()) atoms.push_back(factor);
      }
    }
    // x / 768 goes before x / 64, in whose terms it can be written.
    std::ranges::stable_sort(atoms, std::greater(), [](const Atom* atom) {
      return std::pair(atom->depth, atom->kind == Kind::kQuotient ? atom->operands[1].bounds().high : 0);
    });
    return atoms;
  }

  // Whether slope * atom + rest >= 0, where `rising` is the sign of the slope.
  bool eliminate(const Atom& atom, Expr slope, Expr rest, bool rising) {
    const auto holds_at = [&](Expr value) { return non_negative(slope * value + rest); };
    const auto holds_at_bound = [&] {
      const int64_t bound = rising ? atom.bounds.low : atom.bounds.high;
      return bound != INT64_MIN && bound != INT64_MAX && holds_at(bound);
    };
    switch (atom.kind) {
      case Kind::kIndex: return holds_at(rising ? 0 : atom.operands[0] - 1);
      case Kind::kRemainder: return holds_at(rising ? 0 : atom.operands[1] - 1);
      case Kind::kQuotient: return eliminate_quotient(atom, slope, rest, rising) || holds_at_bound();
      case Kind::kBroadcast: return holds_at(atom.operands[0]) && holds_at(atom.operands[1]);
      case Kind::kMin:
      case Kind::kMax:
        if (rising == (atom.kind == Kind::kMin)) return holds_at(atom.operands[0]) && holds_at(atom.operands[1]);
        return holds_at(atom.operands[0]) || holds_at(atom.operands[1]);
      case Kind::kSymbol:
      case Kind::kNonNegative:
      case Kind::kZero: break;
    }
    return holds_at_bound();
  }

  // Uses d * (x / d) == x - m for some m in [0, d).
  bool eliminate_quotient(const Atom& atom, Expr slope, Expr rest, bool rising) {
    const Expr dividend = atom.operands[0];
    const Expr divisor = atom.operands[1];
    const Expr shared = divide_exactly(slope, divisor) ? divisor : common_factor(slope, divisor);
    if (shared != 1 && shared.bounds().low >= 0) {
      const Expr partial = dividend / *divide_exactly(divisor, shared);
      return non_negative(*divide_exactly(slope, shared) * (partial - (rising ? shared - 1 : 0)) + rest);
    }
    // An integer is at least 0 exactly when its d-fold exceeds -d.
    return non_negative(slope * (dividend - (rising ? divisor - 1 : 0)) + divisor * rest + divisor - 1);
  }

  int fuel_ = 256;  // min and max branch, so give up in time
};

}  // namespace

bool proven_non_negative(Expr expr) {
  if (expr.bounds().low >= 0) return true;
  thread_local std::unordered_map<Expr, bool> known;
  if (const auto found = known.find(expr); found != known.end()) return found->second;
  bool holds = false;
  try {
    holds = Prover().non_negative(expr);
  } catch (const OverflowError&) {
    holds = false;
  }
  return known[expr] = holds;
}

std::optional<bool> prove(Expr condition) {
  if (const std::optional<int64_t> value = condition.constant()) return *value != 0;
  return std::nullopt;  // comparisons fold as they are made
}

}  // namespace ingot
