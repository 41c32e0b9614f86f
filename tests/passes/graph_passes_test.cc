// The passes from Graph to Graph, with IR text in and out.
#include "passes/graph_passes.h"

#include <gmock/gmock.h>

#include "ir/interpreter.h"
#include "ir/parser.h"
#include "ir/printer.h"
#include "ir/verifier.h"
#include "tests/passes/ir_text.h"

namespace ingot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string canonical(std::string_view text) { return to_string(parse_graph(text)); }

TEST(Simplify, MovesScalarsIntoBodiesAndDropsCopies) {
  const Graph graph = parse_graph("input \"x\" %x: f32[4] %one: f32[] = constant [1] %three: f32[] = constant [3]" +
                                  binary("%same: f32[4]", "mul", "%x, %one", "i0", "") +
                                  binary("%y: f32[4]", "add", "%same, %three", "i0", "") + "output \"y\" %y");
  EXPECT_EQ(to_string(simplify(graph)), canonical(R"(input "x" %x: f32[4]
    %y: f32[4] = generate(%x) { a = load.f32 #0[i0] b = literal.f32 3 c = add.f32 a, b yield c } output "y" %y)"));
}

TEST(Simplify, ComputesOnlyAnExactCausalMask) {
  const auto mask = [](std::string_view data) {
    return fmt::format("%m: bool[1, 2, 3] = constant {} output \"m\" %m", data);
  };
  EXPECT_THAT(to_string(simplify(parse_graph(mask("[1, 0, 0, 1, 1, 0]")))),
              HasSubstr("index.bool non_negative(i1 - i2)"));
  EXPECT_EQ(to_string(simplify(parse_graph(mask("[1, 0, 0, 1, 1, 1]")))), canonical(mask("[1, 0, 0, 1, 1, 1]")));
}

TEST(Simplify, ComputesOnlyAnExactCount) {
  const auto count = [](int last) {
    return fmt::format(
        "%c: i32[1, 16] = constant [-3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, {}] output \"c\" %c", last);
  };
  EXPECT_THAT(to_string(simplify(parse_graph(count(12)))), HasSubstr("index.i32 i1 - 3"));
  EXPECT_EQ(to_string(simplify(parse_graph(count(13)))), canonical(count(13)));
}

TEST(FoldConstants, EvaluatesButDoesNotEnlarge) {
  const std::string weight = "%w: f32[2] = constant [4, 9]";
  EXPECT_EQ(
      to_string(fold_constants(parse_graph(weight + unary("%y: f32[2]", "sqrt", "%w", "i0") + "output \"y\" %y"))),
      canonical("%y: f32[2] = constant [2, 3] output \"y\" %y"));
  const std::string expanding = weight + unary("%y: f32[1000, 2]", "sqrt", "%w", "i1") + "output \"y\" %y";
  EXPECT_EQ(to_string(fold_constants(parse_graph(expanding))), canonical(expanding));
}

TEST(CommonSubexpressions, MergeOnlyEqualNodes) {
  const std::string start = "input \"x\" %x: f32[2, 2]" + unary("%a: f32[2, 2]", "exp", "%x");
  const std::string transposed = unary("%c: f32[2, 2]", "exp", "%x", "i1, i0");
  EXPECT_EQ(
      to_string(eliminate_common_subexpressions(parse_graph(start + unary("%b: f32[2, 2]", "exp", "%x") + transposed +
                                                            R"(output "a" %a output "b" %b output "c" %c)"))),
      canonical(start + transposed + R"(output "a" %a output "b" %a output "c" %c)"));
}

TEST(Attention, IsRecognisedOnlyWhereItIsOne) {
  const std::string recognised = to_string(recognise_attention(parse_graph(attention(32))));
  EXPECT_THAT(recognised, HasSubstr("attention("));
  EXPECT_THAT(recognised, Not(HasSubstr("contract(")));
  EXPECT_EQ(to_string(recognise_attention(parse_graph(attention(32, 0)))), canonical(attention(32, 0)));
}

TEST(Norms, MultiplyByOneReciprocalForEachRow) {
  EXPECT_THAT(to_string(recognise_norms(parse_graph(attention(32)))), HasSubstr("%8: f32[16, 1] = generate(%7)"));
  EXPECT_EQ(to_string(recognise_norms(parse_graph(attention(32, 0)))), canonical(attention(32, 0)));
}

TEST(Precision, CastsOnceAboveViews) {
  const Graph graph = parse_graph(R"(input "x" %x: f32[4, 16]
    %a: f32[4, 8] = generate(%x) { a = load.f32 #0[i0, i1] yield a }
    %b: f32[4, 8] = generate(%x) { a = load.f32 #0[i0, i1 + 8] yield a }
    %y: f32[4, 4] = contract(%a, %b) strict output "y" %y)");
  EXPECT_EQ(to_string(set_precision(graph, {Precision::kBf16})), canonical(R"(input "x" %x: f32[4, 16]
    %h: bf16[4, 16] = generate(%x) { a = load.f32 #0[i0, i1] b = cast.bf16 a yield b }
    %a: bf16[4, 8] = generate(%h) { a = load.bf16 #0[i0, i1] yield a }
    %b: bf16[4, 8] = generate(%h) { a = load.bf16 #0[i0, i1 + 8] yield a }
    %y: f32[4, 4] = contract(%a, %b) bf16 output "y" %y)"));
}

TEST(Residuals, AreRoundedOnlyIfNothingElseNeedsThemWhole) {
  const auto block = [](std::string_view sum, std::string_view outputs = "") {
    return R"(input "z" %z: f32[4, 8] input "w" %w: f16[8, 8])" + unary("%x: f32[4, 8]", "exp", "%z") +
           R"(%h: f16[4, 8] = generate(%x) { a = load.f32 #0[i0, i1] b = cast.f16 a yield b }
              %f: f32[4, 8] = contract(%h, %w) fp16 )" +
           std::string(sum) + R"( @ "" ["sum"] output "y" %y )" + std::string(outputs);
  };
  const auto with = [](std::string_view op, std::string_view operands) {
    return binary("%y: f32[4, 8]", op, operands, "i0, i1", "i0, i1");
  };
  const auto rounded = [](const std::string& text, const Precisions& precisions = {Precision::kFp16}) {
    return to_string(round_residuals(parse_graph(text), precisions));
  };
  const std::string plain = block(with("add", "%x, %f"));
  EXPECT_EQ(rounded(plain), canonical(block(R"(%y: f32[4, 8] = generate(%h, %f) {
    a = load.f16 #0[i0, i1] b = cast.f32 a c = load.f32 #1[i0, i1] d = add.f32 b, c yield d })")));
  for (const Precisions& other : {Precisions{Precision::kTf32}, {Precision::kBf16}, {Precision::kFp16, {"sum"}}})
    EXPECT_EQ(rounded(plain, other), canonical(plain));
  std::string truncated = plain;
  truncated.replace(plain.find("b = cast.f16 a"), 14, "c = cast.i32 a b = cast.f16 c");
  for (const std::string& kept : {truncated, block(with("add", "%x, %f"), R"(output "x" %x)"),
                                  block(with("sub", "%x, %f")), block(with("add", "%x, %z"), R"(output "f" %f)")})
    EXPECT_EQ(rounded(kept), canonical(kept));
}

TEST(Packing, TransposesAndPadsWeights) {
  const Graph graph = parse_graph(R"(input "x" %x: f32[1, 3] %w: f32[3, 2] = constant [1, 2, 3, 4, 5, 6]
    %t: f32[2, 3] = generate(%w) { a = load.f32 #0[i1, i0] yield a }
    %y: f32[1, 2] = contract(%x, %t) strict output "y" %y)");
  EXPECT_THAT(to_string(pack_operands(graph, {parse_target("sm_80")})),
              HasSubstr("f32[2, 4] = constant [1, 3, 5, 0, 2, 4, 6, 0]"));
}

TEST(EmptyTensors, TotalsOverNothingBecomeTheirIdentities) {
  const auto product = [](int length) {
    return fmt::format(R"(input "x" %x: f32[2, {}] %y: f32[2, 1] = reduce(%x) mul [1] output "y" %y)", length);
  };
  EXPECT_EQ(to_string(remove_empty_tensors(parse_graph(product(0)))), canonical(R"(input "x" %x: f32[2, 0]
    %y: f32[2, 1] = generate() { a = literal.f32 1 yield a } output "y" %y)"));
  EXPECT_EQ(to_string(remove_empty_tensors(parse_graph(product(1)))), canonical(product(1)));
}

// The integers 0, 1 and so on, so that sums are exact in any order.
std::string counting(int rows, int length) {
  return fmt::format("%x: i64[{0}, {1}] = generate() {{ a = index.i64 {1} * i0 + i1 yield a }}", rows, length);
}

int64_t last_result(const Graph& graph) {
  verify(graph);
  const Tensor result = interpret(graph, {})[0];
  return static_cast<int64_t>(result.real_at(result.count() - 1));
}

TEST(SplitReductions, TakesTwoRoundsOnlyForFewLongRows) {
  const Architecture chip = parse_target("sm_80").newest();
  const auto total = [](int rows, int length) {
    return counting(rows, length) + fmt::format(R"( %y: i64[{}, 1] = reduce(%x) add [1] output "y" %y)", rows);
  };
  const Graph split = split_reductions(parse_graph(total(1, 70001)), chip);
  EXPECT_THAT(to_string(split), HasSubstr("i64[9, 1, 1] = reduce("));
  EXPECT_EQ(last_result(split), int64_t{70000} * 70001 / 2);
  for (const std::string& kept : {total(1, 60000), total(55, 70001)})
    EXPECT_EQ(to_string(split_reductions(parse_graph(kept), chip)), canonical(kept));
}

TEST(SplitLongRows, ScansInTilesOnlyForFewLongRows) {
  const auto totals = [](int rows, int length) {
    return counting(rows, length) + fmt::format(R"( %y: i64[{}, {}] = prefix(%x) add 1 output "y" %y)", rows, length);
  };
  const Graph split = split_long_rows(parse_graph(totals(1, 2049)));
  EXPECT_THAT(to_string(split), HasSubstr("i64[1, 9, 256] = prefix("));
  EXPECT_EQ(last_result(split), 2048 * 2049 / 2);
  for (const std::string& kept : {totals(1, 2048), totals(1024, 2049)})
    EXPECT_EQ(to_string(split_long_rows(parse_graph(kept))), canonical(kept));
}

TEST(Layouts, FollowAProductButNotAnInput) {
  const std::string operands = R"(input "a" %a: f32[2, 6, 8] input "b" %b: f32[2, 4, 8] )";
  const std::string product = operands + "%c: f32[2, 6, 4] = contract(%a, %b) strict ";
  const std::string rest = "%t: f32[2, 4, 6] = generate(%c) { a = load.f32 #0[i0, i2, i1] yield a }" +
                           unary("%y: f32[2, 4, 6]", "exp", "%t", "i0, i1, i2") + "output \"y\" %y";
  EXPECT_THAT(to_string(choose_layouts(parse_graph(product + rest))), HasSubstr("f32[2, 6, 4] = generate("));
  const std::string input = R"(input "c" %c: f32[2, 6, 4] )" + rest;
  EXPECT_EQ(to_string(choose_layouts(parse_graph(input))), canonical(input));
}

TEST(MergeProducts, InterleavesThoseThatMeetOnlyIfTheyShareAnOperand) {
  const auto gated = [](std::string_view second) {
    return fmt::format(R"(input "x" %x: f32[3, 1] input "z" %z: f32[3, 1]
      %v: f32[2, 1] = constant [1, 2] %w: f32[2, 1] = constant [3, 4]
      %gate: f32[3, 2] = contract(%x, %v) strict %up: f32[3, 2] = contract({}, %w) strict )",
                       second) +
           binary("%y: f32[3, 2]", "mul", "%gate, %up", "i0, i1", "i0, i1") + "output \"y\" %y";
  };
  const Graph merged = merge_products(parse_graph(gated("%x")));
  EXPECT_EQ(std::ranges::count_if(merged.nodes, [](const Node& node) { return node.as<Contract>(); }), 1);
  const Tensor x = Tensor::of(ElementType::kF32, {3, 1}, std::vector(3, scalar(10, ElementType::kF32)));
  EXPECT_EQ(interpret(merged, std::array{x, x})[0].real_at(1), 20 * 40);
  EXPECT_EQ(to_string(merge_products(parse_graph(gated("%z")))), canonical(gated("%z")));
}

TEST(SeparateBuffers, CopiesOnlyOutputsThatWouldShareOne) {
  const std::string start = R"(input "x" %x: f32[4] )" + unary("%y: f32[4]", "exp", "%x", "i0");
  EXPECT_EQ(to_string(separate_buffers(parse_graph(start + R"(output "a" %y output "b" %y output "c" %x)"))),
            canonical(start + R"(%b: f32[4] = generate(%y) pinned { a = load.f32 #0[i0] yield a }
                                 %c: f32[4] = generate(%x) pinned { a = load.f32 #0[i0] yield a }
                                 output "a" %y output "b" %b output "c" %c)"));
}

TEST(LastPosition, CutsTheProductBeforeTheOutput) {
  const Graph graph = parse_graph(R"(input "x" %x: f32[5, 2] %w: f32[3, 2] = constant [1, 2, 3, 4, 5, 6]
    %y: f32[5, 3] = contract(%x, %w) strict output "y" %y)");
  const std::string cut = to_string(keep_last_position(graph, "y"));
  EXPECT_THAT(cut, HasSubstr("#0[4, i1]"));
  EXPECT_THAT(cut, Not(HasSubstr("f32[5, 3]")));
  EXPECT_THROW(keep_last_position(graph, "x"), UserError);
}

Tensor numbers(ElementType type, std::vector<int64_t> shape, std::initializer_list<double> values) {
  std::vector<Scalar> elements;
  for (const double value : values) elements.push_back(scalar(value, type));
  return Tensor::of(type, std::move(shape), elements);
}

std::vector<double> elements_of(const Tensor& tensor) {
  std::vector<double> values(tensor.count());
  for (int64_t offset = 0; double& value : values) value = tensor.real_at(offset++);
  return values;
}

std::string overwriting(std::string_view how, int length = 3) {
  return fmt::format(R"(input "new" %new: f32[2, 2] input "starts" %starts: i64[2] input "past" %past: f32[2, 3]
    %present: f32[2, {}] = overwrite(%past, %new, %starts) {} output "present" %present)",
                     length, how);
}

std::vector<double> overwritten(const Graph& graph, std::initializer_list<double> starts) {
  verify(graph);
  const std::array inputs{numbers(ElementType::kF32, {2, 2}, {7, 8, 9, 10}), numbers(ElementType::kI64, {2}, starts),
                          numbers(ElementType::kF32, {2, 3}, {1, 2, 3, 4, 5, 6})};
  return elements_of(interpret(graph, inputs)[0]);
}

TEST(Overwrites, MeanTheSameExpandedAndInPlace) {
  const Graph linear = parse_graph(overwriting("1"));
  const Graph ring = parse_graph(overwriting("1 wraps"));
  const auto in_place = [](const Graph& graph) {
    const std::string text = to_string(keep_state(graph, {.finds_pairs = true}, {}));
    EXPECT_THAT(text, HasSubstr("updates shifted 1"));
    return parse_graph(text);
  };
  for (const Graph& graph : {linear, expand_overwrites(linear), in_place(linear)})
    EXPECT_THAT(overwritten(graph, {1, -1}), ElementsAre(1, 7, 8, 4, 5, 6));
  for (const Graph& graph : {ring, expand_overwrites(ring), in_place(ring)})
    EXPECT_THAT(overwritten(graph, {2, 0}), ElementsAre(8, 2, 7, 9, 10, 6));
  const Graph longer = expand_overwrites(parse_graph(overwriting("1 ends_sequences", 4)));
  EXPECT_THAT(to_string(longer), Not(HasSubstr("overwrite(")));
  EXPECT_THAT(overwritten(longer, {2, 0}), ElementsAre(1, 2, 7, 8, 9, 10, 0, 0));
}

TEST(Overwrites, AreNotInPlaceIfThePastIsStillNeeded) {
  for (const std::string& reader :
       {unary("%y: f32[2, 3]", "exp", "%past") + R"(output "y" %y)", std::string(R"(output "y" %past)")}) {
    const Graph graph = keep_state(parse_graph(overwriting("1") + " " + reader), {.finds_pairs = true}, {});
    EXPECT_THAT(to_string(graph), Not(HasSubstr("assemble(")));
  }
}

TEST(InlineTables, LeavesTheLengthOnTheDeviceOnlyIfLookupsAloneNeedIt) {
  const std::string text =
      R"(found $rows_ from 0 to 9 require non_negative($rows_ - 1) "empty" input "n" %n: i64[1] input "at" %at: i64[2]
    read(%n) [$rows_] "too long"
    %table: i64[$rows_] = generate() { a = index.i64 10 * i0 + $rows_ yield a }
    %y: i64[2] = generate(%at, %table) { a = load.i64 #0[i0] g0 = check.i64 a, $rows_ b = load.i64 #1[g0] yield b }
    output "y" %y)";
  const Graph graph = inline_tables(parse_graph(text));
  verify(graph);
  EXPECT_THAT(to_string(graph), Not(HasSubstr("read(")));
  const auto looked_up = [&](double rows, std::initializer_list<double> at) {
    return elements_of(
        interpret(graph, std::array{numbers(ElementType::kI64, {1}, {rows}), numbers(ElementType::kI64, {2}, at)})[0]);
  };
  EXPECT_THAT(looked_up(3, {1, -1}), ElementsAre(13, 23));
  EXPECT_THROW(looked_up(3, {0, 3}), UserError);
  EXPECT_THROW(looked_up(3, {0, -4}), UserError);
  EXPECT_THROW(looked_up(0, {0, 0}), UserError);
  EXPECT_THROW(looked_up(10, {0, 0}), UserError);
  for (const char* more : {R"( output "t" %table)", R"( %sum: i64[1] = reduce(%table) add [0] output "sum" %sum)"})
    EXPECT_EQ(to_string(inline_tables(parse_graph(text + more))), canonical(text + more));
}

}  // namespace
}  // namespace ingot
