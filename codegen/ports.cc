#include "codegen/ports.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "ir/printer.h"

namespace ingot {

std::vector<const Buffer*> buffers_of(const Program& program, Buffer::Kind kind) {
  std::vector<const Buffer*> buffers;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.kind == kind) buffers.push_back(&buffer);
  }
  return buffers;
}

PortAxis describe_axis(const Program& program, Expr extent) {
  if (const std::optional<int64_t> size = extent.constant()) return {{*size, *size}, ""};
  const auto dimension = std::ranges::find(program.dimensions, extent, &Dimension::symbol);
  const bool is_labelled = dimension != program.dimensions.end() && !dimension->label.empty();
  return {{std::max<int64_t>(extent.bounds().low, 0), extent.bounds().high},
          is_labelled ? dimension->label : to_string(extent)};
}

std::string describe_type(const Program& program, const TensorType& type) {
  std::vector<std::string> axes;
  for (const Expr extent : type.shape) {
    const auto [range, label] = describe_axis(program, extent);
    axes.push_back(label.empty() ? std::to_string(range.high)
                                 : fmt::format("{} {}..{}", quote(label), range.low, range.high));
  }
  return fmt::format("{}[{}]", onnx_name(type.element), fmt::join(axes, ", "));
}

}  // namespace ingot
