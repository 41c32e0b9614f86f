// The tensors that a user gives a model, and what they tell the compiler.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime_stub/host/host_tensor.h"
#include "src/options.h"

namespace ingot {

using NamedTensors = std::map<std::string, Tensor>;

Tensor to_tensor(host::HostTensor tensor);

// A tensor for each input, except those with an initializer that the folder does not supply. Refuses the wrong type.
NamedTensors read_inputs(const Model& model, const std::filesystem::path& folder);

// `flags`, completed from `inputs`: the sizes that the flags leave open, and the values of small operands.
ImportOptions options_for_inputs(const Model& model, const NamedTensors& inputs, ImportOptions flags);

// The same text for two imports of one model only if they give the same graph.
std::string import_key(const ImportOptions& options, const Imported& imported);

}  // namespace ingot
