#include "codegen/body_emitter.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

namespace ingot {
namespace {

std::string operation(Op op, ElementType type, const std::string& a, const std::string& b = "") {
  const bool logical = type == ElementType::kBool;
  static const std::map<Op, std::string_view> kAnyInfix = {{Op::kEqual, "=="}, {Op::kLess, "<"}, {Op::kLessEqual, "<="},
                                                           {Op::kAnd, "&"},    {Op::kOr, "|"},   {Op::kXor, "^"}};
  static const std::map<Op, std::string_view> kFloatInfix = {{Op::kAdd, "+"}, {Op::kSub, "-"}, {Op::kDiv, "/"}};
  static const std::map<Op, std::string_view> kMathNames = {
      {Op::kAbs, "fabs"}, {Op::kRound, "rint"}, {Op::kRem, "fmod"}};
  if (kAnyInfix.contains(op)) return fmt::format("{} {} {}", a, kAnyInfix.at(op), b);
  if (op == Op::kNot) return (logical ? "!" : "~") + a;
  const std::string arguments = is_binary(op) ? a + ", " + b : a;
  const bool own = op == Op::kMul || op == Op::kMin || op == Op::kMax || op == Op::kSign || op == Op::kRoundTf32 ||
                   op == Op::kFastTanh;
  if (own || !is_float(type)) return fmt::format("ingot::{}({})", name(op), arguments);
  if (kFloatInfix.contains(op)) return fmt::format("{} {} {}", a, kFloatInfix.at(op), b);
  if (op == Op::kNeg) return "-" + a;
  return fmt::format("{}{}({})", kMathNames.contains(op) ? kMathNames.at(op) : name(op),
                     type == ElementType::kF32 ? "f" : "", arguments);
}

class BodyEmitter {
 public:
  BodyEmitter(const BodyContext& context, const Body& body, int width,
              std::function<std::string(int slot)> argument = {})
      : kernel_(context.kernel),
        expr_(context.expr),
        out_(context.out),
        body_(body),
        width_(width),
        lane_(VectorBody{.width = width}.lane()),
        per_lane_(width > 1 ? body.varying_with(lane_) : std::vector<bool>(body.size())),
        argument_(std::move(argument)),
        names_(body.size()) {}

  const std::string& name_of(Local local) const { return names_[local]; }

  void emit_all() {
    std::vector<Local> all(body_.size());
    std::iota(all.begin(), all.end(), 0);
    emit_lanes(all, [] {});
  }

  // Returns a function with those parameters.
  void emit_deferred(std::string_view parameters, const std::function<void()>& finish_lane) {
    // Without lanes, what waits is all that follows from the sums. Stores always do.
    const std::vector<bool> waits = width_ > 1 ? per_lane_ : body_.varying_with(Expr::index("lane", 2));
    std::vector<Local> early;
    std::vector<Local> late;
    for (Local local = 0; local < body_.size(); ++local) {
      const Op op = body_[local].op;
      const bool is_early = op != Op::kStore && (!waits[local] || moves_vector(local));
      (is_early ? early : late).push_back(local);
    }
    emit_before_lanes(early);
    out_.open("return [=]({})", parameters);
    emit_lanes(late, finish_lane);
    out_.close(";");
  }

  void emit_rows(const RowSkeleton& skeleton) {
    const std::vector<bool> per_item = body_.varying_with(skeleton.body.variable("item", skeleton.columns));
    std::vector<bool> per_column(body_.size());
    std::vector<int> rounds(body_.size());  // how many reductions must be complete first
    for (Local local = 0; local < body_.size(); ++local) {
      per_column[local] = per_item[local] || per_lane_[local];
      for (const Local needed : body_.dependencies(local)) rounds[local] = std::max(rounds[local], rounds[needed]);
      rounds[local] += body_[local].op == Op::kReduce;
    }
    const std::vector<Sweep> sweeps = plan_sweeps(per_column, rounds, skeleton.resident_items > 0);
    for (int round = 0; round < std::ssize(sweeps); ++round) {
      for (Local local = 0; local < body_.size(); ++local) {
        if (per_column[local] || rounds[local] != round || body_[local].op == Op::kReduce) continue;
        if (body_[local].op == Op::kStore) out_.open("if (team.is_leader())");
        emit(local, body_[local].op == Op::kCheck ? "team.is_active()" : "");
        if (body_[local].op == Op::kStore) out_.close();
      }
      emit_sweep(sweeps[round], skeleton.resident_items);
    }
  }

 private:
  struct Sweep {
    std::vector<Local> computed;
    std::vector<Local> reductions;
    std::set<Local> kept;  // in registers, for later sweeps
  };

  std::vector<Sweep> plan_sweeps(const std::vector<bool>& per_column, const std::vector<int>& rounds,
                                 bool resident) const {
    std::vector<Sweep> sweeps(std::ranges::max(rounds) + 1);
    std::map<Local, Sweep*> first_computed;
    for (int round = 0; round < std::ssize(sweeps); ++round) {
      Sweep& sweep = sweeps[round];
      std::vector<bool> needed(body_.size());
      for (Local local = body_.size() - 1; local >= 0; --local) {
        const Op op = body_[local].op;
        if (op == Op::kReduce && rounds[local] == round + 1) {
          sweep.reductions.insert(sweep.reductions.begin(), local);
          needed[body_[local].arguments[0]] = true;
        }
        if (!per_column[local] || !(needed[local] || (op == Op::kStore && rounds[local] == round))) continue;
        const bool keepable = resident && op != Op::kCheck && op != Op::kIndex && (per_lane_[local] || width_ == 1);
        if (const auto [earlier, is_new] = first_computed.emplace(local, &sweep); keepable && !is_new) {
          earlier->second->kept.insert(local);
          continue;
        }
        sweep.computed.insert(sweep.computed.begin(), local);
        for (const Local dependency : body_.dependencies(local)) needed[dependency] = true;
      }
    }
    return sweeps;
  }

  void emit_sweep(const Sweep& sweep, int resident_items) {
    if (sweep.computed.empty() && sweep.reductions.empty()) return;
    const auto kept_name = [&](Local local) {
      return fmt::format("kept{}[slot]{}", local, width_ > 1 ? "[lane]" : "");
    };
    for (const Local local : sweep.kept) {
      out_.line("{} kept{}[{}]{};", type_of(local), local, resident_items, width_ > 1 ? "[kWidth]" : "");
    }
    for (const Local local : sweep.reductions) {
      names_[local] = fmt::format("total{}", local);
      out_.line("{} {} = {};", type_of(local), names_[local],
                cpp_literal(identity(body_[local].combiner, body_[local].type), body_[local].type));
    }
    out_.open("team.sweep([&](Index item, int slot)");
    emit_lanes(sweep.computed, [&] {
      for (const Local local : sweep.kept) out_.line("{} = {};", kept_name(local), names_[local]);
      for (const Local local : sweep.reductions) {
        const Instruction& reduce = body_[local];
        out_.line("{} = {};", names_[local],
                  operation(reduce.combiner, reduce.type, names_[local], names_[reduce.arguments[0]]));
      }
    });
    out_.close(");");
    for (const Local local : sweep.kept) names_[local] = kept_name(local);
    for (const Local local : sweep.reductions) {
      out_.line("{0} = team.combine({0}, []({1} a, {1} b) {{ return {2}; }});", names_[local], type_of(local),
                operation(body_[local].combiner, body_[local].type, "a", "b"));
    }
  }

  void emit_before_lanes(const std::vector<Local>& locals) {
    for (const Local local : locals) {
      const Instruction& access = body_[local];
      if (!per_lane_[local]) {
        emit(local);
      } else if (moves_vector(local) && access.op == Op::kLoad) {
        out_.line("const auto v{} = ingot::{}<kWidth>({}{});", local, is_packed(access.type) ? "load_packed" : "load",
                  vector_address(access), access.guard == kNoLocal ? "" : ", " + names_[access.guard]);
        names_[local] = fmt::format("v{}[lane]", local);
      } else if (moves_vector(local)) {
        out_.line("ingot::Vector<{}, kWidth> v{};", type_of(local), local);
      }
    }
  }

  // `finish_lane` writes the statements that end each lane's work.
  void emit_lanes(const std::vector<Local>& locals, const std::function<void()>& finish_lane) {
    emit_before_lanes(locals);
    if (width_ > 1) {
      out_.line("#pragma unroll");
      out_.open("for (Index lane = 0; lane < kWidth; ++lane)");
    }
    for (const Local local : locals) {
      if (per_lane_[local] && !moves_vector(local)) emit(local);
      if (moves_vector(local) && body_[local].op == Op::kStore)
        out_.line("v{}[lane] = {};", local, names_[body_[local].arguments[0]]);
    }
    finish_lane();
    if (width_ > 1) out_.close();
    for (const Local local : locals) {
      if (moves_vector(local) && body_[local].op == Op::kStore)
        out_.line("{}ingot::store({}, v{});", condition_of(body_[local]), vector_address(body_[local]), local);
    }
  }

  bool moves_vector(Local local) const {
    const Instruction& access = body_[local];
    if ((access.op != Op::kLoad && access.op != Op::kStore) || !is_vector(access.indices[0], lane_)) return false;
    // The address and the guard must be the same for all lanes, also where they come from data.
    const std::vector<Local> needed = body_.dependencies(local);
    return std::none_of(needed.begin() + std::ssize(access.arguments), needed.end(),
                        [&](Local other) { return per_lane_[other]; });
  }

  std::string vector_address(const Instruction& access) {
    const std::string base = parameter_name(kernel_, access.slot);
    const std::string offset = expr_(access.indices[0] - lane_);
    return is_packed(access.type) ? fmt::format("{}, {}", base, offset) : fmt::format("&{}[{}]", base, offset);
  }

  std::string condition_of(const Instruction& store) const {
    return store.guard == kNoLocal ? "" : fmt::format("if ({}) ", names_[store.guard]);
  }

  std::string_view type_of(Local local) const { return cpp_type(body_[local].type); }

  void emit(Local local, std::string guard = "") {
    const Instruction& instruction = body_[local];
    if (instruction.guard != kNoLocal) guard += (guard.empty() ? "" : " && ") + names_[instruction.guard];
    const auto operand = [&](size_t position) {
      return position < instruction.arguments.size() ? names_[instruction.arguments[position]] : "";
    };
    const auto element = [&] {
      const std::string base = parameter_name(kernel_, instruction.slot);
      const std::string offset = expr_(instruction.indices[0]);
      return is_packed(instruction.type) ? fmt::format("ingot::load_packed<1>({}, {})[0]", base, offset)
                                         : fmt::format("{}[{}]", base, offset);
    };
    const auto guarded = [&](const std::string& value, const std::string& otherwise) {
      return guard.empty() ? value : fmt::format("{} ? {} : {}", guard, value, otherwise);
    };
    std::string value;
    switch (instruction.op) {
      case Op::kLiteral: names_[local] = cpp_literal(instruction.literal, instruction.type); return;
      case Op::kArgument: names_[local] = argument_(instruction.slot); return;
      case Op::kStore: out_.line("{}{} = {};", condition_of(instruction), element(), operand(0)); return;
      case Op::kCheck: {
        const Atom& variable = *instruction.indices[0].atom();
        const std::string check =
            fmt::format("ingot::checked<Index>({}, {}, fault)", operand(0), expr_(variable.operands[0]));
        out_.line("const Index {} = {};", variable.name, guarded(check, "0"));
        return;
      }
      case Op::kIndex: value = expr_(instruction.indices[0]); break;
      case Op::kLoad: value = guarded(element(), fmt::format("{}{{}}", type_of(local))); break;
      case Op::kCast:
      case Op::kBitcast:
        value = fmt::format("ingot::{}<{}>({})", name(instruction.op), type_of(local), operand(0));
        break;
      case Op::kSelect: value = fmt::format("{} ? {} : {}", operand(0), operand(1), operand(2)); break;
      default: value = operation(instruction.op, body_[instruction.arguments[0]].type, operand(0), operand(1));
    }
    names_[local] = fmt::format("v{}", local);
    out_.line("const {} {} = {};", type_of(local), names_[local], value);
  }

  const Kernel& kernel_;
  ExprEmitter& expr_;
  Writer& out_;
  const Body& body_;
  int width_;
  Expr lane_;
  std::vector<bool> per_lane_;
  std::function<std::string(int slot)> argument_;
  std::vector<std::string> names_;
};

}  // namespace

std::string parameter_name(const Kernel& kernel, int slot) {
  return fmt::format("{}{}", kernel.parameters[slot].written ? "out" : "in", slot);
}

std::string combination(Op combiner, ElementType type, const std::string& a, const std::string& b) {
  return operation(combiner, type, a, b);
}

void emit_scalar_body(const BodyContext& context, const Body& body, const std::string& argument) {
  BodyEmitter emitter(context, body, 1, [&](int) { return argument; });
  emitter.emit_all();
  if (body.result != kNoLocal) context.out.line("return {};", emitter.name_of(body.result));
}

void emit_vector_body(const BodyContext& context, const VectorBody& body) {
  BodyEmitter(context, body.body, body.width).emit_all();
}

void emit_epilogue(const BodyContext& context, const VectorBody& body, int ways) {
  const auto sum = [&](int slot) {
    if (body.width == 1) return fmt::format("sums[{}]", slot);
    return ways == 1 ? "sums[lane]" : fmt::format("sums[{} * lane + {}]", ways, slot);
  };
  BodyEmitter emitter(context, body.body, body.width, sum);
  if (body.body.result == kNoLocal) return emitter.emit_deferred("const auto& sums", [] {});
  emitter.emit_deferred("const auto& sums, auto& results",
                        [&] { context.out.line("results[lane] = {};", emitter.name_of(body.body.result)); });
}

void emit_decoder(const BodyContext& context, const VectorBody& body) {
  BodyEmitter emitter(context, body.body, body.width);
  emitter.emit_deferred("const auto& use",
                        [&] { context.out.line("use(lane, {});", emitter.name_of(body.body.result)); });
}

void emit_row_body(const BodyContext& context, const RowSkeleton& skeleton) {
  BodyEmitter(context, skeleton.body.body, skeleton.body.width).emit_rows(skeleton);
}

}  // namespace ingot
