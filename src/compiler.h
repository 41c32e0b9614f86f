// From a model file to a Program, as every command does it.
#pragma once

#include <span>
#include <string>

#include "ir/program.h"
#include "src/options.h"

namespace ingot {

// To standard error; notes only with --verbose.
Log make_log(const Options& options);

// The only operand, which `what` describes.
std::filesystem::path single_operand(const Options& options, std::string_view what);

Imported import_graph(const Model& model, const ImportOptions& import, const Options& options, const Log& log);

// Prints the IR that --dump_after asks for to standard output.
Program compile_graph(Graph graph, const Model& model, const Target& target, const Options& options, const Log& log);

// One line: the precision, the architectures, the launches and the memory.
std::string summarise(const Program& program);

}  // namespace ingot
