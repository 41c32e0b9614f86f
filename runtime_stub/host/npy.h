// numpy's .npy files.
#pragma once

#include "runtime_stub/host/host_tensor.h"

INGOT_HOST_BEGIN

// Takes either byte order, and C or Fortran order. The tensor has no name.
HostTensor read_npy(const std::string& path);
// numpy must have the element type.
void write_npy(const std::string& path, const HostTensor& tensor);

INGOT_HOST_END
