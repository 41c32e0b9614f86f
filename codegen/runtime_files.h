// The files of runtime_stub that a project takes: sources as they are, and templates filled in.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/kernel_files.h"

namespace ingot {

// What `sources` reach by #include, sorted by path. A header brings the .cc file of its name.
std::vector<SourceFile> runtime_files(std::span<const SourceFile> sources);

std::string_view runtime_text(std::string_view path);

// An identifier that changes whenever the host runtime does.
std::string host_runtime_version();

// runtime_stub/project/NAME.in with each @key@ replaced. Values are not looked into.
std::string fill_template(std::string_view name, const std::map<std::string_view, std::string>& values);

}  // namespace ingot
