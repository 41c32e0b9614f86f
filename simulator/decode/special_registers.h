// PTX's special registers: %tid, %ctaid, %laneid and the like.
#pragma once

#include <string_view>

#include "simulator/decode/decoder.h"

namespace ingot::simulator {

// Emits the read into a temporary. Throws Unsupported for an unknown name.
RowIndex read_special_register(Decoder& decoder, std::string_view name, bool wide);

}  // namespace ingot::simulator
