// One kernel as CUDA: a struct that states its problem, the kernel that hands it to a skeleton, and the launcher.
#pragma once

#include <string>

#include "codegen/writer.h"
#include "ir/program.h"

namespace ingot {

// The file of runtime_stub/device that holds its skeleton.
std::string skeleton_header(const Kernel& kernel);

void emit_launcher_signature(const Kernel& kernel, Writer& out, std::string_view ending);
void emit_kernel(const Kernel& kernel, Writer& out);

}  // namespace ingot
