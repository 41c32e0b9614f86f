#include "ir/diagnostics.h"

namespace ingot {

std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (character == '"' || character == '\\') {
      quoted += {'\\', character};
    } else if (code < 0x20 || code > 0x7e || character == '?') {  // '?' could begin a trigraph
      quoted += fmt::format("\\{:03o}", code);
    } else {
      quoted += character;
    }
  }
  return quoted + '"';
}

std::string sanitise(std::string_view text) {
  std::string word;
  for (const char c : text) {
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9')) {
      word += c;
    } else if (!word.empty() && word.back() != '_') {
      word += '_';
    }
  }
  if (word.ends_with('_')) word.pop_back();
  return word;
}

}  // namespace ingot
