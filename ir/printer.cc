#include "ir/printer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "ir/sizes.h"

namespace ingot {
namespace {

template <class Range, class Print>
std::string joined(const Range& range, Print print) {
  std::string text;
  for (bool first = true; const auto& item : range) text += (std::exchange(first, false) ? "" : ", ") + print(item);
  return text;
}

std::string print_atom(const Atom& atom) {
  const auto plain = [&](int operand) { return format_polynomial(atom.operands[operand], print_atom); };
  const auto tight = [&](int operand) {
    const Expr expr = atom.operands[operand];
    return expr.constant() || (expr.atom() && expr.atom()->is_variable()) ? plain(operand) : "(" + plain(operand) + ")";
  };
  switch (atom.kind) {
    case Atom::Kind::kSymbol: return "$" + atom.name;
    case Atom::Kind::kIndex: return atom.name;
    case Atom::Kind::kQuotient: return fmt::format("({} / {})", tight(0), tight(1));
    case Atom::Kind::kRemainder: return fmt::format("({} % {})", tight(0), tight(1));
    case Atom::Kind::kMin: return fmt::format("min({}, {})", plain(0), plain(1));
    case Atom::Kind::kMax: return fmt::format("max({}, {})", plain(0), plain(1));
    case Atom::Kind::kBroadcast: return fmt::format("broadcast({}, {})", plain(0), plain(1));
    case Atom::Kind::kNonNegative: return fmt::format("non_negative({})", plain(0));
    case Atom::Kind::kZero: return fmt::format("zero({})", plain(0));
  }
  fail("unknown atom");
}

std::string print_scalar(Scalar value, ElementType type) {
  if (is_complex(type)) return fmt::format("({}, {})", value.real(), Scalar{value.imaginary}.real());
  if (type == ElementType::kF64) return fmt::to_string(value.real());
  if (is_float(type)) return fmt::to_string(static_cast<float>(value.real()));
  return type == ElementType::kU64 ? fmt::to_string(static_cast<uint64_t>(value.integer))
                                   : fmt::to_string(value.integer);
}

std::string print_instruction(const Instruction& instruction) {
  std::string text = fmt::format("{}.{} ", name(instruction.op), name(instruction.type));
  const std::string arguments = joined(instruction.arguments, [](Local local) { return fmt::format("v{}", local); });
  switch (instruction.op) {
    case Op::kLiteral: text += print_scalar(instruction.literal, instruction.type); break;
    case Op::kIndex: text += to_string(instruction.indices[0]); break;
    case Op::kArgument:
      text.pop_back();
      if (instruction.slot > 0) text += fmt::format(" #{}", instruction.slot);
      break;
    case Op::kLoad: text += fmt::format("#{}{}", instruction.slot, to_string(instruction.indices)); break;
    case Op::kCheck:
      text += fmt::format("{}, {}", arguments, to_string(instruction.indices[0].atom()->operands[0]));
      break;
    case Op::kStore:
      text += fmt::format("#{}{}, {}", instruction.slot, to_string(instruction.indices), arguments);
      break;
    case Op::kReduce: text += fmt::format("{} {}", name(instruction.combiner), arguments); break;
    default: text += arguments;
  }
  return instruction.guard == kNoLocal ? text : fmt::format("{} if v{}", text, instruction.guard);
}

std::string print_body(const Body& body, const std::string& indent) {
  std::string text = "{\n";
  for (Local local = 0; local < body.size(); ++local) {
    const Instruction& instruction = body[local];
    const std::string defined =
        instruction.op == Op::kCheck ? to_string(instruction.indices[0]) : fmt::format("v{}", local);
    text += fmt::format("{}  {}{}\n", indent, instruction.op == Op::kStore ? "" : defined + " = ",
                        print_instruction(instruction));
  }
  if (body.result != kNoLocal) text += fmt::format("{}  yield v{}\n", indent, body.result);
  return text + indent + "}";
}

std::string print_shift(const Shift& shift) { return fmt::format("{}{}", shift.axis, shift.wraps ? " wraps" : ""); }

std::string print_constant(const Tensor& data, const PrintOptions& options) {
  if (data.count() > options.largest_constant) return "...";
  std::vector<std::string> items;
  for (int64_t offset = 0; offset < data.count(); ++offset)
    items.push_back(print_scalar(data.at(offset), data.element()));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string print_call(const Call& call, const std::string& operands) {
  return fmt::format("call({}) {} {} [{}]", operands, call.routine, quote(call.text), fmt::join(call.numbers, ", "));
}

std::string print_custom(const Custom& custom, const std::string& operands) {
  const std::string attributes = joined(custom.attributes, [](const Custom::Attribute& each) {
    return fmt::format("{} [{}] {}", quote(each.name), fmt::join(each.numbers, ", "), quote(each.text));
  });
  return fmt::format("custom({}) {} {} [{}]", operands, custom.source, quote(custom.function), attributes);
}

std::string print_strings(const std::vector<std::string>& strings) {
  return strings.empty() ? "" : fmt::format("strings [{}]\n", joined(strings, quote));
}

std::string print_requirement(const Requirement& requirement) {
  return fmt::format("require {} {}\n", to_string(requirement.condition), quote(requirement.message));
}

std::string print_sizes(const std::vector<Dimension>& dimensions, const Shape& found,
                        const std::vector<Requirement>& requirements, const std::string& indent) {
  std::string text;
  for (const auto& [symbol, label, is_on_device] : dimensions) {
    text += fmt::format("dimension {} {} from {} to {} typical {}\n", to_string(symbol), quote(label),
                        symbol.bounds().low, symbol.bounds().high, symbol.atom()->typical);
  }
  for (const Expr size : found)
    text += fmt::format("{}found {} from {} to {}\n", indent, to_string(size), size.bounds().low, size.bounds().high);
  for (const Requirement& requirement : requirements) text += indent + print_requirement(requirement);
  return text;
}

std::string print_graph(const Graph& graph, const PrintOptions& options, const std::string& indent);

std::string print_node(const Graph& graph, const Node& node, const PrintOptions& options, const std::string& indent) {
  const std::string operands = joined(node.operands, [](Value value) { return fmt::format("%{}", value); });
  const auto region = [&](const Graph& inner) {
    return "{\n" + print_graph(inner, options, indent + "  ") + indent + "}";
  };
  const std::string operation = std::visit(
      Overloaded{
          [&](const Constant& op) { return "constant " + print_constant(op.data, options); },
          [&](const Generate& op) {
            return fmt::format("generate({}) {}{}", operands, op.pinned ? "pinned " : "", print_body(op.body, indent));
          },
          [&](const Reduce& op) {
            return fmt::format("reduce({}) {} [{}]", operands, name(op.combiner), fmt::join(op.axes, ", "));
          },
          [&](const Prefix& op) { return fmt::format("prefix({}) {} {}", operands, name(op.combiner), op.axis); },
          [&](const Contract& op) {
            return fmt::format("contract({}) {}{}", operands, name(op.precision), op.gathers ? " gathers" : "");
          },
          [&](const Attention& op) {
            return fmt::format("attention({}) {} {}{}", operands, name(op.precision),
                               op.zero_undefined_rows ? "zero_undefined_rows " : "", print_body(op.score, indent));
          },
          [&](const Scatter& op) { return fmt::format("scatter({}) {}", operands, name(op.combiner)); },
          [&](const Sort&) { return fmt::format("sort({})", operands); },
          [&](const Overwrite& op) {
            return fmt::format("overwrite({}) {}{}", operands, print_shift(op.shift),
                               op.ends_sequences ? " ends_sequences" : "");
          },
          [&](const Assemble& op) {
            return fmt::format("assemble({}) {}{}[{}]", operands, op.updates ? "updates " : "",
                               op.shift ? "shifted " + print_shift(*op.shift) + " " : "",
                               joined(op.places, [](const Coordinates& place) { return to_string(place); }));
          },
          [&](const Call& op) { return print_call(op, operands); },
          [&](const Custom& op) { return print_custom(op, operands); },
          [&](const ReadSizes& op) {
            return fmt::format("read({}) {} {}", operands, to_string(op.sizes), quote(op.message));
          },
          [&](const If& op) {
            return fmt::format("if({}) {} sizes {} {} else {}", operands, to_string(op.condition), to_string(op.sizes),
                               region(*op.regions[0]), region(*op.regions[1]));
          },
          [&](const Loop& op) {
            return fmt::format("loop({}) carries {} trip {} below {} while {} trips {} sizes {} from {} {}", operands,
                               op.carried, to_string(op.trip), to_string(op.count), to_string(op.going),
                               to_string(op.trips), to_string(op.sizes), to_string(op.first), region(*op.body));
          }},
      node.operation);
  const std::string results =
      joined(node.results, [&](Value value) { return fmt::format("%{}: {}", value, to_string(graph.type(value))); });
  std::string text = indent + results + (results.empty() ? "" : " = ") + operation;
  if (options.origins && !(node.origin.label.empty() && node.origin.nodes.empty())) {
    text += fmt::format(" @ {} [{}]", quote(node.origin.label), joined(node.origin.nodes, quote));
  }
  return text + "\n";
}

std::string print_graph(const Graph& graph, const PrintOptions& options, const std::string& indent) {
  Shape found;
  for (const Node& node : graph.nodes) std::ranges::copy(defined_sizes(node), std::back_inserter(found));
  std::string text = print_sizes(graph.dimensions, found, graph.requirements, indent) + print_strings(graph.strings);
  for (const Port& port : graph.inputs) {
    text +=
        fmt::format("{}input {} %{}: {}\n", indent, quote(port.name), port.value, to_string(graph.type(port.value)));
  }
  for (const Node& node : graph.nodes) text += print_node(graph, node, options, indent);
  for (const Port& port : graph.outputs) text += fmt::format("{}output {} %{}\n", indent, quote(port.name), port.value);
  return graph.sizes.empty() ? text : fmt::format("{}{}sizes {}\n", text, indent, to_string(graph.sizes));
}

std::string print_steps(const Program& program, const Steps& steps, const std::string& indent) {
  const auto buffers = [](const std::vector<int>& list) {
    return joined(list, [](int buffer) { return fmt::format("%{}", buffer); });
  };
  const auto block = [&](const Steps& inner) {
    return "{\n" + print_steps(program, inner, indent + "  ") + indent + "}";
  };
  std::string text;
  for (const Step& step : steps) {
    const std::string used = buffers(program.buffers_used(step));
    text += indent +
            step.visit(Overloaded{
                [&](const Enqueue& s) {
                  return fmt::format("launch {}({})\n", program.kernels[program.launches[s.launch].kernel].name, used);
                },
                [&](const ReadBack& s) { return fmt::format("{} = read({})\n", to_string(s.read.sizes), used); },
                [&](const HostCall& s) { return print_call(s.call, used) + "\n"; },
                [&](const CustomCall& s) { return print_custom(s.custom, used) + "\n"; },
                [&](const Requirement& s) { return print_requirement(s); },
                [&](const Assign& s) { return fmt::format("{} = {}\n", to_string(s.sizes), to_string(s.values)); },
                [&](const Branch& s) {
                  return fmt::format("if({}) {} {} else {}\n", used, to_string(s.condition), block(s.sides[0]),
                                     block(s.sides[1]));
                },
                [&](const Fork& s) {
                  return fmt::format("fork {}\n", fmt::join(s.chains | std::views::transform(block), " beside "));
                },
                [&](const Repeat& s) {
                  return fmt::format("loop({}) trip {} below {} while {} {}\n", used, to_string(s.trip),
                                     to_string(s.count), to_string(s.going), block(s.body));
                }});
  }
  return text;
}

std::string print_schedule(const GemmSchedule& schedule) {
  return fmt::format("  up to {} rows {}{}\n", schedule.most_rows, name_of(schedule.portable),
                     schedule.hopper ? "; on sm_90a " + name_of(*schedule.hopper) : "");
}

std::string print_tile(const AttentionTile& tile) { return fmt::format("warps {} keys {}", tile.warps, tile.keys); }

std::string print_variants(std::span<const AttentionVariant> variants) {
  std::string text;
  for (const auto& [condition, tile, uses_wgmma] : variants)
    text += fmt::format("  if {} {}{}\n", to_string(condition), uses_wgmma ? "on sm_90a " : "", print_tile(tile));
  return text;
}

std::string print_skeleton(const Skeleton& skeleton) {
  const auto vector = [](std::string_view role, const VectorBody& body) {
    return fmt::format("  {} width {} {}\n", role, body.width, print_body(body.body, "  "));
  };
  const auto scalar = [](std::string_view role, const Body& body) {
    return body.size() == 0 ? "" : fmt::format("  {} {}\n", role, print_body(body, "  "));
  };
  const auto rows = [](std::string_view role, const RowOperand& operand) {
    return fmt::format("  {} #{}[{}]{}{}\n", role, operand.parameter, to_string(operand.offset),
                       operand.inside ? " if " + to_string(*operand.inside) : "", operand.rounded ? " rounded" : "");
  };
  return std::visit(
      Overloaded{
          [&](const PointwiseSkeleton& s) {
            const std::string lines = s.transposition ? " in lines of " + to_string(s.transposition->line_items) : "";
            return fmt::format("{}{}\n", to_string(Shape{s.count}), lines) + vector("main", s.main) +
                   scalar("tail", s.tail);
          },
          [&](const RowSkeleton& s) {
            return fmt::format("{} threads {}x{} resident {}\n", to_string(Shape{s.rows, s.columns}), s.rows_per_block,
                               s.threads_per_row, s.resident_items) +
                   vector("body", s.body);
          },
          [&](const PrefixSkeleton& s) {
            return fmt::format("{} {}\n", to_string(Shape{s.rows, s.columns}), name(s.combiner)) +
                   scalar("input", s.input) + vector("epilogue", s.epilogue);
          },
          [&](const SortSkeleton& s) {
            return fmt::format("{} slots {}x{}\n", to_string(Shape{s.rows, s.columns}), s.rows_per_block, s.slots) +
                   scalar("key", s.key) + vector("epilogue", s.epilogue);
          },
          [&](const ScatterSkeleton& s) {
            return fmt::format("{} {} into #{}\n", to_string(Shape{s.count, s.size}), name(s.combiner), s.target) +
                   scalar("offset", s.offset) + scalar("value", s.value);
          },
          [&](const GemmSkeleton& s) {
            std::string text =
                fmt::format("{} {}\n", to_string(Shape{s.batches, s.rows, s.columns, s.depth}), name(s.precision));
            for (const GemmSchedule& schedule : s.schedules) text += print_schedule(schedule);
            for (const LibraryCall& call : s.library_calls)
              text += fmt::format("  {} for {} to {} rows\n", call.library(), call.rows.low, call.rows.high);
            if (s.windows) text += "  TMA loads windows\n";
            if (s.boxed_result) text += fmt::format("  TMA stores #{}\n", s.boxed_result->parameter);
            return text + rows("a", s.a) + rows("b", s.b) + vector("epilogue", s.epilogue);
          },
          [&](const GemvSkeleton& s) {
            std::string text =
                fmt::format("{}{}\n", to_string(Shape{s.rows, s.depth}), s.on_tensor_cores ? " on tensor cores" : "") +
                rows("a", s.a);
            if (s.prologue) text += vector("prologue", s.prologue->body);
            for (const GemvSkeleton::Product& product : s.products) {
              text += fmt::format("  columns {} ways {} each {}\n", to_string(product.columns), product.ways,
                                  product.columns_each) +
                      vector("weights", product.weights) + vector("epilogue", product.epilogue);
            }
            return text;
          },
          [&](const AttentionSkeleton& s) {
            const std::string window = s.window
                                           ? fmt::format("  scores outside the window {}\n", s.window->hidden_score) +
                                                 scalar("first key", s.window->first) + scalar("key end", s.window->end)
                                           : "";
            return fmt::format("{} {} {}{}{}\n", to_string(Shape{s.batches, s.rows, s.keys, s.depth, s.columns}),
                               name(s.precision), print_tile(s.tile),
                               s.zero_undefined_rows ? " zero_undefined_rows" : "",
                               s.hopper ? "; on sm_90a " + print_tile(*s.hopper) : "") +
                   print_variants(s.variants) +
                   (s.single_row ? fmt::format("  one row: heads {}\n", s.single_row->heads) : "") + rows("q", s.q) +
                   rows("k", s.k) + rows("v", s.v) + window + scalar("score", s.score) + vector("epilogue", s.epilogue);
          }},
      skeleton);
}

}  // namespace

std::string without_parentheses(std::string text) {
  int depth = 0;
  for (size_t position = 0; position + 1 < text.size(); ++position) {
    depth += (text[position] == '(') - (text[position] == ')');
    if (depth == 0) return text;
  }
  return depth == 0 ? text : text.substr(1, text.size() - 2);
}

std::string format_polynomial(Expr expr, const std::function<std::string(const Atom&)>& atom) {
  std::vector<Term> terms(expr.terms().begin(), expr.terms().end());
  std::ranges::stable_partition(terms, [](const Term& term) { return term.coefficient > 0; });
  std::string text;
  for (const Term& term : terms) {
    const bool negative = term.coefficient < 0;
    const uint64_t magnitude = negative ? 0 - static_cast<uint64_t>(term.coefficient) : term.coefficient;
    std::vector<std::string> factors;
    if (magnitude != 1 || term.factors.empty()) factors.push_back(fmt::to_string(magnitude));
    for (const Atom* factor : term.factors) factors.push_back(atom(*factor));
    const char* sign = text.empty() ? (negative ? "-" : "") : (negative ? " - " : " + ");
    text += fmt::format("{}{}", sign, fmt::join(factors, " * "));
  }
  return text.empty() ? "0" : without_parentheses(text);
}

std::string to_string(Expr expr) { return format_polynomial(with_remainders(expr), print_atom); }

std::string to_string(const Shape& shape) {
  return "[" + joined(shape, [](Expr extent) { return to_string(extent); }) + "]";
}

std::string to_string(const TensorType& type) { return std::string(name(type.element)) + to_string(type.shape); }

std::string to_string(const Graph& graph, const PrintOptions& options) { return print_graph(graph, options, ""); }

std::string to_string(const Kernel& kernel) {
  const std::string parameters = joined(kernel.parameters, [](const Parameter& parameter) {
    return fmt::format("{}{}", parameter.written ? "out " : "", name(parameter.type));
  });
  return fmt::format("kernel {}({}) {}{} {}", kernel.name, parameters, kernel.wide_indices ? "wide " : "",
                     kernel.kind(), print_skeleton(kernel.skeleton));
}

std::string to_string(const Program& program) {
  constexpr auto kKinds = std::to_array<std::string_view>({"input", "output", "weight", "arena"});
  std::string text = print_sizes(program.dimensions, program.found_sizes, program.requirements, "");
  text += print_strings(program.strings);
  for (int index = 0; const Buffer& buffer : program.buffers) {
    text += fmt::format("{} %{} {}: {}", kKinds[static_cast<size_t>(buffer.kind)], index++, quote(buffer.name),
                        to_string(buffer.type));
    text += buffer.kind >= Buffer::Kind::kWeight ? fmt::format(" at {}\n", buffer.offset) : "\n";
  }
  for (const Kernel& kernel : program.kernels) text += to_string(kernel);
  return text + print_steps(program, program.steps, "");
}

}  // namespace ingot
