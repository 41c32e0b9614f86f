// Convolutions, as the weights times a matrix of the input's patches.
#pragma once

#include "frontend/operators.h"

namespace ingot {

// With the node's attributes, and without a bias.
Operand convolve(OnnxNode& node, const Operand& x, const Operand& weights);

// One number for each channel, shaped to broadcast over `image`.
Operand over_channels(OnnxNode& node, const Operand& values, const Operand& image);

}  // namespace ingot
