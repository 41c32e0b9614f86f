// The shared library of the sample program, with a fat binary of its own.
namespace {

__global__ void write_architecture([[maybe_unused]] int* result) {
#ifdef __CUDA_ARCH__
  *result = __CUDA_ARCH__;
#endif
}

}  // namespace

void launch_write_architecture(int* result, cudaStream_t stream) { write_architecture<<<1, 1, 0, stream>>>(result); }
