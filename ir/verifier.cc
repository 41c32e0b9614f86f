#include "ir/verifier.h"

#include <algorithm>

#include "ir/printer.h"
#include "ir/routines.h"
#include "ir/sizes.h"

namespace ingot {
namespace {

void expect(bool holds, std::string_view invariant) {
  if (!holds) fail("expected {}", invariant);
}

class GraphVerifier {
 public:
  GraphVerifier(const Graph& graph, std::vector<const Atom*> symbols) : graph_(graph), symbols_(std::move(symbols)) {
    for (const Dimension& dimension : graph.dimensions) symbols_.push_back(dimension.symbol.atom());
  }

  void run() {
    for (const Port& input : graph_.inputs) {
      expect(exists(input.value) && !graph_.producer(input.value), "a plain input");
      in_scope(graph_.shape(input.value));
    }
    for (const Port& output : graph_.outputs) expect(exists(output.value), "an output that is defined");
    for (int index = 0; index < std::ssize(graph_.nodes); ++index) {
      const Node& node = graph_.nodes[index];
      in_context(node.results.empty() ? describe(node.origin) : fmt::format("%{}", node.results[0]),
                 [&] { check_node(node, index); });
    }
    for (const Requirement& requirement : graph_.requirements) in_scope({requirement.condition});
    in_scope(graph_.sizes);
  }

 private:
  bool exists(Value value) const { return value >= 0 && value < std::ssize(graph_.values); }
  const TensorType& operand(const Node& node, int index) const { return graph_.type(node.operands[index]); }
  const TensorType& result(const Node& node) const { return graph_.type(node.results[0]); }

  static void in_scope(Expr expr, const std::vector<const Atom*>& scope) {
    for (const Atom* variable : variables(expr)) {
      if (std::ranges::find(scope, variable) == scope.end()) fail("{} is not defined here", variable->name);
    }
  }

  void in_scope(const Shape& exprs) const {
    for (const Expr expr : exprs) in_scope(expr, symbols_);
  }

  void define(const Shape& sizes) {
    for (const Expr size : sizes) {
      expect(size.atom() && is_found(size.atom()) && std::ranges::count(symbols_, size.atom()) == 0, "a new symbol");
      symbols_.push_back(size.atom());
    }
  }

  void check_node(const Node& node, int index) {
    for (const Value operand : node.operands) {
      expect(exists(operand) && graph_.values[operand].node < index, "operands that are defined earlier");
    }
    expect(node.results.size() == 1 || node.is_control() || node.as<Contract>(), "one result");
    for (const std::vector<Value>* values : {&node.operands, &node.results}) {
      for (const Value value : *values)
        expect(node.as<Call>() || is_computable(graph_.type(value).element), "handles in place of strings");
    }
    std::visit([&](const auto& operation) { check(operation, node); }, node.operation);
    for (const Value result : node.results) {
      expect(graph_.values.at(result).node == index, "one definition");
      in_scope(graph_.shape(result));
    }
  }

  void check_body(const Body& body, const Node& node, const Shape& domain, ElementType type) const {
    std::vector<const Atom*> scope = symbols_;
    for (const Expr coordinate : coordinates_of(domain)) scope.push_back(coordinate.atom());
    for (Local local = 0; local < body.size(); ++local) {
      const Instruction& instruction = body[local];
      for (const Local needed : body.dependencies(local)) expect(needed >= 0 && needed < local, "SSA order in a body");
      if (instruction.op == Op::kCheck) scope.push_back(instruction.indices.at(0).atom());
      for (const Expr index : instruction.indices) in_scope(index, scope);
      expect(instruction.guard == kNoLocal || body[instruction.guard].type == ElementType::kBool, "a bool guard");
      check_instruction(body, instruction, node);
    }
    expect(body.result >= 0 && body.result < body.size() && body[body.result].type == type,
           "a body of the result's type");
  }

  void check_instruction(const Body& body, const Instruction& instruction, const Node& node) const {
    const auto takes = [&](std::initializer_list<ElementType> types) {
      return std::ranges::equal(instruction.arguments, types, {}, [&](Local local) { return body[local].type; });
    };
    const Op op = instruction.op;
    const ElementType type = instruction.type;
    expect(op != Op::kStore && op != Op::kReduce, "stores and reductions only in kernels");
    expect(op != Op::kArgument || node.as<Attention>(), "an argument only in a score");
    if (op == Op::kLoad) {
      expect(instruction.slot >= 0 && instruction.slot < std::ssize(node.operands), "a load from an operand");
      const TensorType& source = operand(node, instruction.slot);
      expect(source.element == type && source.shape.size() == instruction.indices.size(),
             "a load that fits its operand");
    }
    if (op == Op::kBitcast)
      expect(bit_width(body[instruction.arguments.at(0)].type) == bit_width(type), "a bitcast between equal widths");
    if (op == Op::kSelect) expect(takes({ElementType::kBool, type, type}), "a select between equal types");
    if (is_unary(op)) expect(takes({type}) && accepts(op, type), "an operand that the operation accepts");
    if (is_binary(op)) {
      const ElementType left = body[instruction.arguments.at(0)].type;
      expect(takes({left, left}) && accepts(op, left) && type == (is_comparison(op) ? ElementType::kBool : left),
             "operands that the operation accepts");
    }
  }

  static void check_combiner(Op combiner, ElementType type) {
    const bool known = combiner == Op::kAdd || combiner == Op::kMul || combiner == Op::kMin || combiner == Op::kMax;
    expect(known && accepts(combiner, type), "an associative combiner");
  }

  // The type of a [batch..., M, K] times the transpose of a [batch..., N, K].
  static TensorType product(const TensorType& a, const TensorType& b, Precision precision) {
    expect(a.rank() >= 2 && a.rank() == b.rank(), "matrices of one rank");
    const bool takes_bytes = precision == Precision::kBytes;
    expect(b.element == (takes_bytes && a.element == ElementType::kU8 ? ElementType::kI8 : a.element),
           "matrices of one type");
    expect(std::equal(a.shape.begin(), a.shape.end() - 2, b.shape.begin()), "equal batch axes");
    expect(a.shape.back() == b.shape.back(), "equal depths");
    expect(takes_bytes                       ? b.element == ElementType::kI8 || b.element == ElementType::kF8E4M3FN
           : precision == Precision::kStrict ? !is_16_bit_float(a.element)
                                             : a.element == ElementType::kF32 || a.element == operand_type(precision),
           "operands that suit the precision");
    TensorType type{sum_type(precision, a.element), a.shape};
    type.shape.back() = b.shape[b.rank() - 2];
    return type;
  }

  void check(const Constant& constant, const Node& node) const {
    expect(node.operands.empty() && constant.data.type() == result(node), "data of the result's type");
  }

  void check(const Generate& generate, const Node& node) const {
    expect(!is_packed(result(node).element), "elements of whole bytes");
    check_body(generate.body, node, result(node).shape, result(node).element);
  }

  void check(const Reduce& reduce, const Node& node) const {
    expect(node.operands.size() == 1, "one operand");
    TensorType type = operand(node, 0);
    check_combiner(reduce.combiner, type.element);
    for (int previous = -1; const int axis : reduce.axes) {
      expect(axis > std::exchange(previous, axis) && axis < type.rank(), "ascending axes of the operand");
      type.shape[axis] = 1;
    }
    expect(type == result(node), "reduced axes of extent 1");
  }

  void check(const Prefix& prefix, const Node& node) const {
    expect(node.operands.size() == 1 && operand(node, 0) == result(node), "one operand of the result's type");
    expect(prefix.axis >= 0 && prefix.axis < result(node).rank(), "an axis of the operand");
    check_combiner(prefix.combiner, result(node).element);
  }

  void check(const Contract& contract, const Node& node) const {
    expect(node.operands.size() == 2, "two operands");
    expect(node.results.size() == 1 || (node.results.size() == 2 && graph_.type(node.results[1]) == result(node)),
           "one result, or two of one type");
    const TensorType whole = product(operand(node, 0), operand(node, 1), contract.precision);
    TensorType joined = result(node);
    if (joined.rank() > 0) joined.shape.back() = joined.shape.back() * std::ssize(node.results);
    expect(whole == joined, "the product's type");
  }

  void check(const Attention& attention, const Node& node) const {
    expect(node.operands.size() >= 3 && operand(node, 2).rank() >= 2, "Q, K and V");
    const TensorType scores = product(operand(node, 0), operand(node, 1), attention.precision);
    check_body(attention.score, node, scores.shape, ElementType::kF32);
    TensorType values = operand(node, 2);
    std::swap(values.shape.back(), values.shape[values.rank() - 2]);
    expect(product({operand(node, 0).element, scores.shape}, values, attention.precision) == result(node),
           "the attention's type");
  }

  void check(const Scatter& scatter, const Node& node) const {
    expect(node.operands.size() == 3 && operand(node, 0) == result(node), "a target, offsets and values");
    expect(operand(node, 1) == TensorType{ElementType::kI64, operand(node, 2).shape} &&
               operand(node, 2).element == result(node).element,
           "an offset for each value");
    expect(bit_width(result(node).element) >= 32, "elements that can be updated atomically");
    check_combiner(scatter.combiner, result(node).element);
  }

  void check(const Sort& /*sort*/, const Node& node) const {
    expect(node.operands.size() == 1 && result(node).rank() > 0, "rows of keys");
    TensorType type = operand(node, 0);
    expect(type.rank() > 0 && (type.element == ElementType::kU32 || type.element == ElementType::kU64), "rows of keys");
    type.shape.back() = result(node).shape.back();
    expect(result(node) == TensorType{ElementType::kI32, type.shape}, "as many rows of positions");
  }

  static void check_shift(const Shift& shift, const TensorType& starts, const TensorType& whole) {
    expect(shift.axis > 0 && shift.axis < whole.rank(), "a shift along an axis after the first");
    expect(starts == TensorType{ElementType::kI64, {whole.shape[0]}}, "a start for each sequence");
  }

  void check(const Overwrite& overwrite, const Node& node) const {
    expect(node.operands.size() == 3, "a tensor, new elements and starts");
    check_shift(overwrite.shift, operand(node, 2), result(node));
    const int axis = overwrite.shift.axis;
    for (const int index : {0, 1}) {
      TensorType type = operand(node, index);
      if (axis < type.rank() && (index == 1 || overwrite.ends_sequences)) type.shape[axis] = result(node).shape[axis];
      expect(type == result(node), "operands that fit the result");
    }
  }

  void check(const Assemble& assemble, const Node& node) const {
    expect(node.operands.size() == assemble.places.size() + assemble.updates + assemble.shift.has_value(),
           "a place for each part");
    expect(assemble.updates || !assemble.shift, "a shift only in an update");
    if (assemble.shift) check_shift(*assemble.shift, operand(node, 1), result(node));
    expect(!assemble.updates || operand(node, 0) == result(node), "a state of the result's type");
    for (int index = 0; const Value part : node.parts()) {
      const Coordinates& place = assemble.places[index++];
      expect(graph_.type(part).element == result(node).element && std::ssize(place) == result(node).rank(),
             "parts that fit the result");
      std::vector<const Atom*> scope = symbols_;
      for (const Expr coordinate : coordinates_of(graph_.shape(part))) scope.push_back(coordinate.atom());
      for (const Expr coordinate : place) in_scope(coordinate, scope);
    }
  }

  void check(const Call& call, const Node& node) const {
    const Routine& routine = routine_of(call);
    expect(node.operands.size() == routine.operands.size() && call.numbers.size() >= routine.least_numbers &&
               node.results.size() == 1 && result(node).element == routine.result &&
               result(node).rank() >= routine.added_axes,
           "what the routine takes and gives");
    const Shape shape(result(node).shape.begin(), result(node).shape.end() - routine.added_axes);
    for (int index = 0; const ElementType type : routine.operands)
      expect(operand(node, index++) == TensorType{type, shape}, "operands of the routine's types, and of one shape");
  }

  static void check(const Custom& /*custom*/, const Node& node) { expect(!node.results.empty(), "a result"); }

  void check(const ReadSizes& read, const Node& node) {
    expect(node.operands.size() == 1 && node.results.empty() &&
               operand(node, 0) == TensorType{ElementType::kI64, {std::ssize(read.sizes)}},
           "an element for each size");
    define(read.sizes);
  }

  void check_region(const Graph& region, const Shape& sizes, size_t inputs, size_t outputs) const {
    GraphVerifier(region, symbols_).run();
    expect(region.sizes.size() == sizes.size() && region.inputs.size() == inputs && region.outputs.size() == outputs,
           "a region that takes the operands and gives the results and sizes");
  }

  // `general` mentions the `sizes` where `actual` has their `values`.
  static void check_instance(const TensorType& actual, TensorType general, const Shape& sizes, const Shape& values) {
    for (Expr& extent : general.shape) extent = substitute(extent, substitution_for(sizes, values));
    if (actual != general) fail("expected {} to be {}", to_string(actual), to_string(general));
  }

  void check(const If& branch, const Node& node) {
    in_scope({branch.condition});
    for (const Region& region : branch.regions) {
      check_region(*region, branch.sizes, node.operands.size(), node.results.size());
      for (int index = 0; const Port& input : region->inputs)
        check_instance(operand(node, index++), region->type(input.value), {}, {});
      for (int index = 0; const Port& output : region->outputs)
        check_instance(region->type(output.value), graph_.type(node.results[index++]), branch.sizes, region->sizes);
    }
    define(branch.sizes);
  }

  void check(const Loop& loop, const Node& node) {
    in_scope({loop.count});
    in_scope(loop.first);
    define(loop.sizes);
    in_scope({loop.going});
    define({loop.trip});
    const Graph& body = *loop.body;
    check_region(body, loop.sizes, node.operands.size(), node.results.size());
    symbols_.pop_back();
    if (loop.going != 1) define({loop.trips});
    expect((loop.going != 1 || loop.trips == loop.count) && loop.first.size() == loop.sizes.size() &&
               loop.carried >= 0 && loop.carried <= std::min(std::ssize(node.operands), std::ssize(node.results)),
           "a count of trips, and a start for all that is carried");
    for (int index = 0; const Port& input : body.inputs)
      check_instance(operand(node, index++), body.type(input.value), loop.sizes, loop.first);
    for (int index = 0; index < std::ssize(node.results); ++index) {
      const TensorType& whole = graph_.type(node.results[index]);
      TensorType part = body.type(body.outputs[index].value);
      if (index < loop.carried) {
        expect(whole == body.type(body.inputs[index].value), "a carried tensor to keep its type");
        check_instance(part, whole, loop.sizes, body.sizes);
      } else {
        part.shape.insert(part.shape.begin(), loop.trips);
        expect(part == whole, "a stack of what each trip gives");
      }
    }
  }

  const Graph& graph_;
  std::vector<const Atom*> symbols_;
};

}  // namespace

void verify(const Graph& graph) { GraphVerifier(graph, {run_number().atom()}).run(); }

}  // namespace ingot
