// A project's executable: runs the model on tensor files or seeded inputs, and times it.
#pragma once

#include "runtime_stub/host/program.h"

INGOT_HOST_BEGIN

// Takes main's arguments, and returns its exit status.
int run_executable(const Program& program, int count, const char* const* words);

INGOT_HOST_END
