// The integer algebra of shapes and indices: interned polynomials over symbols, indices and a few non-linear atoms.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ir/diagnostics.h"

namespace ingot {

struct OverflowError : UserError {
  explicit OverflowError(const char* what = "a size or an index does not fit in 64 bits") : UserError(what) {}
};

// Both ends are included. An end at the limit of int64_t means that there is no known bound.
struct Interval {
  int64_t low = 0;
  int64_t high = 0;

  bool operator==(const Interval&) const = default;
};

struct Atom;
struct Polynomial;

struct Term {
  int64_t coefficient = 0;
  std::vector<const Atom*> factors;  // sorted; none in the constant term

  bool operator==(const Term&) const = default;
};

// A pointer-sized value. Every operation returns a simplified form, and `==` compares structure, so `a == b` implies
// equal values but `a != b` implies nothing: use `prove`. Arithmetic is exact, or throws OverflowError.
class Expr {
 public:
  Expr(int64_t value = 0);  // NOLINT(google-explicit-constructor): a fixed size is the special case
  explicit Expr(const Atom* atom);
  explicit Expr(std::vector<Term> terms);

  // A size that is only known at run time. `name` is made of letters, digits and underscores.
  static Expr symbol(std::string name, Interval range, int64_t typical);
  // A coordinate: a variable in [0, extent).
  static Expr index(std::string name, Expr extent);

  std::span<const Term> terms() const;
  std::optional<int64_t> constant() const;
  const Atom* atom() const;  // null unless the expression is exactly one atom
  Interval bounds() const;
  bool has_index() const;
  size_t hash() const;

  bool operator==(const Expr&) const = default;
  // By structure, never by address, so that no output depends on what was interned before.
  std::strong_ordering operator<=>(const Expr& other) const;

 private:
  const Polynomial* polynomial_;
};

struct Atom {
  enum class Kind : uint8_t {
    kSymbol,
    kIndex,      // operands: its extent
    kQuotient,   // rounded down
    kRemainder,  // only made by with_remainders, for printing
    kMin,
    kMax,
    kBroadcast,    // the second operand if the first is 1, else the first
    kNonNegative,  // 1 if the operand is at least 0, else 0
    kZero,         // 1 if the operand is 0, else 0
  };

  Kind kind = Kind::kSymbol;
  std::string name;
  std::vector<Expr> operands;
  Interval bounds;
  int64_t typical = 0;  // of a symbol
  // Set by `intern`:
  int depth = 0;
  int size = 0;  // in atoms, written out
  bool has_index = false;
  size_t hash = 0;

  bool is_variable() const { return kind == Kind::kSymbol || kind == Kind::kIndex; }
};

// The one copy of `atom`, unsimplified.
const Atom* intern(Atom atom);

Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator-(Expr a);
Expr operator*(Expr a, Expr b);

// Division rounds down. A divisor must be positive wherever the result is used; otherwise the value is unspecified,
// but nothing traps. `a % b` is stored as `a - b * (a / b)`, so splitting an index and joining it again cancels out.
Expr operator/(Expr a, Expr b);
Expr operator%(Expr a, Expr b);
Expr ceil_divide(Expr a, Expr b);
// The polynomial q for which `a == q * b`, if there is one.
std::optional<Expr> divide_exactly(Expr a, Expr b);
// The largest monomial that divides both.
Expr common_factor(Expr a, Expr b);

Expr min(Expr a, Expr b);
Expr max(Expr a, Expr b);
// The extent that two broadcast to, if they do. It is not their maximum: 0 against 1 gives 0.
Expr broadcast(Expr a, Expr b);

// A condition is an expression whose value is 0 or 1; `*` is its "and".
Expr less_equal(Expr a, Expr b);
Expr less(Expr a, Expr b);
Expr equal(Expr a, Expr b);
Expr either(Expr a, Expr b);
Expr select(Expr condition, Expr if_true, Expr if_false);

// Whether `condition` holds for all values of its variables, for none, or neither is known.
std::optional<bool> prove(Expr condition);
inline bool proven(Expr condition) { return prove(condition).value_or(false); }
bool proven_non_negative(Expr expr);

// Replaces all the variables at once.
using Substitution = std::vector<std::pair<const Atom*, Expr>>;
Expr substitute(Expr expr, const Substitution& substitution);

int64_t evaluate(Expr expr, const std::function<int64_t(const Atom&)>& variable);
int64_t typical_value(Expr expr);
int64_t largest_value(Expr expr);  // an upper bound; throws OverflowError if there is none

// The symbols and indices in `expr`, each once. The extent of an index is not looked into.
std::vector<const Atom*> variables(Expr expr);
bool depends_on(Expr expr, Expr variable);

// `expr` as `slope * atom + rest`, where no term of `rest` has the atom as a factor.
struct Linear {
  Expr slope;
  Expr rest;
};
Linear split(Expr expr, const Atom* atom);

// The same value with `a - b * (a / b)` written as a remainder. For output only: the algebra does not simplify it.
Expr with_remainders(Expr expr);

inline size_t combine_hashes(size_t seed, size_t value) { return (seed ^ value) * 0x9e3779b97f4a7c15 + (seed >> 29); }

}  // namespace ingot

template <>
struct std::hash<ingot::Expr> {
  size_t operator()(ingot::Expr expr) const noexcept { return expr.hash(); }
};
