// Chooses how a kernel runs: vector widths, threads, tiles and the width of indices.
#pragma once

#include "passes/problem.h"

namespace ingot {

// Tells what trials have found for a problem.
using Advisor = std::function<Tuning(const Problem&)>;

struct Scheduling {
  const Target& target;
  int variants = 1;         // the most schedules for one product
  std::string_view tile;    // the name of one that products take if they can
  bool is_decoder = false;  // it has a state, so most runs will have one position, whatever the ranges
  bool has_gemv = false;
  Advisor advisor;  // may be empty

  // For a node whose second operand is a weight, and the type of its result. `decodes` if that is stored as codes.
  bool suits_gemv(const Node& node, const TensorType& result, bool decodes) const;
};

// By the advisor's winners, and otherwise by the cost model. If the result has scratch(), that is one more parameter.
Kernel schedule(const Problem& problem, const Scheduling& scheduling);

// Its two halves, between which a candidate may change the skeleton.
Skeleton estimate_schedule(const Problem& problem, const Scheduling& scheduling);
Kernel complete_kernel(const Problem& problem, Skeleton skeleton);

}  // namespace ingot
