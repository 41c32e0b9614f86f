// A model's weights on one device.
#pragma once

#include "runtime_stub/host/cuda.h"
#include "runtime_stub/host/program.h"

INGOT_HOST_BEGIN

// Never changes once it is loaded, so any number of threads and contexts may share it.
class Model {
 public:
  Model(const Program& program, const char* weights_path, int device);

  const Program& program() const { return program_; }
  int device() const { return device_; }
  const char* weights() const { return static_cast<const char*>(weights_.get()); }

 private:
  const Program& program_;
  int device_;
  DeviceMemory weights_;
};

INGOT_HOST_END
