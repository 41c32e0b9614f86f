// The kernels copy their operands in 16-byte chunks along rows. So a row must be contiguous, start on a 16-byte
// boundary and be a whole number of chunks long.
#include "passes/pack_operands.h"

#include <algorithm>
#include <map>
#include <set>

#include "ir/generate.h"
#include "ir/rewrite.h"
#include "passes/constant_values.h"
#include "passes/cost_model.h"
#include "passes/fold_constants.h"
#include "passes/graph_passes.h"
#include "passes/transposed_weights.h"

namespace ingot {
namespace {

// From 2 bits to 32, with room for padding. Beyond it a weight is a broadcast, which is not worth storing.
constexpr int64_t kMostGrowth = 64;
// Beyond this, the zeros of padded channels cost more than storing the windows.
constexpr int64_t kMostChannelGrowth = 3;

class Packer {
 public:
  explicit Packer(const Log& log) : log_(log) {}

  Value pack(Graph& graph, Value operand, Precision precision, const Origin& user, bool keeps_codes = false) {
    const TensorType type = graph.type(operand);
    const int64_t chunk = kChunkBits / bit_width(type.element);
    const Expr length = type.shape.back();
    Shape padded = type.shape;
    padded.back() = divide_exactly(length, chunk) ? length : ceil_divide(length, chunk) * chunk;

    const Coordinates at = coordinates_of(type.shape);
    const Address address = address_of(graph, operand, at);
    const Expr row_start = address.offset - at.back();
    const bool readable = padded == type.shape && !depends_on(row_start, at.back()) && divide_exactly(row_start, chunk);
    const bool is_weight = constants_.is_made_of_weights(graph, operand);
    if (readable && (!is_weight || graph.defined_by<Constant>(address.base))) return operand;

    // Broadcast batches stay broadcast.
    Shape stored = padded;
    for (int axis = 0; axis < type.rank() - 2; ++axis) {
      if (!depends_on(address.offset, at[axis])) stored[axis] = 1;
    }
    const auto key = std::tuple(address.base, address.offset, type.shape, precision);
    // Products share no decoding, since a GEMV takes over only its own.
    const auto decoded = is_weight && keeps_codes ? decode_on_device(graph, operand, stored) : std::nullopt;
    if (!decoded && !packed_.contains(key)) {
      const auto weight = is_weight ? pack_weight(graph, operand, stored, precision) : std::nullopt;
      if (!weight)
        log_.note("  an operand of {} is copied: its rows are not whole 16-byte chunks in memory", describe(user));
      packed_[key] = weight ? *weight : pinned_copy(graph, operand, stored);
    }
    return add_view(graph, decoded ? *decoded : packed_.at(key), padded,
                    [&](Coordinates source) {
                      for (int axis = 0; axis < type.rank(); ++axis)
                        source[axis] = stored[axis] == 1 ? 0 : source[axis];
                      return source;
                    },
                    {});
  }

  // The operand as Contract::gathers needs it, if it would be larger than its source when stored.
  std::optional<Value> gather(Graph& graph, Value operand) {
    const TensorType type = graph.type(operand);
    const int64_t chunk = kChunkBits / bit_width(type.element);
    const std::optional<Expr> chunks = divide_exactly(type.shape.back(), chunk);
    if (!chunks || constants_.is_made_of_weights(graph, operand)) return std::nullopt;
    const Expr lane = Expr::index("lane", chunk);
    Coordinates at = coordinates_of(type.shape);
    at.back() = Expr::index("chunk", *chunks) * chunk + lane;
    const PaddedElement element = look_through_padding(graph, operand, at);
    const Shape shape = graph.shape(element.base);
    const Expr offset = linearise(element.at, shape);

    double count = typical(type.shape.back());
    for (const Expr coordinate : std::span(at).first(at.size() - 1)) {
      if (coordinate.atom() && depends_on(offset, coordinate)) count *= typical(coordinate.atom()->operands[0]);
    }
    const auto splits_chunks = [&](Expr condition) { return depends_on(condition, lane); };
    if (count <= typical_count(shape) || std::ranges::any_of(element.inside, splits_chunks)) return std::nullopt;

    // The source may first have to be copied with another axis, an image's channels, last.
    for (size_t axis = shape.size(); axis-- > 0;) {
      const auto moved = [&](const Shape& list) { return with_axis_last(list, axis); };
      const Expr start = linearise(moved(element.at), moved(shape)) - lane;
      if (depends_on(start, lane) || !divide_exactly(start, chunk)) continue;
      const Value base =
          axis + 1 == shape.size() ? element.base : copy_with_axis_last(graph, element.base, axis, shape[axis]);
      const auto source = [&](const Coordinates& place) {
        const PaddedElement own = look_through_padding(graph, operand, place);
        return PaddedElement{base, moved(own.at), own.inside};
      };
      return add_padded_view(graph, type.shape, source, {});
    }
    return std::nullopt;
  }

  // The same product with the channels of each tap of a window padded to whole chunks, as a network's first needs them.
  std::optional<std::array<Value, 2>> pad_channels(Graph& graph, Value windows, Value filters) {
    const TensorType type = graph.type(windows);
    const int64_t chunk = kChunkBits / bit_width(type.element);
    const Shape image = graph.shape(look_through_padding(graph, windows, coordinates_of(type.shape)).base);
    const auto source = [&](Coordinates at, Expr term) {
      at.back() = term;
      return look_through_padding(graph, windows, at);
    };
    for (size_t axis = 0; axis < image.size(); ++axis) {
      const int64_t channels = image[axis].constant().value_or(0);
      const int64_t padded = (channels + chunk - 1) / chunk * chunk;
      if (padded == channels || padded > kMostChannelGrowth * channels) continue;
      const Expr taps = divide_exactly(type.shape.back(), channels).value_or(1);
      if (taps == 1) continue;
      const Expr channel = Expr::index("channel", channels);
      const Expr first = Expr::index("tap", taps) * channels;
      PaddedElement expected = source(coordinates_of(type.shape), first);
      if (expected.at[axis] != 0) continue;
      expected.at[axis] = channel;
      const PaddedElement found = source(coordinates_of(type.shape), first + channel);
      if (found.at != expected.at || found.inside != expected.inside) continue;

      Shape shape = type.shape;
      shape.back() = taps * padded;
      const Value base = copy_with_axis_last(graph, found.base, axis, padded);
      const auto padded_source = [&](const Coordinates& at) {
        PaddedElement element = source(at, at.back() / padded * channels);
        element.at[axis] = at.back() % padded;
        return PaddedElement{base, with_axis_last(element.at, axis), element.inside};
      };
      return std::array{add_padded_view(graph, shape, padded_source, {}),
                        spread_terms(graph, filters, channels, padded)};
    }
    return std::nullopt;
  }

 private:
  // That axis is padded to `length`.
  Value copy_with_axis_last(Graph& graph, Value value, size_t axis, Expr length) {
    const auto key = std::tuple(value, axis, length);
    if (const auto known = reordered_.find(key); known != reordered_.end()) return known->second;
    Shape shape = with_axis_last(graph.shape(value), axis);
    const Expr extent = std::exchange(shape.back(), length);
    GenerateBuilder b(graph, shape);
    Coordinates at = b.at;
    std::rotate(at.begin() + axis, at.end() - 1, at.end());
    return reordered_[key] =
               b.emit(padded_element(b, extent, [&](Local guard) { return b.read(value, at, guard); }), {}, true);
  }

  Value spread_terms(Graph& graph, Value filters, int64_t channels, int64_t padded) {
    if (const auto known = spread_.find({filters, channels}); known != spread_.end()) return known->second;
    Shape shape = graph.shape(filters);
    shape.back() = shape.back() / channels * padded;
    const auto source = [&](Coordinates at) {
      const Expr channel = at.back() % padded;
      at.back() = at.back() / padded * channels + channel;
      return PaddedElement{filters, at, {less(channel, channels)}};
    };
    return spread_[{filters, channels}] = add_padded_view(graph, shape, source, {});
  }

  // Pads with zeros, which add nothing to a sum.
  static Local padded_element(GenerateBuilder& b, Expr length, const std::function<Local(Local guard)>& read) {
    const Local inside = b.condition(less(b.at.back(), length));
    const Local element = read(inside);
    return b.select(inside, element, b.number(0, b.type(element)));
  }

  static Value pinned_copy(Graph& graph, Value operand, const Shape& shape) {
    GenerateBuilder b(graph, shape);
    return b.emit(
        padded_element(b, graph.shape(operand).back(), [&](Local guard) { return b.read(operand, b.at, guard); }), {},
        true);
  }

  // A GEMV runs this node's body in registers. For more rows it fills a buffer, just before the product.
  std::optional<Value> decode_on_device(Graph& graph, Value operand, const Shape& shape) {
    GenerateBuilder b(graph, shape);
    const auto varies = [&](std::span<const Expr> at, int axis) {
      return b.at.end()[axis].atom() &&
             std::ranges::any_of(at, [&](Expr each) { return depends_on(each, b.at.end()[axis]); });
    };
    bool has_codes = false;
    std::set<Value> depth_first;
    const auto decoded = [&] {
      Inliner inliner(graph, b, [&](Value value, const Coordinates& at, Local guard) -> std::optional<Local> {
        if (!graph.defined_by<Constant>(value)) return std::nullopt;
        has_codes |= bit_width(graph.type(value).element) <= 8 && varies(at, -1) && varies(at, -2);
        if (at.size() != 2 || !varies(std::span(at).first(1), -1) || varies(std::span(at).last(1), -1))
          return b.read(value, at, guard);
        depth_first.insert(value);
        return transposed_.contains(value) ? b.read(transposed_.at(value), {at[1], at[0]}, guard)
                                           : b.read(value, at, guard);
      });
      return padded_element(b, graph.shape(operand).back(),
                            [&](Local guard) { return inliner.element(operand, b.at, guard); });
    };
    decoded();  // a trial, since the graph may not grow while it is being read
    if (!has_codes) return std::nullopt;
    for (const Value value : depth_first) {
      const Node constant = *graph.producer(value);
      if (!transposed_.contains(value))
        transposed_[value] = add_constant(graph, transposed_weights(constant.as<Constant>()->data), constant.origin);
    }
    return b.emit(decoded(), {"dequantise"}, true);
  }

  // Transposing, converting and padding happen in one sweep, so no intermediate copy of a weight exists.
  static std::optional<Value> pack_weight(Graph& graph, Value operand, const Shape& shape, Precision precision) {
    GenerateBuilder b(graph, shape);
    Inliner inliner = inliner_to_constants(graph, b);
    Local element = padded_element(b, graph.shape(operand).back(),
                                   [&](Local guard) { return inliner.element(operand, b.at, guard); });
    if (precision == Precision::kTf32) element = b.apply(Op::kRoundTf32, element);
    const Value recipe = b.emit(element, {}, true);
    const Node& node = *graph.producer(recipe);
    const int64_t bytes = largest_byte_size(graph.type(recipe));
    if (bytes > kLargestFoldedBytes && bytes / kMostGrowth > operand_bytes(graph, node)) return std::nullopt;
    std::optional<Tensor> data = evaluate_constant(graph, node, graph.type(recipe));
    if (!data) return std::nullopt;
    const Origin origin = node.operands.empty() ? Origin{} : graph.producer(node.operands[0])->origin;
    const std::string label(precision == Precision::kTf32 ? kTf32WeightLabel : "");
    return add_constant(graph, *std::move(data),
                        {label, {(origin.nodes.empty() ? "weight" : origin.nodes[0]) + ".packed"}});
  }

  const Log& log_;
  ConstantValues constants_;
  std::map<std::tuple<Value, Expr, Shape, Precision>, Value> packed_;
  std::map<std::tuple<Value, size_t, Expr>, Value> reordered_;
  std::map<std::pair<Value, int64_t>, Value> spread_;
  std::map<Value, Value> transposed_;
};

}  // namespace

Graph pack_operands(const Graph& graph, const Scheduling& scheduling, const Log& log) {
  Packer packer(log);
  return rewrite(graph, [&](Graph& out, const Node& node, const std::vector<TensorType>& types) -> std::vector<Value> {
    const int count = matrix_operand_count(node);
    if (count == 0) return {};
    const Precision precision = node.as<Contract>() ? node.as<Contract>()->precision : node.as<Attention>()->precision;
    std::vector<Value> operands = node.operands;
    if (node.as<Contract>()) {
      Value filters = operands[1];
      std::optional<Value> windows = packer.gather(out, operands[0]);
      if (const auto padded = windows ? std::nullopt : packer.pad_channels(out, operands[0], filters)) {
        windows = packer.gather(out, padded->front());
        filters = padded->back();
      }
      if (windows)
        return out.add(Contract{precision, true}, {*windows, packer.pack(out, filters, precision, node.origin)}, types,
                       node.origin);
    }
    const bool keeps_codes = scheduling.suits_gemv(node, types[0], /*decodes=*/true);
    for (int index = 0; index < count; ++index)
      operands[index] = packer.pack(out, operands[index], precision, node.origin, keeps_codes && index == 1);
    return add_copy(out, node, operands, types);
  });
}

}  // namespace ingot
