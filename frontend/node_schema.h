// Checks a node against its operator's schema, and finds the function that defines an operator.
#pragma once

#include "frontend/model_file.h"
#include "frontend/tensor_builder.h"

namespace ingot {

using AttributeProtos = std::map<std::string, const onnx::AttributeProto*>;
using Inputs = std::vector<std::optional<Operand>>;

// Refuses wrong operands and attributes, and adds the attributes' defaults.
void apply_schema(const onnx::OpSchema& schema, const Inputs& inputs, AttributeProtos& attributes);

int since_version(const onnx::OpSchema& schema);

// ONNX's own definition of the operator in terms of others.
onnx::FunctionProto standard_function(const onnx::OpSchema& schema, const onnx::NodeProto& node, int opset,
                                      const Inputs& inputs, const AttributeProtos& attributes);

}  // namespace ingot
