// Evaluates a body over a whole tensor, a block of elements at a time.
#pragma once

#include <span>

#include "ir/body.h"
#include "ir/tensor.h"

namespace ingot {

// `sizes` gives the symbols their values. `argument`, if the body takes one, has the result's shape.
Tensor interpret_body(const Body& body, const Shape& domain, std::span<const Tensor> operands,
                      const Substitution& sizes, const Tensor* argument = nullptr);

// The extents of `shape` for the given sizes.
std::vector<int64_t> evaluate_shape(const Shape& shape, const Substitution& sizes);

}  // namespace ingot
