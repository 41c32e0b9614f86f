// How ONNX operators are lowered. To add one, write a function in frontend/operators and name it in that file's table.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>

#include "frontend/tensor_builder.h"

namespace ingot {

using Outputs = std::vector<Operand>;
using Subgraph = std::function<Outputs()>;  // imports the subgraph's nodes when it is called
using Attribute =
    std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<double>, Tensor, Subgraph>;

// One node, already checked against its schema: operand counts and types, attribute names and types. Attributes that
// have a default are present.
class OnnxNode : public TensorBuilder {
 public:
  using TensorBuilder::TensorBuilder;

  bool has_input(size_t index) const { return index < inputs.size() && inputs[index]; }
  const Operand& input(size_t index) const;
  std::vector<Operand> all_inputs() const;

  bool has(const std::string& attribute) const { return attributes.contains(attribute); }
  template <class T>
  const T& get(const std::string& attribute) const {
    if (!has(attribute)) refuse("attribute {} is missing", quote(attribute));
    return std::get<T>(attributes.at(attribute));
  }
  int64_t integer(const std::string& attribute, int64_t fallback) const {
    return has(attribute) ? get<int64_t>(attribute) : fallback;
  }
  // A list that was an attribute in older opsets and is an input in newer ones.
  std::optional<std::vector<int64_t>> list(const std::string& attribute, size_t index);
  std::vector<int> axes(const std::vector<int64_t>& axes, int rank) const;

  int version = 0;  // the opset in which the operator last changed
  size_t output_count = 0;
  std::vector<std::optional<Operand>> inputs;
  std::map<std::string, Attribute> attributes;
};

// It may return more outputs than the node has.
using Lowering = std::function<Outputs(OnnxNode&)>;
using OperatorTable = std::map<std::string, Lowering>;

const Lowering* find_operator(const std::string& op_type);

OperatorTable control_flow_operators();
OperatorTable convolution_operators();
OperatorTable creation_operators();
OperatorTable einsum_operators();
OperatorTable elementwise_operators();
OperatorTable gather_operators();
OperatorTable matrix_operators();
OperatorTable normalisation_operators();
OperatorTable pooling_operators();
OperatorTable quantisation_operators();
OperatorTable reduction_operators();
OperatorTable resize_operators();
OperatorTable view_operators();

}  // namespace ingot
