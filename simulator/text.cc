#define FMT_HEADER_ONLY
#include "simulator/text.h"

#include <fmt/format.h>

namespace ingot::simulator {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string joined(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  for (size_t index = 0; index < parts.size(); ++index) text.append(index == 0 ? "" : separator).append(parts[index]);
  return text;
}

}  // namespace ingot::simulator
