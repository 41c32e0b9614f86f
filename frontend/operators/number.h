// An instruction with arithmetic operators, so that a formula reads as one.
#pragma once

#include "ir/body.h"

namespace ingot {

struct Number {
  BodyBuilder& builder;
  Local local;

  Number constant(double value) const { return {builder, builder.number(value, builder.type(local))}; }
  Number apply(Op op) const { return {builder, builder.apply(op, local)}; }
  Number apply(Op op, Number other) const { return {builder, builder.apply(op, local, other.local)}; }
  Number apply(Op op, double other) const { return apply(op, constant(other)); }
  Number operator+(auto other) const { return apply(Op::kAdd, other); }
  Number operator-(auto other) const { return apply(Op::kSub, other); }
  Number operator/(auto other) const { return apply(Op::kDiv, other); }
  Number operator*(auto other) const { return apply(Op::kMul, other); }
  Number operator<(auto other) const { return apply(Op::kLess, other); }
  Number operator==(auto other) const { return apply(Op::kEqual, other); }
  Number operator-() const { return apply(Op::kNeg); }
  Number cast(ElementType type) const { return {builder, builder.cast(local, type)}; }
  Number reciprocal() const { return constant(1).apply(Op::kDiv, *this); }
  Number clamp(double low, double high) const { return apply(Op::kMax, low).apply(Op::kMin, high); }
  Number choose(Number if_true, Number if_false) const {
    return {builder, builder.select(local, if_true.local, if_false.local)};
  }
};

}  // namespace ingot
