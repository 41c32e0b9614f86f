// Tensor operations with ONNX's conventions (broadcasting, negative axes), built from the IR's primitives.
#pragma once

#include <functional>
#include <span>

#include "frontend/import_state.h"
#include "frontend/operand.h"
#include "ir/generate.h"

namespace ingot {

inline Shape joined(std::initializer_list<std::span<const Expr>> parts) {
  Shape all;
  for (const std::span<const Expr> part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

class TensorBuilder {
 public:
  using Locals = std::span<const Local>;

  TensorBuilder(ImportState& state, Origin origin)
      : graph(state.imported.graph), origin(std::move(origin)), state_(state) {}

  // What the operator demands of sizes. It is refused now if it cannot hold, and checked at run time if it may not.
  void require(Expr condition, std::string_view demand);
  Expr require_equal(Expr a, Expr b, std::string_view what);
  static int axis(int64_t axis, int rank);
  void warn(std::string_view message) { state_.warnings.push_back(fmt::format("{}: {}", describe(origin), message)); }

  // shape_folding.cc: the elements of a small tensor that are needed now, as plain numbers or as sizes.
  std::vector<int64_t> integers(const Operand& operand);
  std::vector<double> reals(const Operand& operand);
  Scalar number(const Operand& operand);                  // in the compute type
  using PartialSizes = std::vector<std::optional<Expr>>;  // none for an element that depends on data
  PartialSizes partial_sizes(const Operand& operand, bool may_fix_inputs = true);
  std::optional<Shape> known_sizes(const Operand& operand);  // never fixes an input

  // found_sizes.cc: sizes that may depend on data. The run then waits for them, and fails if one is out of range.
  Shape sizes(const Operand& operand);  // extents of the node's result, which --bounds limits
  Shape sizes(const Operand& operand, Interval range, std::string_view demand);
  Shape clamped_sizes(const Operand& operand, Interval range);  // only those that depend on data are clamped
  Shape read_sizes(const Operand& operand, const PartialSizes& known, Interval range, std::string_view demand);
  // The same for the extents of a tensor: those that are read have a product of at most `most`.
  Shape read_extents(const Operand& operand, const PartialSizes& known, int64_t most, std::string_view demand);
  // An extent of the node's result that is at most `most`, where each step along it holds `elements_each`.
  Expr read_count(const Operand& count, Expr most, Expr elements_each = 1);
  Expr new_size(Interval range);
  // From --bounds, under the name of the node or of one of its outputs. `what` says what a missing one would bound.
  std::optional<int64_t> given_bound();
  int64_t bound(std::string_view what);
  std::string bound_remedy() const;
  // Differs for each run of a context, and for each trip of the loops around the node.
  Expr draw() const;

  Operand import(Value value);  // an input or a constant
  Operand constant(Tensor data);
  Port output(std::string name, const Operand& operand);
  Operand filled(double value, ElementType type, Shape shape = {});
  Operand from_sizes(const Shape& elements, Shape shape);
  Operand generate(Shape shape, ElementType type, const std::function<Local(GenerateBuilder&)>& element);
  // Broadcasts the operands. The result's type is the first operand's unless it is given.
  Operand map(const std::vector<Operand>& operands, const std::function<Local(BodyBuilder&, Locals)>& element,
              std::optional<ElementType> type = std::nullopt);
  Operand apply(Op op, const Operand& operand);
  Operand apply(Op op, const Operand& left, const Operand& right);
  Operand cast(const Operand& operand, ElementType type);

  Operand view(const Operand& operand, Shape shape, const std::function<Coordinates(const Coordinates&)>& source);
  Operand reshape(const Operand& operand, Shape shape);
  Operand transpose(const Operand& operand, const std::vector<int>& permutation);
  Operand slice(const Operand& operand, int axis, Expr start, Expr extent, int64_t step = 1);
  Shape broadcast(const Shape& a, const Shape& b);
  Operand expand(const Operand& operand, const Shape& shape);  // refuses unless the operand broadcasts to it
  static Coordinates broadcast_source(const Shape& source, const Shape& shape, const Coordinates& at);

  // The result has `extent` along the shift's axis.
  Operand overwrite(const Overwrite& how, const Operand& old, const Operand& fresh, const Operand& starts, Expr extent);

  // The axes keep an extent of 1.
  Operand reduce(Op combiner, const Operand& operand, std::vector<int> axes);
  Operand mean(const Operand& operand, const std::vector<int>& axes);

  Graph& graph;
  Origin origin;
  std::vector<std::string> bound_names;  // by which --bounds can name the node, the preferred one first

  ImportState& state() const { return state_; }

 private:
  bool merge_to_satisfy(Expr condition);
  Shape read(const Operand& operand, const PartialSizes& known, const std::function<Expr()>& make_size,
             std::optional<int64_t> most_product, std::string_view demand);
  Body recipe(const Operand& operand, int64_t offset);
  static void check_size(const TensorType& type);
  Operand wrap(Value value, ElementType type) const { return {value, type, graph.shape(value)}; }
  // An element that depends on data is left empty.
  std::vector<std::optional<Instruction>> evaluate(const Operand& operand, bool may_fix_inputs);
  std::vector<Instruction> evaluate_or_refuse(const Operand& operand);

  ImportState& state_;
};

}  // namespace ingot
