// The passes from Graph to Graph, each in a file of its name. pipeline.cc says why they run in their order.
#pragma once

#include "ir/graph.h"
#include "passes/precisions.h"
#include "passes/schedule.h"
#include "passes/state_pairs.h"

namespace ingot {

// Where an If would wait for its condition, and nothing but its values depends on that, computes both regions and
// selects between their results. Index checks only count in the one that is taken.
Graph flatten_branches(const Graph& graph);

// Replaces empty tensors, and sums over nothing, with literals, so that no kernel has an axis that is always empty.
Graph remove_empty_tensors(const Graph& graph);

// Divides sorts that no block can hold, and long running totals, into tiles.
Graph split_long_rows(const Graph& graph);

// Moves scalars, sizes and coordinates into the bodies that use them, folds there, and drops copies. It also turns a
// constant triangle or band of bools, such as a stored causal mask, into the comparisons that it spells, and a
// constant count into its index, so that attention can tell which keys they hide.
Graph simplify(const Graph& graph);

// Evaluates nodes whose operands are constant, unless that would copy or enlarge a weight.
Graph fold_constants(const Graph& graph);

Graph eliminate_common_subexpressions(const Graph& graph);

// Marks the ports of the state, and moves them last. A cache that is appended to or overwritten is updated in place,
// and stored as a product reads it.
Graph keep_state(const Graph& graph, const StateRequest& request, const Precisions& precisions, const Log& log = {});

// Turns each Overwrite that updates no state in place into a Generate of its whole result.
Graph expand_overwrites(const Graph& graph);

// Cuts an output down to the last position on its last axis but one, and the product before it to the rows for that.
Graph keep_last_position(Graph graph, const std::string& output);

// Finds softmax(f(Q K^T)) V by what its elements compute, whatever views and operators spell it.
Graph recognise_attention(const Graph& graph, const Log& log = {}, int64_t largest_head = 256);

// Names softmaxes and norms, and has them multiply each row by one reciprocal instead of dividing each element.
Graph recognise_norms(const Graph& graph, const Log& log = {});

// Where both operands of a product are dequantised bytes, multiplies the bytes, and applies their zero points and
// scales to the sums.
Graph narrow_quantised(const Graph& graph, bool has_fp8, const Log& log = {});

// Reduces in two rounds where there are too few rows, and too long ones, to keep the chip busy.
Graph split_reductions(const Graph& graph, const Architecture& chip);

// Computes each tensor in the order in which its operands lie in memory, which keeps images channels-last.
Graph choose_layouts(const Graph& graph);

// Gives f32 products the precision, and stores their operands in its type. Everything else stays in f32, as do
// products of depth 1, such as a rotary embedding's positions by its frequencies.
Graph set_precision(const Graph& graph, const Precisions& precisions);

// Where a tensor is needed only as a 16-bit operand and as a residual, the residual is that operand too.
Graph round_residuals(const Graph& graph, const Precisions& precisions);

// Where a size is read from the device only as the length of tables that a formula fills, computes what is looked up in
// them instead, and leaves the size there.
Graph inline_tables(const Graph& graph);

// Where a graph updates a cache, gives its keys, values and queries each a product whose epilogue they can be.
Graph project_into_place(const Graph& graph);

// Makes one product of those that multiply one tensor by different weights: Q, K and V side by side, or the two of a
// gated unit interleaved.
Graph merge_products(const Graph& graph, const Log& log = {});

// Lays out the operands of products for asynchronous copies: weights now, other tensors by a pinned copy. The
// overlapping windows of a convolution are gathered by the product instead, and codes that a GEMV can read stay codes.
Graph pack_operands(const Graph& graph, const Scheduling& scheduling, const Log& log = {});

// Copies each tensor whose buffer is not its own to choose: an output that is an input or another output, say, or what
// a Scatter or a Loop overwrites. It enters regions.
Graph separate_buffers(const Graph& graph);

}  // namespace ingot
