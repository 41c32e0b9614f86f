// Control flow, calls, barriers, atomics and exchanges within a warp.
#include <numeric>

#include "tests/simulator/support.cuh"

namespace {

constexpr unsigned kWarp = 0xFFFFFFFF;

__host__ __device__ int collatz_steps(unsigned value) {
  int steps = 0;
  for (; value > 1 && steps < 200; ++steps) value = value % 2 != 0 ? 3 * value + 1 : value / 2;
  return steps;
}

__host__ __device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

struct Record {
  char tag;
  double weight;
  short counts[3];
};

__host__ __device__ __noinline__ Record revise(Record record, unsigned index) {
  record.counts[index % 3] += record.tag;
  record.weight /= 4;
  return record;
}

__host__ __device__ double sum_of(Record record) { return record.weight + record.counts[0] + 2 * record.counts[2]; }

__host__ __device__ __noinline__ void fill(unsigned* values, unsigned seed) {
  for (int index = 0; index < 9; ++index) values[index] = seed *= 31;
}

__host__ __device__ unsigned from_stack(unsigned seed, unsigned index) {
  unsigned values[9];
  fill(values, seed);
  return values[index % 9];
}

__device__ unsigned twice(unsigned value) { return 2 * value; }
__device__ unsigned square(unsigned value) { return value * value; }
__device__ unsigned (*functions[])(unsigned) = {twice, square};

__device__ unsigned jump(unsigned index) {
  unsigned result;
  asm("{ table: .branchtargets first, second, third; brx.idx %1, table;"
      "first: mov.u32 %0, 10; bra done; second: mov.u32 %0, 20; bra done; third: mov.u32 %0, 30; done: }"
      : "=r"(result)
      : "r"(index));
  return result;
}

__constant__ short primes[5] = {2, 3, 5, 7, 11};
__device__ int digits[4] = {3, 1, 4};
__device__ int* second_digit = &digits[1];

TEST_SAME(Control, DivergentLoop, uint32_t, collatz_steps(a))
TEST_SAME(Control, Recursion, uint32_t, fibonacci(a % 7))
TEST_SAME(Control, StructArguments, uint32_t, sum_of(revise({char(a % 100), double(b), {1, 2, 3}}, c)))
TEST_SAME(Control, PointerToCallersStack, uint32_t, from_stack(a, b))
TEST_EXACT(Control, FunctionPointers, uint32_t, functions[a % 2](b), a % 2 == 0 ? 2 * b : b * b)
TEST_EXACT(Control, JumpTable, uint32_t, jump(a % 3) + jump(b % 3), 10 * (a % 3 + b % 3 + 2))
TEST_EXACT(Control, Initialisers, uint32_t, primes[a % 5] * second_digit[b % 3],
           (std::array{2, 3, 5, 7, 11}[a % 5] * std::array{1, 4, 0}[b % 3]))

template <typename Expression>
__global__ void evaluate_in_block(unsigned* results) {
  results[threadIdx.x] = Expression::on_device(threadIdx.x);
}

// As TEST_EXACT, for expressions in the index t of a thread among 96.
#define TEST_BLOCK(Name, device, host)                                                         \
  struct Name {                                                                                \
    static __device__ unsigned on_device([[maybe_unused]] unsigned t) { return device; }       \
  };                                                                                           \
  TEST(Block, Name) {                                                                          \
    const Buffer<unsigned> results(96);                                                        \
    evaluate_in_block<Name><<<1, 96>>>(results.data());                                        \
    for (unsigned t = 0; t < 96; ++t) ASSERT_EQ(results[t], unsigned(host)) << "thread " << t; \
  }

// The second block comes after the shuffle in the text, as nvcc lays out cold code.
__device__ unsigned shuffle_after_detour(unsigned t) {
  asm volatile(
      "{ .reg .pred odd; .reg .b32 bit; and.b32 bit, %0, 1; setp.ne.u32 odd, bit, 0; @odd bra detour;"
      "join: activemask.b32 bit; shfl.sync.bfly.b32 %0, %0, 1, 31, bit; bra done;"
      "detour: add.u32 %0, %0, 100; bra join; done: }"
      : "+r"(t));
  return t;
}

__device__ unsigned exchange_across_branches(unsigned t) {
  __shared__ unsigned slots[96];
  if (t % 2 == 0) {
    slots[t] = collatz_steps(t);
    asm volatile("bar.warp.sync -1; // even" ::: "memory");
    return slots[t + 1];
  }
  slots[t] = 7 * t;
  asm volatile("bar.warp.sync -1; // odd" ::: "memory");
  return slots[t - 1];
}

// The first warp waits for the last, while the one between them takes no part.
__device__ unsigned hand_over(unsigned t) {
  __shared__ unsigned slots[32];
  if (t >= 64) {
    slots[t - 64] = t;
    asm volatile("bar.arrive 1, 64;" ::: "memory");
  }
  if (t >= 32) return 0;
  asm volatile("bar.sync 1, 64;" ::: "memory");
  return slots[t];
}

__device__ unsigned count_under_lock() {
  __shared__ int lock;
  __shared__ volatile unsigned count;
  lock = count = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1) != 0) {
  }
  count = count + 1;
  atomicExch(&lock, 0);
  __syncthreads();
  return count;
}

TEST_BLOCK(ShuffleUp, __shfl_up_sync(kWarp, t, 3, 8), t % 8 >= 3 ? t - 3 : t)
TEST_BLOCK(ShuffleDown, __shfl_down_sync(kWarp, t, 5, 16), t % 16 < 11 ? t + 5 : t)
TEST_BLOCK(ShuffleIndex, __shfl_sync(kWarp, t, 3 * t, 4), t / 4 * 4 + 3 * t % 4)
TEST_BLOCK(ShuffleAfterLoop, __shfl_xor_sync(kWarp, collatz_steps(t), 17), collatz_steps(t ^ 17))
TEST_BLOCK(ShuffleAfterDetour, shuffle_after_detour(t), t % 2 == 0 ? t + 101 : t - 1)
TEST_BLOCK(Ballot, __ballot_sync(kWarp, t % 4 == 1), 0x22222222)
TEST_BLOCK(Votes, __all_sync(kWarp, t < 40) + 2 * __any_sync(kWarp, t < 40), t < 32 ? 3 : t < 64 ? 2 : 0)
TEST_BLOCK(Match, __match_any_sync(kWarp, t / 4), 0xFU << (t % 32 / 4 * 4))
TEST_BLOCK(ReduceHalves, __reduce_add_sync(t % 32 < 16 ? 0xFFFF : 0xFFFF0000, t), t / 16 * 256 + 120)
TEST_BLOCK(ReduceSigned, __reduce_min_sync(kWarp, 40 - int(t)), 9 - int(t / 32 * 32))
TEST_BLOCK(BarrierCount,
           __syncthreads_count(t % 3 == 0) + 100 * __syncthreads_or(t == 95) + 1000 * __syncthreads_and(t != 5), 132)
TEST_BLOCK(BarrierAfterExits, t < 50 ? __syncthreads_count(1) : 0, t < 50 ? 50 : 0)
TEST_BLOCK(WarpBarrierInBranches, exchange_across_branches(t), t % 2 == 0 ? 7 * (t + 1) : collatz_steps(t - 1))
TEST_BLOCK(NamedBarrier, hand_over(t), t < 32 ? t + 64 : 0)
TEST_BLOCK(SpinLock, count_under_lock(), 96)

struct Totals {
  unsigned long long sum;
  float count;
  int least;
  unsigned wrapped;
};

__global__ void accumulate(Totals* totals) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&totals->sum, index);
  atomicAdd(&totals->count, 1);
  atomicMin(&totals->least, -index);
  atomicInc(&totals->wrapped, 6);
}

TEST(Grid, AtomicsHoldAcrossBlocks) {
  const Buffer<Totals> totals(std::vector<Totals>(1));
  accumulate<<<1000, 100>>>(totals.data());
  EXPECT_EQ(totals[0].sum, 99999ULL * 100000 / 2);
  EXPECT_EQ(totals[0].count, 100000);
  EXPECT_EQ(totals[0].least, -99999);
  EXPECT_EQ(totals[0].wrapped, 100000 % 7);
}

struct Table {
  char first;
  int values[1000];
};

__device__ __noinline__ int look_up(const Table& table, int index) { return table.first + table.values[index]; }

__global__ void read_table(const __grid_constant__ Table table, int* results) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int index = ((block * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  results[index] = look_up(table, index);
}

TEST(Grid, ThreeDimensionsAndALargeParameter) {
  Table table{-5};
  std::iota(std::begin(table.values), std::end(table.values), 5);
  const Buffer<int> results(24 * 35);
  read_table<<<dim3(2, 3, 4), dim3(5, 1, 7)>>>(table, results.data());
  for (int index = 0; index < 24 * 35; ++index) ASSERT_EQ(results[index], index);
}

__global__ void greet() { printf("%s %d%% %5.2f %llx\n", "thread", threadIdx.x, 1.5, 1ULL << 40); }

TEST(Grid, Prints) {
  testing::internal::CaptureStdout();
  greet<<<1, 2>>>();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "thread 0%  1.50 10000000000\nthread 1%  1.50 10000000000\n");
}

}  // namespace
