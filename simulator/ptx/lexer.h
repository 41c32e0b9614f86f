// Splits PTX text into tokens.
#pragma once

#include <stdexcept>
#include <string_view>

namespace ingot::simulator::ptx {

struct SyntaxError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A dot starts a new token, so `ld.global.L2::128B` is `ld`, `.global`, `.L2::128B`. The last token is empty.
class Lexer {
 public:
  Lexer(std::string_view text, int first_line);

  std::string_view peek() const { return token_; }
  int line() const { return line_; }
  bool at_number() const;
  bool at_directive() const { return token_.starts_with('.'); }

  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_line();
  // At an opening brace: takes everything up to its partner.
  std::string_view take_braces();

  [[noreturn]] void fail(std::string_view expected) const;

 private:
  void skip_blanks();
  void advance();

  std::string_view rest_;
  std::string_view token_;
  int line_;
};

}  // namespace ingot::simulator::ptx
