// The name that a project's files and symbols begin with.
#pragma once

#include <string>
#include <string_view>

namespace ingot {

// An identifier whose files hide neither a system header nor one of CMake's files.
bool is_project_name(std::string_view name);

// `text` if it is a project name, and else one like it: "2-class model" gives "model_2_class_model".
std::string project_name_from(std::string_view text);

}  // namespace ingot
