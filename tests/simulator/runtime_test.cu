// The runtime's calls: limits, copies, streams and graphs.
#include <thread>

#include "tests/simulator/support.cuh"

namespace {

__global__ void __launch_bounds__(256) add(int* total, int amount) { atomicAdd(total, amount); }

cudaError_t try_launch(dim3 grid, dim3 block, size_t shared_bytes) {
  const Buffer<int> total(1);
  add<<<grid, block, shared_bytes>>>(total.data(), 0);
  return cudaGetLastError();
}

TEST(Launch, HasTheDevicesLimits) {
  EXPECT_EQ(try_launch(dim3(1, 65535), 1, 0), cudaSuccess);
  EXPECT_EQ(try_launch(dim3(1, 65536), 1, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(try_launch(0, 1, 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(try_launch(1, dim3(33, 32), 0), cudaErrorInvalidConfiguration);
  EXPECT_EQ(try_launch(1, 257, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST(Launch, MuchSharedMemoryNeedsOptingIn) {
  int most = 0;
  ASSERT_EQ(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0), cudaSuccess);
  EXPECT_EQ(try_launch(1, 1, 48 << 10), cudaSuccess);
  EXPECT_EQ(try_launch(1, 1, (48 << 10) + 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, most + 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFuncSetAttribute(add, cudaFuncAttributeMaxDynamicSharedMemorySize, most), cudaSuccess);
  EXPECT_EQ(try_launch(1, 1, most), cudaSuccess);
}

TEST(Launch, FromManyHostThreads) {
  const Buffer<int> total(std::vector{0});
  std::vector<std::thread> threads;
  for (int index = 0; index < 4; ++index) {
    threads.emplace_back([&] {
      for (int launch = 0; launch < 50; ++launch) add<<<3, 10, 0, cudaStreamPerThread>>>(total.data(), 1);
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(total[0], 4 * 50 * 30);
}

__device__ int variable[2] = {5, 6};

TEST(Memory, CopiesAreChecked) {
  int* device = nullptr;
  int host[3] = {1, 2, 3};
  ASSERT_EQ(cudaMalloc(&device, 8), cudaSuccess);
  EXPECT_EQ(cudaMemcpy(device, host, 9, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy(host, host + 1, 4, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemset(device + 1, 0, 5), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpyToSymbol(variable, host, 8, 4), cudaErrorInvalidValue);

  EXPECT_EQ(cudaMemcpyToSymbol(variable, host, 4, 4), cudaSuccess);
  EXPECT_EQ(cudaMemcpyFromSymbol(device, variable, 8, 0, cudaMemcpyDeviceToDevice), cudaSuccess);
  EXPECT_EQ(cudaMemcpy(host, device, 8, cudaMemcpyDefault), cudaSuccess);
  EXPECT_EQ(std::vector(host, host + 3), std::vector({5, 1, 3}));
  EXPECT_EQ(cudaFree(device), cudaSuccess);
  EXPECT_EQ(cudaFree(device), cudaErrorInvalidValue);
  EXPECT_STREQ(cudaGetErrorName(cudaGetLastError()), "cudaErrorInvalidValue");
}

TEST(Memory, KernelsReachPinnedMemory) {
  int* pinned = nullptr;
  int* mapped = nullptr;
  ASSERT_EQ(cudaHostAlloc(&pinned, 4, cudaHostAllocMapped), cudaSuccess);
  ASSERT_EQ(cudaHostGetDevicePointer(&mapped, pinned, 0), cudaSuccess);
  *pinned = 1;
  add<<<1, 2>>>(mapped, 3);
  EXPECT_EQ(*pinned, 7);
  cudaPointerAttributes attributes;
  ASSERT_EQ(cudaPointerGetAttributes(&attributes, pinned), cudaSuccess);
  EXPECT_EQ(attributes.type, cudaMemoryTypeHost);
  EXPECT_EQ(cudaFreeHost(pinned), cudaSuccess);
}

class Capture : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_EQ(cudaStreamCreate(&stream), cudaSuccess);
    ASSERT_EQ(cudaStreamCreate(&side), cudaSuccess);
    ASSERT_EQ(cudaEventCreate(&event), cudaSuccess);
    begin();
  }
  void TearDown() override { cudaGetLastError(); }

  void begin() { ASSERT_EQ(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess); }
  cudaError_t end() { return cudaStreamEndCapture(stream, &graph); }
  void order(cudaStream_t first, cudaStream_t second) {
    ASSERT_EQ(cudaEventRecord(event, first), cudaSuccess);
    ASSERT_EQ(cudaStreamWaitEvent(second, event), cudaSuccess);
  }

  Buffer<int> total{std::vector{0}};
  cudaStream_t stream = nullptr;
  cudaStream_t side = nullptr;
  cudaEvent_t event = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
};

TEST_F(Capture, ForksJoinsAndReplays) {
  order(stream, side);
  add<<<1, 1, 0, stream>>>(total.data(), 1);
  add<<<1, 1, 0, side>>>(total.data(), 10);
  order(side, stream);
  ASSERT_EQ(end(), cudaSuccess);
  EXPECT_EQ(total[0], 0);
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);
  ASSERT_EQ(cudaGraphDestroy(graph), cudaSuccess);
  for (int run = 0; run < 2; ++run) ASSERT_EQ(cudaGraphLaunch(executable, stream), cudaSuccess);
  EXPECT_EQ(total[0], 22);
}

TEST_F(Capture, UpdatesArgumentsButNotShape) {
  add<<<1, 1, 0, stream>>>(total.data(), 1);
  ASSERT_EQ(end(), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);
  cudaGraphExecUpdateResultInfo outcome;
  begin();
  add<<<2, 1, 0, stream>>>(total.data(), 4);
  ASSERT_EQ(end(), cudaSuccess);
  EXPECT_EQ(cudaGraphExecUpdate(executable, graph, &outcome), cudaSuccess);
  begin();
  ASSERT_EQ(end(), cudaSuccess);
  EXPECT_EQ(cudaGraphExecUpdate(executable, graph, &outcome), cudaErrorGraphExecUpdateFailure);
  ASSERT_EQ(cudaGraphLaunch(executable, stream), cudaSuccess);
  EXPECT_EQ(total[0], 8);
}

TEST_F(Capture, RefusesAnUnjoinedStream) {
  order(stream, side);
  add<<<1, 1, 0, side>>>(total.data(), 1);
  EXPECT_EQ(end(), cudaErrorStreamCaptureUnjoined);
}

TEST_F(Capture, IsSpoiltByForbiddenCalls) {
  void* memory = nullptr;
  EXPECT_EQ(cudaMalloc(&memory, 4), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(end(), cudaErrorStreamCaptureInvalidated);
  begin();
  EXPECT_EQ(cudaStreamSynchronize(stream), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(end(), cudaErrorStreamCaptureInvalidated);
  begin();
  EXPECT_EQ(cudaMemset(total.data(), 0, 4), cudaErrorStreamCaptureImplicit);
  EXPECT_EQ(end(), cudaErrorStreamCaptureInvalidated);
}

}  // namespace
