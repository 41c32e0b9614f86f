// Inputs for a run that was given none: the same every time, and valid.
#pragma once

#include "runtime_stub/host/host_tensor.h"

INGOT_HOST_BEGIN

// Floats lie between -1 and 1. Integers lie below `index_limit`; without one they are 1 and bools are true, which
// suits a mask.
HostTensor seeded_tensor(std::string name, int32_t element_type, std::vector<int64_t> shape, int64_t index_limit);

INGOT_HOST_END
