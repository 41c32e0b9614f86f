// The errors that ingot throws, and the log through which it warns and explains.
#pragma once

#include <fmt/format.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace ingot {

// The model or an argument is refused: exit status 2.
struct UserError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The machine lacks something, such as nvcc or a GPU: exit status 3.
struct EnvironmentError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A fault of ingot's own: exit status 4.
struct InternalError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw UserError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw InternalError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Runs `work`, and puts `context` (a file, a node, a pass) in front of any error's message.
template <class Work>
decltype(auto) in_context(std::string_view context, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const UserError& error) {
    refuse("{}: {}", context, error.what());
  } catch (const InternalError& error) {
    fail("{}: {}", context, error.what());
  }
}

// Either sink may be left empty.
struct Log {
  std::function<void(const std::string&)> warnings;
  std::function<void(const std::string&)> notes;  // what --verbose shows

  template <class... Arguments>
  void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    if (warnings) warnings(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  template <class... Arguments>
  void note(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    if (notes) notes(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
};

// `text` in double quotes, as printable ASCII on one line: safe in IR text, a C++ literal and a `//` comment.
std::string quote(std::string_view text);

// The letters and digits of `text`, joined by single underscores; empty if it has none.
std::string sanitise(std::string_view text);

}  // namespace ingot
