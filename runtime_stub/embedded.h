// The files under runtime_stub, as text inside the compiler.
#pragma once

#include <span>
#include <string_view>

namespace ingot {

struct EmbeddedFile {
  std::string_view path;  // "runtime_stub/host/model.h"
  std::string_view text;
};

// Sorted by path.
std::span<const EmbeddedFile> embedded_files();

}  // namespace ingot
