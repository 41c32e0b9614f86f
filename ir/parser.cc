#include "ir/parser.h"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "ir/printer.h"
#include "ir/sizes.h"
#include "ir/verifier.h"

namespace ingot {
namespace {

using Names = std::map<std::string, Expr>;

class Parser {
 public:
  explicit Parser(std::string_view text, Names names = {}) : text_(text), names_(std::move(names)) {}

  bool at_end() { return peek() == '\0' && position_ == text_.size(); }

  Expr sum() {
    if (++depth_ > kDeepestNesting) error("less nesting");
    Expr value = product();
    while (peek() == '+' || peek() == '-') value = text_[position_++] == '+' ? value + product() : value - product();
    --depth_;
    return value;
  }

  Graph graph() {
    if (++depth_ > kDeepestNesting) error("less nesting");
    Graph graph;
    std::map<std::string, Value> values;
    while (!at_end() && peek() != '}') {
      if (take("dimension")) {
        graph.dimensions.push_back(dimension());
      } else if (take("found")) {
        found();
      } else if (take("strings")) {
        graph.strings = strings();
      } else if (take("sizes")) {
        graph.sizes = exprs();
      } else if (take("require")) {
        const Expr condition = sum();
        graph.requirements.push_back({condition, string()});
      } else if (take("input")) {
        std::string port = string();
        auto [label, declared] = definition();
        values[label] = graph.add_input(std::move(port), std::move(declared));
      } else if (take("output")) {
        std::string port = string();
        graph.outputs.push_back({std::move(port), value(values)});
      } else {
        node(graph, values);
      }
    }
    --depth_;
    return graph;
  }

  [[noreturn]] void error(std::string_view expected) const {
    refuse("line {}: expected {} before {}", 1 + std::ranges::count(text_.substr(0, position_), '\n'), expected,
           quote(text_.substr(position_, 20)));
  }

 private:
  static constexpr int kDeepestNesting = 200;

  static bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$'; }

  char peek() {
    while (position_ < text_.size() && std::isspace(static_cast<unsigned char>(text_[position_]))) ++position_;
    return position_ < text_.size() ? text_[position_] : '\0';
  }

  bool take(std::string_view token) {
    peek();
    const size_t end = position_ + token.size();
    if (!text_.substr(position_).starts_with(token)) return false;
    if (in_word(token.back()) && end < text_.size() && in_word(text_[end])) return false;
    position_ = end;
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) error(quote(token));
  }

  std::string word() {
    if (!in_word(peek())) error("a name");
    const size_t start = position_;
    while (position_ < text_.size() && in_word(text_[position_])) ++position_;
    return std::string(text_.substr(start, position_ - start));
  }

  template <class T>
  T number() {
    peek();
    T value{};
    const auto [end, status] = std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (status != std::errc()) error("a number");
    position_ = end - text_.data();
    return value;
  }

  template <class Lookup>
  auto named(Lookup lookup, std::string_view what) {
    const auto found = lookup(word());
    if (!found) error(what);
    return *found;
  }

  template <class T>
  T defined(const std::map<std::string, T>& scope) {
    const auto found = scope.find(word());
    if (found == scope.end()) error("a name that is defined");
    return found->second;
  }

  template <class Item>
  auto list(std::string_view open, std::string_view close, Item item) {
    std::vector<decltype(item())> items;
    expect(open);
    while (!take(close)) {
      if (!items.empty()) expect(",");
      items.push_back(item());
    }
    return items;
  }

  std::string string() {
    expect("\"");
    std::string value;
    while (position_ < text_.size() && text_[position_] != '"') {
      const std::string_view escape = text_[position_] == '\\' ? text_.substr(position_ + 1, 3) : "";
      unsigned code = 0;
      if (std::from_chars(escape.data(), escape.data() + escape.size(), code, 8).ec == std::errc()) {
        value += static_cast<char>(code);
        position_ += 1 + escape.size();
      } else {
        position_ += escape.empty() ? 0 : 1;
        value += text_[position_++];
      }
    }
    expect("\"");
    return value;
  }

  std::vector<std::string> strings() {
    return list("[", "]", [&] { return string(); });
  }

  Expr product() {
    Expr value = primary();
    for (;;) {
      if (take("*")) {
        value = value * primary();
      } else if (take("//") || take("/")) {
        value = value / primary();
      } else if (take("% ")) {  // without the space, it begins a value
        value = value % primary();
      } else {
        return value;
      }
    }
  }

  Expr primary() {
    if (std::isdigit(static_cast<unsigned char>(peek()))) return number<int64_t>();
    if (take("-")) return peek() == '-' ? Expr(number<int64_t>()) * -1 : -primary();
    const auto arguments = [&](size_t count) {
      Shape items = list("(", ")", [&] { return sum(); });
      if (items.size() != count) error(fmt::format("{} operands", count));
      return items;
    };
    if (peek() == '(') return arguments(1)[0];
    if (take("non_negative")) return less_equal(0, arguments(1)[0]);
    if (take("zero")) return equal(arguments(1)[0], 0);
    for (const auto& [name, function] :
         {std::pair("min", &min), std::pair("max", &max), std::pair("broadcast", &broadcast)}) {
      if (!take(name)) continue;
      const Shape pair = arguments(2);
      return function(pair[0], pair[1]);
    }
    return defined(names_);
  }

  Shape exprs() {
    return list("[", "]", [&] { return sum(); });
  }

  Scalar literal(ElementType type) {
    if (is_complex(type)) {
      const std::vector<double> parts = list("(", ")", [&] { return number<double>(); });
      if (parts.size() != 2) error("a real and an imaginary part");
      return convert({Scalar::of(parts[0]).integer, Scalar::of(parts[1]).integer}, ElementType::kC128, type);
    }
    if (type == ElementType::kF64) return Scalar::of(number<double>());
    if (is_float(type)) return scalar(number<float>(), type);
    return {type == ElementType::kU64 ? static_cast<int64_t>(number<uint64_t>()) : number<int64_t>()};
  }

  Dimension dimension() {
    const std::string symbol = word();
    std::string label = string();
    const auto after = [&](std::string_view keyword) { return expect(keyword), number<int64_t>(); };
    const Interval range{after("from"), after("to")};
    if (!symbol.starts_with('$') || range.low >= range.high) error("a $symbol with a range");
    return {names_[symbol] = Expr::symbol(symbol.substr(1), range, after("typical")), std::move(label)};
  }

  void found() {
    const std::string symbol = word();
    const Interval range{(expect("from"), number<int64_t>()), (expect("to"), number<int64_t>())};
    if (!symbol.starts_with('$') || range.low >= range.high) error("a $symbol with a range");
    names_[symbol] = found_size(symbol.substr(1), range);
  }

  std::pair<std::string, TensorType> definition() {
    expect("%");
    std::string label = word();
    expect(":");
    const ElementType element = named(element_type_named, "an element type");
    return {std::move(label), TensorType{element, exprs()}};
  }

  Value value(const std::map<std::string, Value>& values) { return expect("%"), defined(values); }

  Body body(const Shape& domain) {
    const Names outside = names_;
    for (int axis = 0; const Expr coordinate : coordinates_of(domain)) names_[fmt::format("i{}", axis++)] = coordinate;
    BodyBuilder builder;
    std::map<std::string, Local> locals;
    expect("{");
    while (!take("yield")) instruction(builder, locals);
    const Local result = defined(locals);
    expect("}");
    names_ = outside;
    return builder.finish(result);
  }

  void instruction(BodyBuilder& builder, std::map<std::string, Local>& locals) {
    const std::string label = word();
    expect("=");
    const Op op = named(op_named, "an operation");
    expect(".");
    const ElementType type = named(element_type_named, "an element type");
    if (!is_computable(type)) error("a type that bodies can hold");
    const auto local = [&] { return take(","), defined(locals); };
    const auto guard = [&] { return take("if") ? local() : kNoLocal; };
    if (op == Op::kCheck) {
      const Local position = local();
      const Expr extent = (expect(","), sum());
      names_[label] = builder.check(position, extent, guard());
      return;
    }
    Local result = kNoLocal;
    if (op == Op::kLiteral) {
      result = builder.literal(literal(type), type);
    } else if (op == Op::kIndex) {
      result = builder.index(sum(), type);
    } else if (op == Op::kArgument) {
      result = builder.argument(type);
    } else if (op == Op::kLoad) {
      const int slot = (expect("#"), number<int>());
      const Shape indices = exprs();
      result = builder.load(slot, type, indices, guard());
    } else if (op == Op::kCast) {
      result = builder.cast(local(), type);
    } else if (op == Op::kBitcast) {
      result = builder.bitcast(local(), type);
    } else if (is_unary(op)) {
      result = builder.apply(op, local());
    } else if (is_binary(op)) {
      const std::array operands{local(), local()};
      result = builder.apply(op, operands[0], operands[1]);
    } else if (op == Op::kSelect) {
      const std::array operands{local(), local(), local()};
      result = builder.select(operands[0], operands[1], operands[2]);
    } else {
      error("an operation that a graph can hold");
    }
    if (builder.type(result) != type) error(fmt::format("a result of type {}", name(builder.type(result))));
    locals[label] = result;
  }

  Tensor constant(const TensorType& type) {
    const std::optional<std::vector<int64_t>> shape = fixed_shape(type.shape);
    if (!shape) error("a fixed shape");
    if (!is_computable(type.element)) error("handles in place of strings");
    const std::vector<Scalar> items = list("[", "]", [&] { return literal(type.element); });
    if (element_count(type.shape) != std::ssize(items)) error("as many elements as the shape holds");
    return Tensor::of(type.element, *shape, items);
  }

  Region region() {
    expect("{");
    auto inner = std::make_shared<const Graph>(graph());
    expect("}");
    return inner;
  }

  Loop loop() {
    const auto after = [&](std::string_view keyword) { return expect(keyword), sum(); };
    Loop loop{.carried = (expect("carries"), number<int>()),
              .trip = after("trip"),
              .count = after("below"),
              .going = after("while"),
              .trips = after("trips"),
              .sizes = (expect("sizes"), exprs()),
              .first = (expect("from"), exprs())};
    loop.body = region();
    return loop;
  }

  Shift shift() { return {number<int>(), take("wraps")}; }

  Assemble assemble(const Graph& graph, const Node& node) {
    const bool updates = take("updates");
    const std::optional<Shift> shifted = take("shifted") ? std::optional(shift()) : std::nullopt;
    size_t part = updates + shifted.has_value();
    const auto place = [&] {
      if (part >= node.operands.size()) error("a part for each place");
      const Names outer = names_;
      for (size_t axis = 0; const Expr coordinate : coordinates_of(graph.shape(node.operands[part++])))
        names_[fmt::format("i{}", axis++)] = coordinate;
      Coordinates coordinates = exprs();
      names_ = outer;
      return coordinates;
    };
    return {list("[", "]", place), updates, shifted};
  }

  Operation operation(std::string_view kind, const Graph& graph, const Node& node, std::span<const TensorType> types) {
    if (kind == "call") return Call{word(), string(), list("[", "]", [&] { return number<int64_t>(); })};
    if (kind == "custom") {
      const auto attribute = [&] {
        return Custom::Attribute{string(), list("[", "]", [&] { return number<double>(); }), string()};
      };
      return Custom{number<int>(), string(), list("[", "]", attribute)};
    }
    if (kind == "read") return ReadSizes{exprs(), string()};
    if (kind == "if") return If{sum(), (expect("sizes"), exprs()), {region(), (expect("else"), region())}};
    if (kind == "loop") return loop();
    if (types.empty()) error("a result");
    const TensorType& result = types[0];
    const auto combiner = [&] { return named(op_named, "a combiner"); };
    const auto precision = [&] { return named(precision_named, "a precision"); };
    if (kind == "constant") return Constant{constant(result)};
    if (kind == "reduce") return Reduce{combiner(), list("[", "]", [&] { return number<int>(); })};
    if (kind == "prefix") return Prefix{combiner(), number<int>()};
    if (kind == "contract") return Contract{precision(), take("gathers")};
    if (kind == "scatter") return Scatter{combiner()};
    if (kind == "sort") return Sort{};
    if (kind == "overwrite") return Overwrite{shift(), take("ends_sequences")};
    if (kind == "assemble") return assemble(graph, node);
    if (kind == "generate") {
      const bool pinned = take("pinned");
      return Generate{body(result.shape), pinned};
    }
    if (kind != "attention") error("a primitive");
    const auto rank = [&](int operand) { return graph.type(node.operands[operand]).rank(); };
    if (node.operands.size() < 3 || rank(0) < 2 || rank(0) != rank(1)) error("Q, K and V");
    Attention attention{.precision = precision(), .zero_undefined_rows = take("zero_undefined_rows")};
    attention.score = body(score_shape(graph, node));
    return attention;
  }

  void node(Graph& graph, std::map<std::string, Value>& values) {
    std::vector<std::string> labels;
    std::vector<TensorType> types;
    for (bool more = peek() == '%'; more; more = take(","))
      std::tie(labels.emplace_back(), types.emplace_back()) = definition();
    if (!types.empty()) expect("=");
    const std::string kind = word();
    Node node;
    if (kind != "constant") node.operands = list("(", ")", [&] { return value(values); });
    node.operation = operation(kind, graph, node, types);
    if (take("@")) node.origin = {string(), strings()};
    const std::vector<Value> results = graph.add(node.operation, node.operands, types, node.origin);
    for (size_t index = 0; index < results.size(); ++index) values[labels[index]] = results[index];
  }

  std::string_view text_;
  size_t position_ = 0;
  int depth_ = 0;
  Names names_;
};

}  // namespace

Graph parse_graph(std::string_view text) {
  Parser parser(text, {{to_string(run_number()), run_number()}});
  Graph graph = parser.graph();
  if (!parser.at_end()) parser.error("the end");
  verify(graph);
  return graph;
}

std::optional<Expr> parse_formula(std::string_view text, const std::map<std::string, Expr>& names) {
  try {
    Parser parser(text, names);
    const Expr value = parser.sum();
    return parser.at_end() ? std::optional(value) : std::nullopt;
  } catch (const UserError&) {
    return std::nullopt;
  }
}

}  // namespace ingot
