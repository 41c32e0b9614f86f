// The sliding windows of convolution and pooling, over [batch, channel, spatial...].
#pragma once

#include "frontend/operators.h"

namespace ingot {

class Window {
 public:
  // Reads strides, dilations, pads, auto_pad and ceil_mode. `taps` is the kernel's shape.
  static Window sliding(OnnxNode& node, const Operand& x, const Shape& taps);
  // The same for ConvTranspose, where each input element spreads over a window of the output.
  static Window transposed(OnnxNode& node, const Operand& x, const Shape& taps);

  struct Source {
    Coordinates position;  // spatial
    Local inside;          // of the input
    Local inside_padding;  // of the input with its pads; with ceil_mode, a window may reach further still
  };
  // Which input element a tap brings to an output position.
  Source source(BodyBuilder& b, std::span<const Expr> position, std::span<const Expr> tap) const;

  Shape taps;
  Shape output;  // spatial

 private:
  struct Axis {
    Expr extent;
    int64_t stride = 1;
    int64_t dilation = 1;
    Expr span;  // from the first tap to the last
    Expr before;
    Expr after;
  };

  Window(OnnxNode& node, const Operand& x, Shape kernel);

  std::vector<Axis> axes_;
  bool transposed_ = false;
};

// Each element of the result combines `element(builder, its coordinates, a tap's)` over all taps. A few taps are
// unrolled into one body, which can fuse; many become a reduction.
using TapElement = std::function<Local(GenerateBuilder&, std::span<const Expr> at, std::span<const Expr> tap)>;
Operand combine_taps(OnnxNode& node, Op combiner, const Shape& shape, const Shape& taps, ElementType type,
                     const TapElement& element);

}  // namespace ingot
