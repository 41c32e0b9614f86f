#include "runtime_stub/host/scanner.h"

#include <cctype>
#include <cstring>
#include <utility>

INGOT_HOST_BEGIN

Scanner::Scanner(const File& file, std::string text) : file_(file), text_(std::move(text)) {}

char Scanner::peek() {
  while (std::isspace(static_cast<unsigned char>(text_[position_]))) ++position_;
  return text_[position_];
}

bool Scanner::accept(const char* token) {
  const size_t length = std::strlen(token);
  if (peek() != *token || text_.compare(position_, length, token) != 0) return false;
  position_ += length;
  return true;
}

void Scanner::expect(const char* token) {
  if (!accept(token)) refuse();
}

bool Scanner::has_item(const char* close) {
  accept(",");
  return !accept(close);
}

std::string Scanner::string() {
  const char quote = peek();
  if (quote != '"' && quote != '\'') refuse();
  std::string value;
  for (++position_; text_[position_] != quote; ++position_) {
    if (text_[position_] == '\\') ++position_;
    if (position_ == text_.size()) refuse();
    value += text_[position_];
  }
  ++position_;
  return value;
}

int64_t Scanner::natural() {
  if (peek() < '0' || peek() > '9') refuse();
  int64_t value = 0;
  for (; text_[position_] >= '0' && text_[position_] <= '9'; ++position_) {
    if (__builtin_mul_overflow(value, 10, &value) || __builtin_add_overflow(value, text_[position_] - '0', &value)) {
      refuse();
    }
  }
  return value;
}

std::vector<int64_t> Scanner::naturals(const char* open, const char* close) {
  std::vector<int64_t> values;
  expect(open);
  while (has_item(close)) values.push_back(natural());
  return values;
}

void Scanner::refuse() const { file_.refuse("the header is damaged at its byte %zu", position_); }

INGOT_HOST_END
