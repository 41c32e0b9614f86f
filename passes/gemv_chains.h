// Neighbouring kernels that one GEMV replaces when there are few rows: a norm, the products that read it, and the
// decoding of their weights.
#pragma once

#include <optional>
#include <vector>

#include "passes/build_kernel.h"

namespace ingot {

// Each number is a group's.
struct GemvChain {
  int first = 0;
  int last = 0;
  std::optional<int> prologue;
  std::vector<int> products;
  // Conditions on the sizes. Where only the second holds, the GEMV runs on tensor cores, after the norm's own kernel.
  Expr on_cuda_cores;
  Expr on_tensor_cores;
};

// `kernels` has one for each group that is launched. The chains are in order, and apart.
std::vector<GemvChain> find_gemv_chains(const Graph& graph, const Fusion& fusion,
                                        std::span<const std::optional<BuiltKernel>> kernels,
                                        const Scheduling& scheduling);

BuiltKernel build_gemv(const Graph& graph, const Fusion& fusion, const GemvChain& chain, bool on_tensor_cores,
                       const Scheduling& scheduling, Storage& storage);

}  // namespace ingot
