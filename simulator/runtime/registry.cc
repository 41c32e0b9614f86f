#include "simulator/runtime/registry.h"

#include <algorithm>
#include <ranges>

#include "simulator/failure.h"
#include "simulator/runtime/error.h"

namespace ingot::simulator {

Binary& Registry::add_binary(const void* wrapper) { return binaries_.emplace_back(ptx::find_images(wrapper)); }

// The binary itself stays, because a graph may still point to its kernels.
void Registry::remove_binary(const Binary& binary) {
  const auto belongs = [&](const auto& entry) { return entry.second.binary == &binary; };
  std::erase_if(kernels_, belongs);
  std::erase_if(variables_, belongs);
}

void Registry::add_kernel(Binary& binary, const void* host_function, std::string_view name) {
  kernels_.emplace(host_function, RegisteredKernel{&binary, name});
}

void Registry::add_variable(Binary& binary, const void* host_variable, std::string_view name) {
  variables_.emplace(host_variable, RegisteredVariable{&binary, name});
}

const Architecture& Registry::architecture() {
  if (architecture_) return *architecture_;
  architecture_ = &kArchitectures.front();
  for (const Architecture& candidate : kArchitectures) {
    for (const Binary& binary : binaries_) {
      if (std::ranges::count(binary.images, candidate.number, &ptx::Image::architecture) != 0)
        architecture_ = &candidate;
    }
  }
  return *architecture_;
}

Module& Registry::load(Binary& binary) {
  if (binary.module) return *binary.module;
  if (binary.images.empty()) {
    terminate_program(Status::refused, "the program holds no PTX; build it with, for example, -arch=sm_80");
  }
  binary.chosen = ptx::choose_image(binary.images, architecture().number);
  require(binary.chosen != nullptr, cudaErrorNoKernelImageForDevice);
  if (binary.chosen->text.empty()) {
    terminate_program(Status::refused, "the program's PTX is compressed; build it with -no-compress");
  }
  binary.module = std::make_unique<Module>(binary.chosen->text, memory_);
  return *binary.module;
}

RegisteredKernel& Registry::kernel(const void* host_function) {
  require(kernels_.contains(host_function), cudaErrorInvalidDeviceFunction);
  RegisteredKernel& entry = kernels_.lower_bound(host_function)->second;
  if (!entry.kernel) entry.kernel = load(*entry.binary).kernel(entry.name);
  require(entry.kernel != nullptr, cudaErrorInvalidDeviceFunction);
  return entry;
}

Place Registry::variable(const void* host_variable) {
  require(variables_.contains(host_variable), cudaErrorInvalidSymbol);
  const auto& [binary, name] = variables_.lower_bound(host_variable)->second;
  const Place* place = load(*binary).variable(name);
  if (!place) throw CallError{cudaErrorInvalidSymbol};
  return *place;
}

}  // namespace ingot::simulator
