// An ordinary program, linked to the real runtime. It prints the device's name and which PTX image ran.
#include <cstdio>

void launch_write_architecture(int* result, cudaStream_t stream);

__global__ void pause_thrice() {
  for (int round = 0; round < 3; ++round) __syncthreads();
}

int main() {
  cudaDeviceProp properties;
  cudaGetDeviceProperties(&properties, 0);
  int* result = nullptr;
  cudaMalloc(&result, sizeof(int));
  pause_thrice<<<dim3(5, 2), 64>>>();

  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamCreate(&stream);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
  launch_write_architecture(result, stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, stream);

  int architecture = 0;
  cudaMemcpy(&architecture, result, sizeof(int), cudaMemcpyDeviceToHost);
  std::printf("%s ran %d: %s\n", properties.name, architecture, cudaGetErrorString(cudaGetLastError()));
}
