// A tensor in host memory, as it comes from a file or goes to one.
#pragma once

#include <string>
#include <vector>

#include "runtime_stub/host/types.h"
#include "runtime_stub/host/version.h"

INGOT_HOST_BEGIN

struct HostTensor {
  std::string name;
  int32_t element_type = 0;
  std::vector<int64_t> shape;
  // Dense, row-major and little-endian. Elements narrower than a byte fill it from its low bits, and each string is
  // followed by a zero byte.
  std::string data;
};

INGOT_HOST_END
