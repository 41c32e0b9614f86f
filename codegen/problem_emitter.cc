#include "codegen/problem_emitter.h"

#include <fmt/ranges.h>

#include "codegen/body_emitter.h"
#include "codegen/kernel_entries.h"

namespace ingot {
namespace {

// Writes the constants and the functions that a skeleton asks its problem for.
class ProblemEmitter {
 public:
  ProblemEmitter(const Kernel& kernel, ExprEmitter& expr) : kernel_(kernel), context_{kernel, expr, functions} {}

  void operator()(const PointwiseSkeleton& s) {
    constant("kWidth", s.main.width);
    if (s.transposition) {
      constant("kLanesAlong", s.transposition->lanes_along);
      extent("lines", s.count / (s.transposition->line_items * s.main.width));
      extent("line_items", s.transposition->line_items);
    } else {
      constant("kHasTail", s.tail.size() > 0);
      extent("count", s.count);
    }
    function("void compute(Index item)", [&] { emit_vector_body(context_, s.main); });
    if (s.tail.size() > 0) function("void compute_tail(Index element)", [&] { emit_scalar_body(context_, s.tail); });
  }

  void operator()(const RowSkeleton& s) {
    constants.line(
        "using Team = ingot::RowTeam<Index, {}, {}, {}, {}>;  // threads, teams, items in registers, interleaved",
        s.threads_per_row, s.rows_per_block, s.resident_items, s.interleaved);
    constant("kWidth", s.body.width);
    extent("rows", s.rows);
    extent("columns", s.columns);
    function("void compute(Index row, const Team& team)", [&] { emit_row_body(context_, s); });
  }

  void operator()(const PrefixSkeleton& s) {
    const ElementType type = s.input[s.input.result].type;
    constants.line("using Element = {};", cpp_type(type));
    extent("rows", s.rows);
    extent("columns", s.columns);
    functions.line("static __device__ Element identity() {{ return {}; }}",
                   cpp_literal(identity(s.combiner, type), type));
    combine(s.combiner, type);
    function("Element input(Index row, Index column)", [&] { emit_scalar_body(context_, s.input); });
    function("void finish(Index row, Index item, Element total)",
             [&] { emit_scalar_body(context_, s.epilogue.body, "total"); });
  }

  void operator()(const SortSkeleton& s) {
    constants.line("using Key = {};", cpp_type(s.key[s.key.result].type));
    constant("kSlots", s.slots);
    constant("kRowsPerBlock", s.rows_per_block);
    extent("rows", s.rows);
    extent("columns", s.columns);
    function("Key key(Index row, Index column)", [&] { emit_scalar_body(context_, s.key); });
    function("void finish(Index row, Index item, int source)",
             [&] { emit_scalar_body(context_, s.epilogue.body, "source"); });
  }

  void operator()(const ScatterSkeleton& s) {
    const ElementType type = kernel_.parameters[s.target].type;
    constants.line("using Element = {};", cpp_type(type));
    constant("kAdds", s.combiner == Op::kAdd);
    constant("kKeepsGreatest", s.combiner == Op::kMax);
    extent("count", s.count);
    extent("size", s.size);
    functions.line("__device__ Element* target() const {{ return {}; }}", parameter_name(kernel_, s.target));
    combine(s.combiner, type);
    function("int64_t offset(Index element)", [&] { emit_scalar_body(context_, s.offset); });
    function("Element value(Index element)", [&] { emit_scalar_body(context_, s.value); });
  }

  void operator()(const GemmSkeleton& s) {
    const ElementType type = kernel_.parameters[s.a.parameter].type;
    constants.line("using Element = {};", cpp_type(type));
    constant("kConstantB", kernel_.parameters[s.b.parameter].is_weight);
    if (kernel_.uses_tensor_cores()) {
      constant("kRoundedA", s.a.rounded || type != ElementType::kF32);
      constant("kRoundedB", s.b.rounded || type != ElementType::kF32);
    }
    if (kernel_.uses_wgmma()) {
      if (s.a.strides) constant("kBatchedA", s.a.strides->batch_stride != 0);
      if (s.b.strides) constant("kBatchedB", s.b.strides->batch_stride != 0);
      constant("kHasWindows", s.windows.has_value());
      constant("kHasBoxedResult", s.boxed_result.has_value());
      if (s.windows) windows(*s.windows);
    }
    if (kernel_.uses_wgmma() || !s.library_calls.empty()) extent("batches", s.batches);
    if (s.split_storage) partial_sums(*s.split_storage);
    extent("rows", s.rows);
    extent("columns", s.columns);
    extent("depth", s.depth);
    constant("kGathersA", s.a.inside.has_value());
    operand("a", s.a);
    operand("b", s.b);
    epilogue(s.epilogue, s.ways);
    if (kernel_.uses_wgmma() && s.boxed_result) boxed_result(*s.boxed_result);
  }

  void operator()(const GemvSkeleton& s) {
    const ElementType type = kernel_.parameters[s.a.parameter].type;
    constants.line("using Element = {};", cpp_type(type));
    constant("kOperandBytes", s.prologue ? byte_size(type, kMostGemvRows * largest_value(s.prologue->columns)) : 0);
    extent("rows", s.rows);
    extent("depth", s.depth);
    if (s.prologue)
      functions.line("__device__ void keep_rows_in(Element* memory) {{ {} = memory; }}",
                     parameter_name(kernel_, s.a.parameter));
    operand("a", s.a);
  }

  void operator()(const GemvSkeleton::Product& s) {
    constant("kWidth", s.weights.width);
    constant("kWays", s.ways);
    constant("kColumnsEach", s.columns_each);
    extent("columns", s.columns);
    function("auto weights(Index column, Index way, Index item)", [&] { emit_decoder(context_, s.weights); });
    function("auto prepare(Index batch, Index row, Index item)", [&] { emit_epilogue(context_, s.epilogue, s.ways); });
  }

  void operator()(const AttentionSkeleton& s) {
    constants.line("using Element = {};", cpp_type(kernel_.parameters[s.q.parameter].type));
    constant("kDepth", s.depth);
    constant("kColumns", s.columns);
    constant("kZeroUndefinedRows", s.zero_undefined_rows);
    extent("rows", s.rows);
    extent("keys", s.keys);
    extent("columns", s.columns);
    if (s.single_row) {
      extent("batches", s.batches);
      partial_sums(s.single_row->storage);
    }
    constant("kHasWindow", s.window.has_value());
    if (s.window) key_window(*s.window);
    operand("q", s.q);
    operand("k", s.k);
    operand("v", s.v);
    function("float score(Index batch, Index row, Index key, float product)",
             [&] { emit_scalar_body(context_, s.score, "product"); });
    epilogue(s.epilogue, 1);
  }

  Writer constants{1};
  Writer functions{1};

 private:
  template <class T>
  void constant(std::string_view name, T value) {
    constants.line("static constexpr {} {} = {};", std::is_same_v<T, bool> ? "bool" : "int", name, value);
  }

  void extent(std::string_view name, Expr value) {
    functions.line("__device__ Index {}() const {{ return {}; }}", name, context_.expr(value));
  }

  void partial_sums(const SplitStorage& storage) {
    functions.line("__device__ void* partial_sums() const {{ return {}; }}",
                   parameter_name(kernel_, storage.parameter));
  }

  void combine(Op combiner, ElementType type) {
    functions.line("static __device__ Element combine(Element a, Element b) {{ return {}; }}",
                   combination(combiner, type, "a", "b"));
  }

  void function(std::string_view signature, const std::function<void()>& statements) {
    functions.line("");
    functions.open("INGOT_DEVICE {} const", signature);
    statements();
    functions.close();
  }

  void operand(std::string_view name, const RowOperand& rows) {
    if (rows.inside) {
      function(fmt::format("bool {}_has_chunk(Index batch, Index row, Index chunk)", name), [&] {
        std::vector<std::string> conditions;
        for (const Expr condition : *rows.inside) conditions.push_back(fmt::format("({})", context_.expr(condition)));
        functions.line("return {};", conditions.empty() ? "true" : fmt::to_string(fmt::join(conditions, " & ")));
      });
    }
    const std::string_view part =
        rows.inside ? "chunk(Index batch, Index row, Index chunk)" : "row(Index batch, Index row)";
    function(fmt::format("const {}* {}_{}", cpp_type(kernel_.parameters[rows.parameter].type), name, part), [&] {
      functions.line("return &{}[{}];", parameter_name(kernel_, rows.parameter), context_.expr(rows.offset));
    });
  }

  void epilogue(const VectorBody& body, int ways) {
    constant("kWidth", body.width);
    constant("kWays", ways);
    function("auto prepare(Index batch, Index row, Index item)", [&] { emit_epilogue(context_, body, ways); });
  }

  void key_window(const KeyWindow& window) {
    constant("kWindowFollowsData", window.follows_data());
    constants.line("static constexpr float kHiddenScore = {};",
                   cpp_literal(scalar(window.hidden_score, ElementType::kF32), ElementType::kF32));
    function("Index first_key(Index batch, Index row)", [&] { emit_scalar_body(context_, window.first); });
    function("Index key_end(Index batch, Index row)", [&] { emit_scalar_body(context_, window.end); });
  }

  void windows(const ImageWindows& windows) {
    const auto axis = [&](size_t index) {
      return fmt::format("{{{}, {}, {}, {}, {}}}", windows.image[index], windows.window[index], windows.strides[index],
                         windows.dilations[index], windows.padding[index]);
    };
    functions.line("// Channels; then down and across: pixels, taps, stride, dilation and padding.");
    functions.line("static constexpr INGOT_INLINE ingot::Windows windows() {{ return {{{}, {}, {}}}; }}",
                   windows.channels, axis(0), axis(1));
  }

  void boxed_result(const BoxedResult& result) {
    constants.line("using Result = {};", cpp_type(kernel_.parameters[result.parameter].type));
    function("auto prepare_pair(Index batch, Index row, Index item)", [&] {
      functions.line("constexpr int kWidth = {};", result.pair.width);
      emit_epilogue(context_, result.pair, 1);
    });
  }

  const Kernel& kernel_;
  BodyContext context_;
};

}  // namespace

std::vector<ProblemText> emit_problem(const Kernel& kernel, ExprEmitter& expr) {
  std::vector<ProblemText> texts;
  const auto add = [&](std::string name, const auto& part) {
    ProblemEmitter emitter(kernel, expr);
    if (texts.empty()) emitter.constants.line("using Index = {};", kernel.wide_indices ? "int64_t" : "int");
    emitter(part);
    texts.push_back({std::move(name), std::move(emitter.constants), std::move(emitter.functions)});
  };
  std::visit([&](const auto& skeleton) { add(problem_name(kernel), skeleton); }, kernel.skeleton);
  if (const auto* gemv = std::get_if<GemvSkeleton>(&kernel.skeleton)) {
    if (gemv->prologue) add(prologue_name(kernel), *gemv->prologue);
    for (size_t index = 0; index < gemv->products.size(); ++index)
      add(product_name(kernel, index), gemv->products[index]);
  }
  return texts;
}

}  // namespace ingot
