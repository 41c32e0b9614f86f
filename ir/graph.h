// Graph: a model as pure, typed SSA over a few tensor primitives.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "ir/body.h"
#include "ir/port_role.h"
#include "ir/tensor.h"

namespace ingot {

// What the operands of a product are rounded to. Sums are kept in the compute type whatever it is.
// kBytes is no choice of the user's: it takes i8 or u8 by i8 into i32, or e4m3 by e4m3 into f32, as they are.
enum class Precision : uint8_t { kStrict, kTf32, kFp16, kBf16, kBytes };
std::string_view name(Precision precision);
std::optional<Precision> precision_named(std::string_view name);
// The type that f32 operands are stored in.
ElementType operand_type(Precision precision);
ElementType sum_type(Precision precision, ElementType operands);

struct Constant {
  Tensor data;
  bool operator==(const Constant&) const = default;
};

// Each element is the body's result at its coordinates i0, i1, ...; the body loads from operands wherever it likes.
// Elementwise maps, views, concatenations and gathers are all of this one form, so they compose by substitution.
struct Generate {
  Body body;
  bool pinned = false;  // its layout was chosen for a consumer, so it must be stored
  bool operator==(const Generate&) const = default;
};

// Combines along `axes` (ascending), which keep an extent of 1, in any order.
struct Reduce {
  Op combiner = Op::kAdd;
  std::vector<int> axes;
  bool operator==(const Reduce&) const = default;
};

// Element i along `axis` combines elements 0 to i.
struct Prefix {
  Op combiner = Op::kAdd;
  int axis = 0;
  bool operator==(const Prefix&) const = default;
};

// [batch..., M, K] and [batch..., N, K] give [batch..., M, N], in their sum_type. With two results, the first has the
// even columns of that and the second the odd ones, so that one thread has both.
struct Contract {
  Precision precision = Precision::kStrict;
  // The first operand is never stored. It is a view or a padded view of a tensor that is, in which each 16 bytes of its
  // rows lie together or are all padding.
  bool gathers = false;
  bool operator==(const Contract&) const = default;
};

// softmax(score(Q K^T)) V for Q [batch..., M, D], K [batch..., N, D] and V [batch..., N, E]. The score body ranges
// over [batch..., M, N], takes the product as its argument, and may load from the operands after the first three.
struct Attention {
  Precision precision = Precision::kStrict;
  Body score;
  bool zero_undefined_rows = false;  // a row whose softmax is NaN (all keys at -inf, say) gives zeros
  bool operator==(const Attention&) const = default;
};

// The operands are a tensor like the result, i64 offsets into it, and a value for each offset. Each value is combined
// into the element at its offset, in any order; one whose offset is outside the tensor is left out.
struct Scatter {
  Op combiner = Op::kAdd;
  bool operator==(const Scatter&) const = default;
};

// Where the least of each row's u32 or u64 keys are, as i32 and in ascending order; equal keys keep their order. Rows
// lie along the last axis, and the result's may be shorter than the operand's.
struct Sort {
  bool operator==(const Sort&) const = default;
};

// Moves what is written along `axis`, by an i64 start for each index of axis 0. With a negative start nothing is
// written. Any other must leave room for it all, unless the axis `wraps` around.
struct Shift {
  int axis = 1;
  bool wraps = false;
  bool operator==(const Shift&) const = default;
};

// The operands are a tensor, new elements and the shift's starts. The result is that tensor with those written into it.
struct Overwrite {
  Shift shift;
  // The new elements end their sequence, so the result may be longer than the tensor. After them it has zeros or, if it
  // is updated in place, what was there.
  bool ends_sequences = false;
  bool operator==(const Overwrite&) const = default;
};

// Puts each part, an operand, where its `places` say: they map its coordinates to the result's, and no two elements
// meet. What computes a part stores it there at once.
struct Assemble {
  std::vector<Coordinates> places;
  // The first operand is then no part, but a state's buffer, which is also the result's. Otherwise the parts fill it.
  bool updates = false;
  std::optional<Shift> shift;  // of an update, whose second operand is then the starts
  bool operator==(const Assemble&) const = default;
};

// The rest are control nodes: the host runs them, and they may define sizes, which later nodes can mention.

// Runs one of ir/routines.h, which see the characters of strings. No other node takes or gives the type string.
struct Call {
  std::string routine;
  std::string text;
  std::vector<int64_t> numbers;
  bool operator==(const Call&) const = default;
};

// Runs a function of the user's, which enqueues kernels of its own. Operands and results are dense.
struct Custom {
  struct Attribute {
    std::string name;
    std::vector<double> numbers;
    std::string text;
    bool operator==(const Attribute&) const = default;
  };

  int source = 0;  // of the Program's
  std::string function;
  std::vector<Attribute> attributes;
  bool operator==(const Custom&) const = default;
};

// Makes sizes of the elements of an i64 vector, and has no result. A size outside its symbol's range fails the run.
struct ReadSizes {
  Shape sizes;
  std::string message;
  bool operator==(const ReadSizes&) const = default;
};

struct Graph;
using Region = std::shared_ptr<const Graph>;

// Runs the first region if the condition holds, else the second. Both take the operands. `sizes` get the values of that
// region's Graph::sizes.
struct If {
  Expr condition;
  Shape sizes;
  std::array<Region, 2> regions;
  bool operator==(const If&) const = default;
};

// Runs `body` on the operands for each `trip` below `count`, while `going` holds.
//
// The first `carried` of the body's outputs replace as many of its inputs for the next trip, and end up as results. The
// other outputs are stacked along a new first axis. `sizes` are carried likewise, from `first` on, by Graph::sizes.
struct Loop {
  Region body;
  int carried = 0;
  Expr trip;
  Expr count;
  Expr going = 1;
  Expr trips;  // how many there were: `count` if `going` is 1, and else a symbol that this defines
  Shape sizes;
  Shape first;
  bool operator==(const Loop&) const = default;
};

using Operation = std::variant<Constant, Generate, Reduce, Prefix, Contract, Attention, Scatter, Sort, Overwrite,
                               Assemble, Call, Custom, ReadSizes, If, Loop>;

// The position of a tensor in Graph::values.
using Value = int;

// Where a node comes from.
struct Origin {
  std::string label;               // what it computes, in a word that can be part of a kernel's name: "layer_norm"
  std::vector<std::string> nodes;  // the ONNX nodes, or the initializer

  void absorb(const Origin& other);
};

struct Node {
  Operation operation;
  std::vector<Value> operands;
  std::vector<Value> results;
  Origin origin;

  template <class T>
  const T* as() const {
    return std::get_if<T>(&operation);
  }
  bool is_control() const { return as<Call>() || as<Custom>() || as<ReadSizes>() || as<If>() || as<Loop>(); }
  std::span<const Region> regions() const;
  std::span<const Value> parts() const {
    return std::span(operands).last(as<Assemble>() ? as<Assemble>()->places.size() : 0);
  }
};

// A size that the caller chooses at each run. It is the whole extent of at least one input axis.
struct Dimension {
  Expr symbol;
  std::string label;          // the model's name for it. Axes that share a name may have symbols of their own.
  bool is_on_device = false;  // in a Program: kernels read it from memory, so one CUDA graph serves all values above 0
};

// What the sizes must satisfy, beyond their ranges. It is checked as soon as they are all known.
struct Requirement {
  Expr condition;
  std::string message;
};

// Of an input that the context supplies, and of the output that becomes that input in the next run.
struct StateForm {
  int growing_axis = -1;  // which starts empty; with none, the tensor starts as zeros
  // Both are one buffer, in which the growing axis has its largest extent. Otherwise two buffers take turns.
  bool is_in_place = false;
  bool is_overwritten = false;  // in place, wherever a run's data says. What no run has written is zero
  ElementType model_type = ElementType::kF32;
};

struct Port {
  std::string name;
  Value value = 0;
  // What the caller sees, if that is not the value's type: elements narrower than a byte leave as a list of bytes, and
  // a state may fill a part of its buffer.
  std::optional<TensorType> declared;
  PortRole role;
  std::optional<StateForm> state;  // such ports come last, in one order among the inputs and the outputs
};

struct Graph {
  struct Definition {
    TensorType type;
    int node = -1;  // -1 for an input
  };

  std::vector<Dimension> dimensions;
  std::vector<Requirement> requirements;
  std::vector<std::string> strings;  // those with the handles 1, 2, ...; a region uses the outermost graph's
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Shape sizes;              // what a region hands back beside its outputs
  std::vector<Node> nodes;  // each after the nodes whose results it uses
  std::vector<Definition> values;

  Value add_input(std::string name, TensorType type);
  std::vector<Value> add(Operation operation, std::vector<Value> operands, std::vector<TensorType> results,
                         Origin origin);
  Value add(Operation operation, std::vector<Value> operands, TensorType result, Origin origin);

  // References are valid until the next `add`.
  const TensorType& type(Value value) const { return values[value].type; }
  const Shape& shape(Value value) const { return values[value].type.shape; }
  const Node* producer(Value value) const { return values[value].node < 0 ? nullptr : &nodes[values[value].node]; }
  template <class T>
  const T* defined_by(Value value) const {
    return producer(value) ? producer(value)->as<T>() : nullptr;
  }

  // Whether `value` only rearranges the elements of one other tensor.
  bool is_view(Value value) const;
  // The same, but that it is zero wherever one of some conditions on its coordinates fails.
  bool is_padded_view(Value value) const;
  // Whether `value` only converts each element of one other tensor.
  bool is_cast(Value value) const;
  // For each value, the nodes that use it.
  std::vector<std::vector<int>> users() const;
};

// For messages: `node "name"`.
std::string describe(const Origin& origin);

// How many of a node's first operands are the matrices of a product: 2, 3 or none.
inline int matrix_operand_count(const Node& node) { return node.as<Contract>() ? 2 : node.as<Attention>() ? 3 : 0; }

// The shape that an Attention's score body ranges over.
Shape score_shape(const Graph& graph, const Node& attention);

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

}  // namespace ingot
