#include "passes/gemv_chains.h"

#include <algorithm>

#include "passes/constant_values.h"
#include "passes/kernel_draft.h"

namespace ingot {
namespace {

constexpr int64_t kMostOperandBytes = 48 << 10;  // of shared memory, which must leave room for other blocks

class ChainFinder {
 public:
  ChainFinder(const Graph& graph, const Fusion& fusion, std::span<const std::optional<BuiltKernel>> kernels,
              const Scheduling& scheduling)
      : graph_(graph), fusion_(fusion), kernels_(kernels), scheduling_(scheduling) {
    for (const Port& output : graph.outputs) readers_[output.value].push_back(kHost);
    for (const Node& node : graph.nodes) {
      for (const Value operand : node.is_control() ? std::span(node.operands) : std::span<const Value>())
        readers_[operand].push_back(kHost);
    }
    for (int group = 0; group < std::ssize(kernels); ++group) {
      if (!kernels[group]) continue;
      launched_.push_back(group);
      for (const Value value : arguments(group, false)) readers_[value].push_back(group);
    }
  }

  std::vector<GemvChain> run() {
    std::vector<GemvChain> chains;
    for (size_t next = 0; next < launched_.size();) {
      const size_t start = next;
      GemvChain chain{.first = launched_[start]};
      while (take_product(chain, next)) chain.last = chain.products.back();
      if (chain.products.empty()) {
        ++next;
        continue;
      }
      chain.on_cuda_cores = less_equal(gemm(chain.last).rows, kMostGemvRows);
      const bool decodes = next - start > chain.products.size();
      if (decodes && is_16_bit_float(graph_.type(rows_of(chain.last)).element))
        chain.on_tensor_cores = less_equal(gemm(chain.last).rows, kMostTensorCoreGemvRows);
      if (start > 0 && chain.on_cuda_cores != 0) take_prologue(chain, launched_[start - 1]);
      chains.push_back(std::move(chain));
    }
    return chains;
  }

 private:
  static constexpr int kHost = -1;

  std::vector<Value> arguments(int group, bool written) const {
    std::vector<Value> values;
    for (int slot = 0; const Value value : kernels_[group]->arguments) {
      if (kernels_[group]->kernel.parameters[slot++].written == written) values.push_back(value);
    }
    return values;
  }

  const GemmSkeleton& gemm(int group) const { return std::get<GemmSkeleton>(kernels_[group]->kernel.skeleton); }
  Value rows_of(int group) const { return kernels_[group]->arguments[gemm(group).a.parameter]; }

  bool is_interrupted(int first, int last) const {
    return fusion_.control_nodes.upper_bound(first) != fusion_.control_nodes.upper_bound(last);
  }

  bool is_candidate(size_t position, bool decodes) {
    if (position >= launched_.size()) return false;
    const Value result = fusion_.groups[launched_[position]].members.front();
    const Node& node = *graph_.producer(result);
    return scheduling_.suits_gemv(node, graph_.type(result), decodes) &&
           proven(less(0, gemm(launched_[position]).depth)) && constants_.is_made_of_weights(graph_, node.operands[1]);
  }

  bool decodes_weights(int group, int product) const {
    const Value weights = kernels_[product]->arguments[gemm(product).b.parameter];
    return weights != rows_of(product) && arguments(group, true) == std::vector{weights} &&
           readers_.at(weights) == std::vector{product};
  }

  bool take_product(GemvChain& chain, size_t& next) {
    const bool decodes = is_candidate(next + 1, true) && decodes_weights(launched_[next], launched_[next + 1]);
    const size_t position = next + decodes;
    if (!is_candidate(position, decodes) || is_interrupted(chain.first, launched_[position])) return false;
    const int group = launched_[position];
    for (const int earlier : chain.products) {
      const GemmSkeleton& other = gemm(earlier);
      const std::vector<Value> written = arguments(earlier, true);
      if (rows_of(earlier) != rows_of(group) || other.a.offset != gemm(group).a.offset ||
          other.rows != gemm(group).rows || other.depth != gemm(group).depth ||
          std::ranges::find_first_of(written, kernels_[group]->arguments) != written.end())
        return false;
    }
    chain.products.push_back(group);
    next = position + 1;
    return true;
  }

  void take_prologue(GemvChain& chain, int group) const {
    const auto* rows = std::get_if<RowSkeleton>(&kernels_[group]->kernel.skeleton);
    const Value operand = rows_of(chain.last);
    if (!rows || rows->interleaved || !rows->columns.constant() || is_interrupted(group, chain.last)) return;
    const TensorType& type = graph_.type(operand);
    if (arguments(group, true) != std::vector{operand} || readers_.at(operand) != chain.products ||
        element_count(type.shape) != rows->rows * rows->columns ||
        byte_size(type.element, kMostGemvRows * *rows->columns.constant()) > kMostOperandBytes ||
        rows->rows.bounds().low > kMostGemvRows)
      return;
    chain.prologue = chain.first = group;
    const Expr fits = less_equal(rows->rows, kMostGemvRows);
    if (fits != chain.on_cuda_cores) chain.on_cuda_cores = chain.on_cuda_cores * fits;
  }

  const Graph& graph_;
  const Fusion& fusion_;
  std::span<const std::optional<BuiltKernel>> kernels_;
  const Scheduling& scheduling_;
  std::vector<int> launched_;
  std::map<Value, std::vector<int>> readers_;
  ConstantValues constants_;
};

// A decoded weight is only the better for not being rounded to the precision.
Local unrounded(BodyBuilder& b, Local weight) {
  const Instruction& last = b[weight];
  if (last.op == Op::kCast && is_16_bit_float(last.type) && b.type(last.arguments[0]) == ElementType::kF32)
    return last.arguments[0];
  return b.cast(weight, ElementType::kF32);
}

}  // namespace

std::vector<GemvChain> find_gemv_chains(const Graph& graph, const Fusion& fusion,
                                        std::span<const std::optional<BuiltKernel>> kernels,
                                        const Scheduling& scheduling) {
  return ChainFinder(graph, fusion, kernels, scheduling).run();
}

BuiltKernel build_gemv(const Graph& graph, const Fusion& fusion, const GemvChain& chain, bool on_tensor_cores,
                       const Scheduling& scheduling, Storage& storage) {
  KernelDraft draft(graph, fusion, storage);
  const Group& leader = fusion.groups[chain.products.front()];
  const TensorType& operand = graph.type(graph.producer(leader.members.front())->operands[0]);
  GemvSkeleton gemv{.rows = leader.rows, .depth = operand.shape.back(), .on_tensor_cores = on_tensor_cores};
  if (chain.prologue && !on_tensor_cores) {
    const Group& group = fusion.groups[*chain.prologue];
    gemv.prologue = {group.rows, group.columns, {draft.members(group)}};
  }
  gemv.a = draft.rows_of(leader, 0);
  Expr sums;
  for (const int index : chain.products) {
    const Group& group = fusion.groups[index];
    const Node& node = *graph.producer(group.members.front());
    GemvSkeleton::Product product{group.columns, static_cast<int>(node.results.size())};
    Coordinates at(operand.rank());
    at.end()[-2] = group.column() * product.ways + Expr::index("way", product.ways);
    at.back() = Expr::index("term", gemv.depth);
    product.weights.body = draft.body(
        [&](BodyBuilder& b, Inliner& inliner) { return unrounded(b, inliner.element(node.operands[1], at)); }, true);
    product.epilogue.body = draft.members(group);
    sums = sums + product.columns * product.ways;
    gemv.products.push_back(std::move(product));
  }
  const Expr flops = 2 * min(gemv.rows, gemv.most_rows()) * sums * gemv.depth;
  return std::move(draft).finish({{.skeleton = std::move(gemv)}}, scheduling, leader, flops);
}

}  // namespace ingot
