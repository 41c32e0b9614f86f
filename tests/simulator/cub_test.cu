// CUB's kernels are known to be right on hardware, so they witness that the simulator reads PTX as a device does.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>

#include "tests/simulator/support.cuh"

namespace {

constexpr int kCount = 100003;

// CUB's calls first say how much scratch memory they need, then run.
template <typename Algorithm>
void run(const Algorithm& algorithm) {
  size_t bytes = 0;
  ASSERT_EQ(algorithm(nullptr, bytes), cudaSuccess);
  const Buffer<char> scratch(bytes);
  ASSERT_EQ(algorithm(scratch.data(), bytes), cudaSuccess);
}

class Cub : public testing::Test {
 protected:
  std::vector<uint32_t> values = awkward_values<uint32_t>(kCount, 1);
  Buffer<uint32_t> input{values};
  Buffer<uint32_t> output{kCount};
};

TEST_F(Cub, Reduces) {
  run([&](void* scratch, size_t& bytes) {
    return cub::DeviceReduce::Sum(scratch, bytes, input.data(), output.data(), kCount);
  });
  EXPECT_EQ(output[0], std::accumulate(values.begin(), values.end(), 0U));
}

TEST_F(Cub, Scans) {
  run([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, input.data(), output.data(), kCount);
  });
  std::partial_sum(values.begin(), values.end(), values.begin());
  EXPECT_EQ(output.values(), values);
}

TEST_F(Cub, Sorts) {
  run([&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, input.data(), output.data(), kCount);
  });
  std::sort(values.begin(), values.end());
  EXPECT_EQ(output.values(), values);
}

}  // namespace
