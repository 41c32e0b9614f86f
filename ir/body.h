// The scalar language: straight-line, typed SSA that computes one element. Graph nodes and kernels both embed it.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "ir/scalar.h"
#include "ir/shape.h"

namespace ingot {

// The position of an instruction in its body, which also stands for its result.
using Local = int;
inline constexpr Local kNoLocal = -1;

//   op         arguments   indices        meaning
//   kLiteral                              `literal`
//   kIndex                 expression     its value, which fits the integer or bool type
//   kArgument                             what the surrounding node or skeleton hands in: a score, or sum `slot`
//   kLoad                  coordinates    the element of operand `slot`; in a kernel, at one flat offset
//   kCheck     position    variable       defines the variable as the position, counted from the end if negative; one
//                                         outside the variable's extent fails the run, and 0 is used in its place
//   kStore     value       offset         kernels only: writes to parameter `slot`
//   kReduce    value                      kernels only: combines the value over the row with `combiner`
struct Instruction {
  Op op = Op::kLiteral;
  ElementType type = ElementType::kF32;
  std::vector<Local> arguments;
  std::vector<Expr> indices;
  Local guard = kNoLocal;  // where it is false, no memory is touched, a load gives any value and no check fails
  int slot = 0;
  Op combiner = Op::kAdd;
  Scalar literal;

  bool operator==(const Instruction&) const = default;
  size_t hash() const;
};

struct Body {
  std::vector<Instruction> instructions;
  Local result = kNoLocal;  // none in a body that only stores

  const Instruction& operator[](Local local) const { return instructions[local]; }
  int size() const { return static_cast<int>(instructions.size()); }
  bool has(Op op) const;
  // What `local` needs: its arguments, its guard and the checks whose variables it mentions.
  std::vector<Local> dependencies(Local local) const;
  // For each instruction, whether it depends on `variable` or the argument, other than through a kReduce.
  std::vector<bool> varying_with(Expr variable) const;

  bool operator==(const Body&) const = default;
};

// Builds a body, sharing equal instructions and folding only what leaves every result bit for bit the same, except
// that small whole powers become products. Integer arithmetic on indices becomes index expressions.
class BodyBuilder {
 public:
  Local literal(Scalar value, ElementType type);
  Local number(double value, ElementType type) { return literal(scalar(value, type), type); }
  Local index(Expr value, ElementType type = ElementType::kI64);
  Local condition(Expr value) { return index(value, ElementType::kBool); }
  Local argument(ElementType type, int slot = 0);
  Local load(int slot, ElementType type, Coordinates indices, Local guard = kNoLocal);
  Expr check(Local position, Expr extent, Local guard = kNoLocal);
  void store(int slot, Expr offset, Local value, Local guard = kNoLocal);
  Local reduce(Op combiner, Local value);
  Local cast(Local value, ElementType type);
  Local bitcast(Local value, ElementType type);  // refuses unless the widths are equal
  Local select(Local condition, Local if_true, Local if_false);
  Local apply(Op op, Local left, Local right = kNoLocal);
  // Like `apply`, but divides by a constant through its reciprocal, which can change the last bit.
  Local apply_relaxed(Op op, Local left, Local right);

  // How a body is copied into this one. A function that is left empty copies the instruction as it is.
  struct Splice {
    Substitution variables;
    Local guard = kNoLocal;  // is added to every load and check
    Local argument = kNoLocal;
    std::function<Local(const Instruction& load, const Coordinates& indices, Local guard)> load;
    std::function<Expr(Local position, Expr extent, Local guard)> check;
    // For unary and binary operations, whose `right` is kNoLocal if they have none.
    std::function<Local(Op op, Local left, Local right)> operation;
  };
  Local splice(const Body& body, Splice how);

  const Instruction& operator[](Local local) const { return body_[local]; }
  int size() const { return body_.size(); }
  ElementType type(Local local) const { return body_[local].type; }
  // The value of an integer or bool instruction that depends on no data.
  std::optional<Expr> as_expr(Local local) const;

  // The instructions that the result and the stores need.
  Body finish(Local result = kNoLocal) const;

 private:
  Local add(Instruction instruction);
  Local apply_unary(Op op, Local operand);
  Local both(Local guard, Local other);
  bool is_literal(Local local, double value) const;
  std::optional<Local> fold_indices(Op op, Local left, Local right);
  std::optional<Local> fold_identities(Op op, Local left, Local right);

  Body body_;
  std::unordered_multimap<size_t, Local> by_hash_;
  std::vector<Local> checks_;
};

}  // namespace ingot
