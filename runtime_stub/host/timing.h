// Times runs with device events, and reports the result.
#pragma once

#include "runtime_stub/host/arguments.h"
#include "runtime_stub/host/context.h"

INGOT_HOST_BEGIN

// Prints one line, and writes the JSON file if the arguments name one.
void time_runs(const Arguments& arguments, Context& context, Span<ingot_tensor> inputs, Span<ingot_buffer> outputs,
               cudaStream_t stream);

INGOT_HOST_END
