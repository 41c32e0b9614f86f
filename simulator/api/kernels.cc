// Runtime calls that launch kernels, or ask about them.

#include <algorithm>
#include <cstring>
#include <span>

#include "simulator/runtime/runtime.h"
#include "simulator/text.h"

using namespace ingot::simulator;

namespace {

// Between <<<...>>> and the launch. Arguments may launch kernels themselves, hence a stack.
thread_local std::vector<cudaLaunchConfig_t> pending_configurations;

bool fits(const Dimensions& extents, const Dimensions& limits) {
  return std::ranges::equal(extents, limits,
                            [](uint32_t extent, uint32_t limit) { return extent >= 1 && extent <= limit; });
}

int most_threads(const Kernel& kernel) {
  const int bound = kernel.entry->declaration->max_threads;
  return bound != 0 ? bound : kThreadsPerBlock;
}

void check_attribute(const cudaLaunchAttribute& attribute) {
  switch (attribute.id) {
    // Kernels run one after another, which satisfies all of these.
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    case cudaLaunchAttributeProgrammaticStreamSerialization: return;
    case cudaLaunchAttributeClusterDimension:
      if (attribute.val.clusterDim.x * attribute.val.clusterDim.y * attribute.val.clusterDim.z == 1) return;
      not_implemented("a launch with clusters");
    default: not_implemented(formatted("launch attribute {}", static_cast<int>(attribute.id)));
  }
}

void launch_kernel(Runtime& runtime, const void* function, const cudaLaunchConfig_t& configuration, void** arguments) {
  const RegisteredKernel& entry = runtime.registry.kernel(function);
  const Kernel& kernel = *entry.kernel;
  const dim3 grid = configuration.gridDim;
  const dim3 block = configuration.blockDim;
  Launch launch{&kernel,
                {grid.x, grid.y, grid.z},
                {block.x, block.y, block.z},
                static_cast<uint32_t>(configuration.dynamicSmemBytes)};

  require(
      fits(launch.grid, kLargestGrid) && fits(launch.block, kLargestBlock) && volume(launch.block) <= kThreadsPerBlock,
      cudaErrorInvalidConfiguration);
  require(std::cmp_less_equal(volume(launch.block), most_threads(kernel)));
  require(std::cmp_less_equal(configuration.dynamicSmemBytes, entry.most_dynamic_shared_bytes()));
  if (std::vector<int> extents = kernel.entry->declaration->required_threads; !extents.empty()) {
    extents.resize(3, 1);
    require(std::ranges::equal(extents, launch.block, [](int a, uint32_t b) { return std::cmp_equal(a, b); }));
  }
  std::ranges::for_each(std::span(configuration.attrs, configuration.numAttrs), check_attribute);

  launch.parameters.resize(kernel.parameter_bytes);
  for (const auto [offset, bytes] : kernel.entry->signature.parameters) {
    std::memcpy(&launch.parameters[offset], required(arguments), bytes);
    ++arguments;
  }
  const auto run = [&runtime, launch = std::move(launch)] { runtime.execute(launch); };
  if (runtime.streams.submit(configuration.stream, {cudaGraphNodeTypeKernel, run})) ++runtime.counters.kernel_launches;
}

}  // namespace

extern "C" {

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream) {
  pending_configurations.push_back({grid, block, shared_bytes, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, cudaStream_t* stream) {
  if (pending_configurations.empty()) return last_error() = cudaErrorMissingConfiguration;
  const cudaLaunchConfig_t& configuration = pending_configurations.back();
  *grid = configuration.gridDim;
  *block = configuration.blockDim;
  *shared_bytes = configuration.dynamicSmemBytes;
  *stream = configuration.stream;
  pending_configurations.pop_back();
  return cudaSuccess;
}

// A kernel's handle is the address of its host function.
cudaError_t __cudaGetKernel(cudaKernel_t* kernel, const void* function) {
  *kernel = static_cast<cudaKernel_t>(const_cast<void*>(function));
  return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* function, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
  return call(__func__, [&](Runtime& runtime) {
    launch_kernel(runtime, function, {grid, block, shared_bytes, stream}, arguments);
  });
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                               cudaStream_t stream) {
  return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* configuration, const void* function, void** arguments) {
  return call(__func__,
              [&](Runtime& runtime) { launch_kernel(runtime, function, required(configuration), arguments); });
}

cudaError_t cudaFuncSetAttribute(const void* function, cudaFuncAttribute attribute, int value) {
  return call(__func__, [&](Runtime& runtime) {
    RegisteredKernel& entry = runtime.registry.kernel(function);
    if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return require(value >= -1 && value <= 100);
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) {
      not_implemented(formatted("function attribute {}", static_cast<int>(attribute)));
    }
    const int room =
        runtime.registry.architecture().shared_bytes_per_block - static_cast<int>(entry.kernel->static_shared_bytes);
    require(value >= 0 && value <= room);
    entry.dynamic_shared_limit = value;
  });
}

// PTX does not say how many registers a kernel takes, so numRegs is 0.
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* function) {
  return call(__func__, [&](Runtime& runtime) {
    const RegisteredKernel& entry = runtime.registry.kernel(function);
    required(attributes) = {
        .sharedSizeBytes = entry.kernel->static_shared_bytes,
        .localSizeBytes = entry.kernel->entry->local_bytes,
        .maxThreadsPerBlock = most_threads(*entry.kernel),
        .ptxVersion = entry.binary->chosen->architecture,
        .binaryVersion = runtime.registry.architecture().number,
        .maxDynamicSharedSizeBytes = entry.most_dynamic_shared_bytes(),
        .preferredShmemCarveout = cudaSharedmemCarveoutDefault,
    };
  });
}

// Limited by threads and shared memory, but not by registers.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* function, int threads,
                                                                   size_t shared_bytes, unsigned) {
  return call(__func__, [&](Runtime& runtime) {
    require(threads > 0);
    const Architecture& device = runtime.registry.architecture();
    const size_t shared =
        runtime.registry.kernel(function).kernel->static_shared_bytes + shared_bytes + device.reserved_shared_bytes();
    const int warps = (threads + kLanes - 1) / kLanes;
    required(blocks) =
        std::min({device.blocks_per_multiprocessor, device.threads_per_multiprocessor / kLanes / warps,
                  static_cast<int>(device.shared_bytes_per_multiprocessor / std::max<size_t>(shared, 1))});
  });
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* function, int threads,
                                                          size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared_bytes,
                                                                cudaOccupancyDefault);
}

}  // extern "C"
