#include "passes/library_candidates.h"

#include <algorithm>

#include "passes/image_windows.h"
#include "passes/tensor_maps.h"

namespace ingot {
namespace {

constexpr int kChoices = 3;

// For an epilogue of width 1.
std::optional<LibraryEpilogue> fused_epilogue(const Problem& problem) {
  const auto& gemm = std::get<GemmSkeleton>(problem.kernel.skeleton);
  const Body& body = gemm.epilogue.body;
  const Expr dense =
      (Expr::index("batch", gemm.batches) * gemm.rows + Expr::index("row", gemm.rows)) * gemm.columns + problem.column;
  const auto store = std::ranges::find(body.instructions, Op::kStore, &Instruction::op);
  if (gemm.ways != 1 || std::ranges::count(body.instructions, Op::kStore, &Instruction::op) != 1 ||
      store->indices[0] != dense || store->guard != kNoLocal)
    return std::nullopt;

  LibraryEpilogue epilogue{store->slot};
  const Instruction* value = &body[store->arguments[0]];
  // The bias and the addend have the output's type.
  if (value->op == Op::kCast && value->type == problem.operands()) value = &body[value->arguments[0]];
  const auto peel = [&](Op op, const auto& takes) {
    for (int side = 0; side < 2 && value->op == op; ++side) {
      if (!takes(body[value->arguments[side]])) continue;
      value = &body[value->arguments[1 - side]];
      return true;
    }
    return false;
  };
  const auto takes_term = [&](const Instruction& term) {
    const Instruction& load = term.op == Op::kCast && term.type == ElementType::kF32 ? body[term.arguments[0]] : term;
    if (load.op != Op::kLoad || load.guard != kNoLocal || load.type != store->type) return false;
    std::optional<int>& role = load.indices[0] == dense ? epilogue.addend : epilogue.bias;
    if (role || (load.indices[0] != dense && load.indices[0] != problem.column)) return false;
    role = load.slot;
    return true;
  };
  if (value->type != ElementType::kF32) return std::nullopt;
  epilogue.has_relu =
      peel(Op::kMax, [](const Instruction& other) { return other.op == Op::kLiteral && other.literal.real() == 0; });
  while (peel(Op::kAdd, takes_term)) continue;
  return value->op == Op::kArgument ? std::optional(epilogue) : std::nullopt;
}

// Those that run the chip's code.
Interval capabilities_of(const Field& field) {
  if (field.has_wgmma()) return {field.chip.capability, field.chip.capability};
  return {field.chip.capability, &field.chip == &field.target.newest() ? INT32_MAX : (&field.chip)[1].capability - 1};
}

std::optional<LibraryCall> call_for(const GemmSkeleton& gemm, const Field& field) {
  const ElementType type = field.problem.operands();
  const std::optional<OperandStrides> b = strides_of(gemm.b, gemm.batches, gemm.columns, gemm.depth);
  // The kernel that finishes stored sums counts them in 32 bits.
  if (!b || (!is_16_bit_float(type) && type != ElementType::kF32) ||
      largest_value(gemm.batches * gemm.columns) > INT32_MAX / field.rows.high)
    return std::nullopt;
  LibraryCall call{.rows = field.rows, .capabilities = capabilities_of(field), .b = *b};
  if (const std::optional<OperandStrides> a = strides_of(gemm.a, gemm.batches, gemm.rows, gemm.depth)) {
    call.a = *a;
    call.epilogue = fused_epilogue(field.problem);
    return call;
  }
  if (!field.libraries.contains("cudnn") || b->start != 0 || b->row_stride != gemm.depth || !gemm.columns.constant())
    return std::nullopt;
  call.windows = find_image_windows(gemm, field.problem.image, type);
  return call.windows ? std::optional(call) : std::nullopt;
}

}  // namespace

std::string library_of(std::string_view schedule) {
  const std::string_view name = schedule.substr(0, schedule.find(','));
  return std::string(std::ranges::count(kLibraries, name) > 0 ? name : "");
}

std::vector<Candidate> library_candidates(const GemmSkeleton& scheduled, const Field& field) {
  std::optional<LibraryCall> call = call_for(scheduled, field);
  if (!call || !field.libraries.contains(std::string(call->library()))) return {};
  std::vector<Candidate> list;
  for (; call->choice < kChoices; ++call->choice) {
    list.push_back({.name = fmt::format("{},choice={}", call->library(), call->choice),
                    .apply = [chosen = *call](Skeleton& skeleton) {
                      std::vector<LibraryCall>& calls = std::get<GemmSkeleton>(skeleton).library_calls;
                      calls.insert(calls.begin(), chosen);
                    }});
  }
  return list;
}

}  // namespace ingot
