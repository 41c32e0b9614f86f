// Finds the keys that an attention's mask hides by their position: a causal or sliding mask, or a sequence's length.
#pragma once

#include <optional>

#include "ir/program.h"

namespace ingot {

std::optional<KeyWindow> find_key_window(const AttentionSkeleton& attention);

}  // namespace ingot
