#include "passes/schedule.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/attention_tiles.h"
#include "passes/candidates.h"
#include "passes/cost_model.h"
#include "passes/gemm_schedules.h"
#include "passes/gemv_schedules.h"
#include "passes/key_window.h"
#include "passes/tensor_maps.h"
#include "passes/vector_bodies.h"

namespace ingot {
namespace {

// Whether the tensors that a body sweeps have neighbouring rows, rather than columns, side by side.
bool rows_are_adjacent(const Body& body, Expr row, Expr column) {
  int votes = 0;
  for (const Instruction& access : body.instructions) {
    if (!is_access(access) || !depends_on(access.indices[0], row) || !depends_on(access.indices[0], column)) continue;
    votes += (split(access.indices[0], row.atom()).slope == 1) - (split(access.indices[0], column.atom()).slope == 1);
  }
  return votes > 0;
}

// Many rows fill the GPU with a warp each, which needs no barrier; few rows need all the threads that they can use.
int team_for(uint64_t items, int width, double rows, const Architecture& chip) {
  const uint64_t items_each = rows >= 16.0 * chip.multiprocessors ? kResidentElements / width : 1;
  const uint64_t threads =
      std::max(std::bit_ceil((items + items_each - 1) / items_each), std::min<uint64_t>(std::bit_ceil(items), 32));
  return static_cast<int>(std::clamp<uint64_t>(threads, 2, 512));
}

// The heavy kernels count rows, columns and blocks in 32 bits; only offsets may be wider.
void require_countable(std::initializer_list<Expr> counts) {
  for (const Expr count : counts) {
    if (largest_value(count) > INT32_MAX - 1024)
      refuse("a matrix product has over 2^31 rows, columns or tiles; use smaller dimensions");
  }
}

double magnitude(Expr expr) {
  double sum = 0;
  double inner = 0;
  for (const Term& term : expr.terms()) {
    double product = std::abs(static_cast<double>(term.coefficient));
    for (const Atom* factor : term.factors) {
      product *= std::max({-static_cast<double>(factor->bounds.low), static_cast<double>(factor->bounds.high), 1.0});
      for (const Expr operand : factor->operands) inner = std::max(inner, magnitude(operand));
    }
    sum += product;
  }
  return std::max(sum, inner);
}

void schedule(RowSkeleton& skeleton, Expr column, const Architecture& chip) {
  constexpr int kMostInterleavedReductions = 8;  // each takes 4 KB of shared memory
  const Body& body = skeleton.body.body;
  const double rows = typical(skeleton.rows);
  const int64_t columns = largest_value(skeleton.columns);
  const bool is_thread_enough = columns <= 16 || rows >= 512.0 * chip.multiprocessors;
  skeleton.interleaved =
      columns <= 4 || (rows_are_adjacent(body, Expr::index("row", skeleton.rows), column) &&
                       (is_thread_enough || std::ranges::count(body.instructions, Op::kReduce, &Instruction::op) <=
                                                kMostInterleavedReductions));
  if (skeleton.interleaved) {
    skeleton.body = widen(body, column, skeleton.columns, 1);
    skeleton.rows_per_block =
        is_thread_enough
            ? 128
            : static_cast<int>(std::clamp<uint64_t>(std::bit_ceil<uint64_t>(largest_value(skeleton.rows)), 8, 32));
    skeleton.threads_per_row = is_thread_enough
                                   ? 1
                                   : static_cast<int>(std::min<uint64_t>(std::bit_floor<uint64_t>(columns / 4),
                                                                         512 / skeleton.rows_per_block));
  } else {
    skeleton.body = vectorise(body, column, skeleton.columns, skeleton.columns);
    skeleton.threads_per_row = team_for(columns / skeleton.body.width, skeleton.body.width, rows, chip);
    skeleton.rows_per_block = std::max(128 / skeleton.threads_per_row, 1);
  }
  keep_row_in_registers(skeleton);
  if (largest_value(skeleton.rows) / skeleton.rows_per_block >= INT32_MAX)
    refuse("a reduction has too many rows; use smaller dimensions");
}

void schedule(PrefixSkeleton& skeleton, Expr column) {
  skeleton.epilogue = widen(skeleton.epilogue.body, column, skeleton.columns, 1);
}

void schedule(SortSkeleton& skeleton, Expr column) {
  skeleton.epilogue = widen(skeleton.epilogue.body, column, skeleton.columns, 1);
  skeleton.slots = static_cast<int>(std::bit_ceil<uint64_t>(std::max<int64_t>(largest_value(skeleton.columns), 2)));
  skeleton.rows_per_block = std::max(256 / skeleton.slots, 1);
}

void schedule(GemmSkeleton& skeleton, const Problem& problem, const Scheduling& scheduling) {
  if (scheduling.target.hopper() && skeleton.precision != Precision::kStrict) find_tensor_maps(skeleton, problem);
  choose_schedules(skeleton, problem.operands(), scheduling);
  const Expr columns = skeleton.columns / skeleton.ways;
  // A vector's sums must fit the narrowest tile.
  skeleton.epilogue = vectorise(skeleton.epilogue.body, problem.column, columns, columns, 8 / skeleton.ways);
  const Expr tiles = std::visit(
      [&](const auto& tile) {
        return ceil_divide(skeleton.rows, tile.rows) * ceil_divide(skeleton.columns, tile.columns);
      },
      skeleton.schedules.back().portable);
  require_countable({skeleton.rows, skeleton.columns, skeleton.depth, skeleton.batches * tiles});
}

void schedule(AttentionSkeleton& skeleton, Expr column, ElementType operands, const Scheduling& scheduling) {
  choose_tiles(skeleton, operands, scheduling.target, scheduling.variants);
  skeleton.window = find_key_window(skeleton);
  // Keys beyond a length that is data may be stale, so they are left out even where that saves nothing.
  if (skeleton.window && !skeleton.window->follows_data() && largest_value(skeleton.keys) <= skeleton.tile.keys)
    skeleton.window.reset();
  if (skeleton.rows == 1 ||
      (scheduling.is_decoder && skeleton.rows.bounds().low <= 1 && skeleton.keys != skeleton.rows))
    skeleton.single_row = split_keys(skeleton, 2 * scheduling.target.newest().multiprocessors);
  skeleton.epilogue = vectorise(skeleton.epilogue.body, column, skeleton.columns, skeleton.columns);
  require_countable(
      {skeleton.rows, skeleton.keys, skeleton.batches * ceil_divide(skeleton.rows, 16 * skeleton.tile.warps)});
}

// Whether any index, or any step on the way to one, can pass 32 bits.
bool needs_wide_indices(const Kernel& kernel) {
  constexpr double kLimit = INT32_MAX - (1 << 20);  // threads past the end still compute their own number
  return std::ranges::any_of(kernel.expressions(), [](Expr expr) { return magnitude(with_remainders(expr)) > kLimit; });
}

}  // namespace

bool Scheduling::suits_gemv(const Node& node, const TensorType& result, bool decodes) const {
  const auto* contract = node.as<Contract>();
  if (!has_gemv || !contract || contract->gathers || contract->precision == Precision::kBytes ||
      result.element != ElementType::kF32)
    return false;
  const Interval rows = result.shape.end()[-2].bounds();
  const bool has_tensor_cores = decodes && is_16_bit_float(operand_type(contract->precision));
  return element_count(std::span(result.shape).first(result.rank() - 2)) == 1 &&
         (is_decoder ? rows.low : rows.high) <= (has_tensor_cores ? kMostTensorCoreGemvRows : kMostGemvRows);
}

Skeleton estimate_schedule(const Problem& problem, const Scheduling& scheduling) {
  Skeleton skeleton = problem.kernel.skeleton;
  const Architecture& chip = scheduling.target.newest();
  std::visit(Overloaded{[&](PointwiseSkeleton& s) { vectorise(s, problem.column); },
                        [&](RowSkeleton& s) { schedule(s, problem.column, chip); },
                        [&](GemvSkeleton& s) {
                          schedule_gemv(s, chip);
                          for (const GemvSkeleton::Product& product : s.products)
                            require_countable({product.columns, s.depth});
                        },
                        [](ScatterSkeleton&) {}, [&](GemmSkeleton& s) { schedule(s, problem, scheduling); },
                        [&](AttentionSkeleton& s) { schedule(s, problem.column, problem.operands(), scheduling); },
                        [&](auto& s) { schedule(s, problem.column); }},
             skeleton);
  return skeleton;
}

Kernel complete_kernel(const Problem& problem, Skeleton skeleton) {
  Kernel kernel{problem.kernel.name, problem.kernel.parameters, std::move(skeleton)};
  const auto add_scratch = [&](SplitStorage& storage) {
    storage.parameter = static_cast<int>(kernel.parameters.size());
    kernel.parameters.push_back({problem.sums(), /*written=*/true});
  };
  if (auto* gemm = std::get_if<GemmSkeleton>(&kernel.skeleton)) {
    gemm->split_storage = storage_for(*gemm);
    if (gemm->split_storage) add_scratch(*gemm->split_storage);
  }
  auto* attention = std::get_if<AttentionSkeleton>(&kernel.skeleton);
  if (attention && attention->single_row) add_scratch(attention->single_row->storage);
  kernel.wide_indices = needs_wide_indices(kernel);
  return kernel;
}

Kernel schedule(const Problem& problem, const Scheduling& scheduling) {
  Skeleton skeleton = estimate_schedule(problem, scheduling);
  Tuning tuning = scheduling.advisor ? scheduling.advisor(problem) : Tuning{};
  if (!scheduling.tile.empty()) tuning.winners.clear();
  tuning.winners = apply_winners(problem, scheduling.target, tuning.winners, skeleton);
  Kernel kernel = complete_kernel(problem, std::move(skeleton));
  kernel.tuning = std::move(tuning);
  return kernel;
}

}  // namespace ingot
