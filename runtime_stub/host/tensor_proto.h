// ONNX's TensorProto as a file, read and written without protobuf.
#pragma once

#include "runtime_stub/host/host_tensor.h"

INGOT_HOST_BEGIN

// Takes raw data and the typed fields, packed or not.
HostTensor read_tensor_proto(const std::string& path);
void write_tensor_proto(const std::string& path, const HostTensor& tensor);

INGOT_HOST_END
