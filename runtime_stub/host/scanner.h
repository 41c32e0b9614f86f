// Reads the tokens of a file's text header: JSON in safetensors, a Python dictionary in .npy.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime_stub/host/file.h"

INGOT_HOST_BEGIN

class Scanner {
 public:
  Scanner(const File& file, std::string text);

  bool accept(const char* token);
  void expect(const char* token);
  // Whether another item follows in a list that ends with `close`. Takes the comma before it, or the end.
  bool has_item(const char* close);

  std::string string();  // in either kind of quotes; only escapes of printable ASCII by a backslash are undone
  std::vector<int64_t> naturals(const char* open, const char* close);

  [[noreturn]] void refuse() const;

 private:
  int64_t natural();
  char peek();  // after any white space; 0 at the end

  const File& file_;
  std::string text_;
  size_t position_ = 0;
};

INGOT_HOST_END
