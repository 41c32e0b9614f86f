// The fat binaries that a program has registered, and the kernels and variables that its host symbols stand for.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "simulator/decode/module.h"
#include "simulator/ptx/fat_binary.h"
#include "simulator/runtime/architecture.h"

namespace ingot::simulator {

struct Binary {
  std::vector<ptx::Image> images;
  const ptx::Image* chosen = nullptr;
  std::unique_ptr<Module> module;  // loaded on first use
};

struct RegisteredKernel {
  Binary* binary;
  std::string_view name;
  const Kernel* kernel = nullptr;
  std::optional<int> dynamic_shared_limit;  // once the program has set one

  int most_dynamic_shared_bytes() const {
    return dynamic_shared_limit.value_or(kDefaultSharedBytes - static_cast<int>(kernel->static_shared_bytes));
  }
};

class Registry {
 public:
  // Without an `architecture`, the newest that the program has PTX for is chosen when one is first needed.
  Registry(GlobalMemory& memory, const Architecture* architecture) : memory_(memory), architecture_(architecture) {}

  Binary& add_binary(const void* wrapper);
  void remove_binary(const Binary& binary);
  void add_kernel(Binary& binary, const void* host_function, std::string_view name);
  void add_variable(Binary& binary, const void* host_variable, std::string_view name);

  const Architecture& architecture();
  // Both throw CallError.
  RegisteredKernel& kernel(const void* host_function);
  Place variable(const void* host_variable);

 private:
  struct RegisteredVariable {
    Binary* binary;
    std::string_view name;
  };

  Module& load(Binary& binary);

  GlobalMemory& memory_;
  const Architecture* architecture_;
  std::list<Binary> binaries_;
  std::multimap<const void*, RegisteredKernel> kernels_;  // several binaries may hold one instance of a template
  std::multimap<const void*, RegisteredVariable> variables_;
};

}  // namespace ingot::simulator
