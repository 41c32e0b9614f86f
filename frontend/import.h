// ONNX to Graph.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "frontend/model.h"
#include "ir/graph.h"

namespace ingot {

struct ImportOptions {
  // --dims: by the name of a dimension. A name that the model lacks is refused.
  std::map<std::string, Interval> dimensions;
  // --shapes: by the name of an input, and stronger than `dimensions`. An input that has an initializer stays an input
  // only if it is named here.
  std::map<std::string, std::vector<Interval>> shapes;
  // Axes that share a name and a range are then equal, whether or not an operator needs that.
  bool believes_names = false;
  // Inputs that the context will keep. An operator may make room in one without waiting for the size that it needs.
  std::set<std::string> states;
  // Values of inputs that may be fixed at compile time. One is used only if it decides a shape or an axis.
  std::map<std::string, Tensor> values;
  // --bounds: the most elements of a tensor whose size depends on data, or the most trips of a Loop.
  std::map<std::string, int64_t> bounds;
  // If not empty, a value for each of the graph's inputs, by its port's name. The model is interpreted on them to
  // find the bounds that are needed but not given.
  std::map<std::string, Tensor> sample;
  // If not empty, tensors of the main graph that take the place of its outputs.
  std::vector<std::string> outputs;
};

struct Imported {
  Graph graph;
  // The entries of ImportOptions::values that were used. They remain inputs of the graph.
  std::set<std::string> fixed_inputs;
  // The bounds that were used, given or found.
  std::map<std::string, int64_t> bounds;
};

// Refusals name the file and the node; all unsupported nodes, or all dimensions with no size, are listed at once.
Imported import_model(const Model& model, const ImportOptions& options, const Log& log = {});

// The operators that ingot lowers itself, of any domain. Others work if ONNX defines them as functions of these.
std::vector<std::string> supported_operators();

}  // namespace ingot
