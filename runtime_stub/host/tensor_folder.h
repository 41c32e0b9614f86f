// A folder of tensor files: input_N.pb and output_N.pb as in ONNX's tests, or NAME.npy.
#pragma once

#include "runtime_stub/host/host_tensor.h"

INGOT_HOST_BEGIN

enum class TensorForm { kProto, kNpy };

struct WantedTensor {
  std::string name;
  bool optional = false;
};

struct FoundTensors {
  std::vector<HostTensor> tensors;       // in the order wanted, under the names wanted; without absent optional ones
  TensorForm form = TensorForm::kProto;  // kNpy if any was read from such a file
};

// `role` is "input" or "output". A ROLE_N.pb goes to the tensor that it names; those that name none go to the
// remaining tensors in order. One that is left over is refused.
FoundTensors read_tensors(const std::string& folder, const char* role, const std::vector<WantedTensor>& wanted);

// Writes all the files aside before it renames any, and leaves other files in the folder alone. A tensor whose type
// numpy lacks is always a .pb file.
void write_tensors(const std::string& folder, const char* role, const std::vector<HostTensor>& tensors, TensorForm form,
                   bool may_replace = true);

INGOT_HOST_END
