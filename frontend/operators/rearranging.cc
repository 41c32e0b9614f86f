// Operators that ONNX describes as writes to computed places. Here each result finds what was written to it.
#include "frontend/operators.h"
#include "frontend/operators/lookup.h"
#include "frontend/operators/window.h"

namespace ingot {
namespace {

// One axis of Col2Im: which blocks cover a pixel, and with which of their taps.
struct Overlap {
  Expr blocks;
  Expr taps;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;

  // Without dilation, only every stride-th tap can reach a given pixel.
  Expr candidates() const { return dilation == 1 ? ceil_divide(taps, stride) : taps; }
  Expr tap(Expr pixel, Expr candidate) const {
    return dilation == 1 ? (pixel + before) % stride + candidate * stride : candidate;
  }
  Expr block_start(Expr pixel, Expr tap) const { return pixel + before - tap * dilation; }
};

Outputs columns_to_image(OnnxNode& node) {
  const Operand& columns = node.input(0);
  const Shape image = node.sizes(node.input(1));
  if (columns.rank() != 3) refuse("the input must have 3 axes");
  if (columns.type == ElementType::kString) refuse("it adds elements up, so they cannot be strings");
  const Shape block = node.sizes(node.input(2), {0, largest_value(columns.shape[1])}, "block_shape must fit the input");
  for (const Expr extent : image) node.require(less_equal(0, extent), "image_shape must not be negative");
  node.attributes["auto_pad"] = std::string("NOTSET");
  const Window window = Window::sliding(node, {.shape = joined({Shape{1, 1}, image})}, block);
  const Expr block_size = element_count(block);
  node.require(equal(columns.shape[1] % block_size, 0), "the size of a block must divide the input's second axis");
  node.require_equal(columns.shape[2], element_count(window.output), "the input's last axis and the number of blocks");

  std::vector<Overlap> axes;
  Shape candidates;
  for (size_t axis = 0; axis < image.size(); ++axis) {
    const auto setting = [&](const std::string& attribute, int64_t fallback) {
      return node.has(attribute) ? node.get<std::vector<int64_t>>(attribute)[axis] : fallback;
    };
    axes.push_back(
        {window.output[axis], block[axis], setting("strides", 1), setting("dilations", 1), setting("pads", 0)});
    candidates.push_back(axes.back().candidates());
  }
  const Shape shape = joined({Shape{columns.shape[0], columns.shape[1] / block_size}, image});
  const Op sum = columns.type == ElementType::kBool ? Op::kMax : Op::kAdd;
  return {combine_taps(node, sum, shape, candidates, columns.type, [&](GenerateBuilder& b, auto at, auto candidate) {
    Coordinates taps;
    Coordinates blocks;
    Number covers{b, b.condition(1)};
    for (size_t index = 0; const Overlap& axis : axes) {
      const Expr tap = taps.emplace_back(axis.tap(at[index + 2], candidate[index]));
      const Expr start = axis.block_start(at[index + 2], tap);
      const Expr number = blocks.emplace_back(start / axis.stride);
      for (const Expr condition :
           {less(tap, axis.taps), equal(start % axis.stride, 0), less_equal(0, number), less(number, axis.blocks)}) {
        covers = covers & Number{b, b.condition(condition)};
      }
      ++index;
    }
    const Number element =
        read(b, columns, {at[0], at[1] * block_size + linearise(taps, block), linearise(blocks, window.output)},
             covers.local);
    return covers.choose(element, element.constant(0)).local;
  })};
}

Outputs hardmax(OnnxNode& node) {
  const Operand& x = node.input(0);
  const int axis = node.axis(node.get<int64_t>("axis"), x.rank());
  if (element_count(x.shape) == 0) return {x};
  const std::span extents(x.shape);
  // Before opset 13, all the axes from `axis` on count as one.
  const Operand rows = node.version < 13
                           ? node.reshape(x, joined({extents.first(axis), Shape{element_count(extents.subspan(axis))}}))
                           : x;
  const Operand best = node.expand(first_largest(node, rows, axis), rows.shape);
  const Operand marks = node.generate(
      rows.shape, x.type, [&](GenerateBuilder& b) { return (read(b, best, b.at) == whole(b, b.at[axis])).local; });
  return {node.reshape(marks, x.shape)};
}

void require_one_each(OnnxNode& node, const Operand& list, Expr batch, std::string_view what) {
  if (list.rank() != 1) refuse("{} must have one axis", what);
  node.require_equal(list.shape[0], batch, fmt::format("the length of {} and the batch", what));
}

Outputs reverse_sequence(OnnxNode& node) {
  const Operand& x = node.input(0);
  const int64_t batch = node.get<int64_t>("batch_axis");
  const int64_t time = node.get<int64_t>("time_axis");
  if (x.rank() < 2) refuse("the input must have at least 2 axes");
  if (std::min(batch, time) != 0 || std::max(batch, time) != 1) refuse("batch_axis and time_axis must be 0 and 1");
  require_one_each(node, node.input(1), x.shape[batch], "sequence_lens");
  return {node.generate(x.shape, x.type, [&](GenerateBuilder& b) {
    const Expr length = check_from_start(read(b, node.input(1), {b.at[batch]}), x.shape[time] + 1);
    Coordinates source = b.at;
    source[time] = select(less(b.at[time], length), length - 1 - b.at[time], b.at[time]);
    return b.read(x.value, source);
  })};
}

Outputs tensor_scatter(OnnxNode& node) {
  const Operand& cache = node.input(0);
  const Operand& update = node.input(1);
  const int axis = node.axis(node.get<int64_t>("axis"), cache.rank());
  const auto& mode = node.get<std::string>("mode");
  if (mode != "linear" && mode != "circular") refuse("mode {} is unknown", quote(mode));
  if (axis == 0) refuse("axis must not be the batch axis");
  if (update.rank() != cache.rank()) refuse("the cache and the update must have one rank");
  for (int other = 0; other < cache.rank(); ++other) {
    if (other != axis) node.require_equal(cache.shape[other], update.shape[other], "the cache's and the update's axes");
  }
  const Expr capacity = cache.shape[axis];
  const Expr length = update.shape[axis];
  node.require(less_equal(length, capacity), "the update must not be longer than the cache");
  if (node.has_input(2)) require_one_each(node, node.input(2), cache.shape[0], "write_indices");
  if (capacity == 0 || length == 0) return {cache};

  const bool wraps = mode == "circular";
  const Operand starts = node.generate({cache.shape[0]}, ElementType::kI64, [&](GenerateBuilder& b) {
    const Number start = node.has_input(2) ? read(b, node.input(2), b.at) : whole(b, 0);
    if (!wraps) return checked_start(start, capacity - length).local;
    const Number rest = start.apply(Op::kRem, whole(b, capacity));
    return (rest < 0).choose(rest + whole(b, capacity), rest).local;
  });
  return {node.overwrite({{axis, wraps}}, cache, update, starts, capacity)};
}

}  // namespace

OperatorTable rearranging_operators() {
  return {{"Col2Im", columns_to_image},
          {"Hardmax", hardmax},
          {"ReverseSequence", reverse_sequence},
          {"TensorScatter", tensor_scatter}};
}

}  // namespace ingot
