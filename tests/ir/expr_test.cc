#include "ir/expr.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/shape.h"

namespace ingot {
namespace {

const Expr kBatch = Expr::symbol("batch", {1, 4}, 4);
const Expr kLength = Expr::symbol("length", {1, 40}, 40);
const Expr kPast = Expr::symbol("past", {0, 9}, 9);

TEST(Expr, EqualPolynomialsAreOneExpression) {
  EXPECT_TRUE((kBatch + 1) * (kLength - 2) == kLength * kBatch - 2 * kBatch + kLength - 2);
  EXPECT_TRUE(kBatch * (kPast + kLength) * 64 / (kPast + kLength) == kBatch * 64);
}

TEST(Expr, ProvesOnlyWhatAlwaysHolds) {
  EXPECT_EQ(prove(less_equal(kLength, kBatch * kLength)), true);
  EXPECT_EQ(prove(less(kPast + kLength, kLength)), false);
  EXPECT_EQ(prove(less(kPast, kLength)), std::nullopt);
  EXPECT_EQ(prove(less(Expr::index("i", kLength), kLength + kPast)), true);
  EXPECT_TRUE(min(kLength, 128) == kLength);
}

TEST(Expr, SplittingAndJoiningAnIndexCancels) {
  const Shape shape{kBatch, 12, kPast + kLength, 64};
  const Coordinates at = coordinates_of(shape);
  EXPECT_TRUE(delinearise(linearise(at, shape), shape) == at);
  const Expr offset = Expr::index("offset", element_count(shape));
  EXPECT_TRUE(linearise(delinearise(offset, shape), shape) == offset);
}

TEST(Expr, LanesStayOutOfDivisions) {
  const Expr lane = Expr::index("lane", 8);
  const Expr element = Expr::index("item", 9600) * 8 + lane;
  EXPECT_EQ(to_string(element % 768), "lane + 8 * (item % 96)");
  EXPECT_TRUE(is_vector(element % 768, lane));
  EXPECT_FALSE(is_vector(element % 100, lane));
  EXPECT_FALSE(is_vector(element + 4, lane));
}

TEST(Expr, OverflowIsAnError) { EXPECT_THROW(Expr(int64_t{1} << 62) * 4, OverflowError); }

// Builds an expression through the simplifier, and its value at several points by plain arithmetic.
class Fuzzer {
 public:
  static constexpr size_t kPoints = 24;
  struct Sample {
    Expr expr;
    std::array<int64_t, kPoints> values{};
  };

  explicit Fuzzer(unsigned seed) : random_(seed) {
    for (const Expr symbol : {kBatch, kLength, kPast}) {
      Sample& sample = leaves_.emplace_back(symbol);
      for (int64_t& value : sample.values) value = between(symbol.bounds().low, symbol.bounds().high);
    }
    for (const Expr extent : {kLength, kBatch * kLength * 6, Expr(4)}) {
      Sample sample{Expr::index(fmt::format("i{}", leaves_.size()), extent)};
      for (size_t point = 0; point < kPoints; ++point) sample.values[point] = between(0, at(extent, point) - 1);
      leaves_.push_back(sample);
    }
  }

  int64_t at(Expr expr, size_t point) const {
    return evaluate(
        expr, [&](const Atom& atom) { return std::ranges::find(leaves_, Expr(&atom), &Sample::expr)->values[point]; });
  }

  Sample any(int depth) {
    if (depth == 0) return random_() % 3 == 0 ? number(between(-8, 12)) : leaves_[random_() % leaves_.size()];
    const auto floor = [](int64_t x, int64_t y) {
      return static_cast<int64_t>(std::floor(static_cast<double>(x) / static_cast<double>(y)));
    };
    const Sample a = any(depth - 1);
    const auto kind = random_() % 10;
    const Sample b = kind < 4 ? divisor() : any(kind == 4 ? 0 : depth - 1);
    if (kind < 2) return combine(a.expr / b.expr, a, b, floor);
    if (kind < 4) return combine(a.expr % b.expr, a, b, [&](int64_t x, int64_t y) { return x - y * floor(x, y); });
    if (kind == 4) return combine(a.expr * b.expr, a, b, std::multiplies());
    if (kind == 5) return combine(a.expr - b.expr, a, b, std::minus());
    if (kind == 6 && depth == 2)
      return combine(broadcast(a.expr, b.expr), a, b, [](int64_t x, int64_t y) { return x == 1 ? y : x; });
    if (kind == 6) return combine(min(a.expr, b.expr), a, b, [](int64_t x, int64_t y) { return std::min(x, y); });
    if (kind == 7) return combine(max(a.expr, b.expr), a, b, [](int64_t x, int64_t y) { return std::max(x, y); });
    if (kind == 8 && depth % 2 == 0) return combine(less_equal(a.expr, b.expr), a, b, std::less_equal());
    if (kind == 8) return combine(equal(a.expr, b.expr), a, b, std::equal_to());
    return combine(a.expr * 4 + b.expr, a, b, [](int64_t x, int64_t y) { return x * 4 + y; });
  }

  std::map<std::string, Expr> names() const {
    std::map<std::string, Expr> names;
    for (const Sample& leaf : leaves_) names[to_string(leaf.expr)] = leaf.expr;
    return names;
  }

 private:
  // The ends are where proofs go wrong.
  int64_t between(int64_t low, int64_t high) {
    const auto kind = random_() % 4;
    return kind == 0 ? low : kind == 1 ? high : low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  static Sample number(int64_t value) {
    Sample sample{value};
    sample.values.fill(value);
    return sample;
  }

  Sample divisor() {
    const std::array<Expr, 8> divisors{2, 3, 4, 12, kLength, kLength * 2, kBatch * kLength, kLength + kPast};
    Sample sample{divisors[random_() % divisors.size()]};
    for (size_t point = 0; point < kPoints; ++point) sample.values[point] = at(sample.expr, point);
    return sample;
  }

  template <class Operation>
  static Sample combine(Expr expr, const Sample& a, const Sample& b, Operation operation) {
    Sample sample{expr};
    std::ranges::transform(a.values, b.values, sample.values.begin(), operation);
    return sample;
  }

  std::mt19937 random_;
  std::vector<Sample> leaves_;
};

TEST(Expr, SimplifiedFormsAgreeWithDirectEvaluation) {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    Fuzzer fuzzer(seed);
    const auto [expr, values] = fuzzer.any(1 + static_cast<int>(seed % 4));
    SCOPED_TRACE(fmt::format("seed {}: {}", seed, to_string(expr)));
    const Expr printed = with_remainders(expr);
    const Expr parsed = parse_formula(to_string(expr), fuzzer.names()).value();
    for (size_t point = 0; point < values.size(); ++point) {
      for (const Expr form : {expr, printed, parsed}) {
        ASSERT_EQ(fuzzer.at(form, point), values[point]);
        ASSERT_TRUE(form.bounds().low <= values[point] && values[point] <= form.bounds().high);
        ASSERT_TRUE(!proven_non_negative(form) || values[point] >= 0);
      }
    }
  }
}

}  // namespace
}  // namespace ingot
