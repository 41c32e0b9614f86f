// Products of up to four rows by weights, where all that counts is how fast the weights are read. A warp takes a few
// columns through the whole depth, and decodes their weights in registers. Several products share the launch.
#pragma once

#include <utility>

#include "runtime_stub/device/async_copy.cuh"
#include "runtime_stub/device/launch.cuh"
#include "runtime_stub/device/rows.cuh"

namespace ingot {

constexpr int kGemvWarps = 8;
constexpr int kMostGemvRows = 4;  // as in the compiler

// A Product has kWidth, kWays, kColumnsEach, columns(), prepare(batch, row, column) as for an Epilogue, and
// weights(column, way, item). That loads what kWidth weights need, and returns a function that decodes them.
template <class Problem, class Product>
class GemvWarp {
  static constexpr int kWidth = Product::kWidth;
  static constexpr int kEach = Product::kColumnsEach;
  static constexpr int kSums = kEach * Product::kWays;
  using Fetched = decltype(std::declval<Product>().weights(0, 0, 0));
  static constexpr int kAhead = (sizeof(Fetched) < kChunkBytes ? 16 : 8) / kSums;  // steps that are loaded at once

  struct Batch {
    Fetched decoders[kAhead * kSums];
  };

 public:
  static constexpr int kSharedBytes = 0;

  static INGOT_INLINE int64_t blocks(int64_t columns) {
    return (columns + kGemvWarps * kEach - 1) / (kGemvWarps * kEach);
  }

  // `make_rows` is called once the first weights are on their way.
  template <class MakeRows>
  static INGOT_DEVICE void run(const Problem& problem, unsigned block, MakeRows make_rows) {
    const Product product{problem};
    const auto first = static_cast<int>(block * kGemvWarps + threadIdx.x / kWarpSize) * kEach;
    const Batch early = fetch(product, first, 0);
    follow_earlier_kernels();
    make_rows();
    if (first >= product.columns()) return;
    if (problem.rows() == 1) {
      multiply<1>(problem, product, first, early);
    } else {
      multiply<kMostGemvRows>(problem, product, first, early);
    }
  }

 private:
  static INGOT_DEVICE int lane() { return static_cast<int>(threadIdx.x % kWarpSize); }

  // Beyond the edges it repeats the last weights, so that the loads need no branch.
  template <int... kNumber>
  static INGOT_DEVICE Batch fetch(const Product& product, int first, int start,
                                  std::integer_sequence<int, kNumber...> /*numbers*/) {
    const Problem& problem = product;
    return {product.weights(least<int>(first + kNumber % kSums / Product::kWays, product.columns() - 1),
                            kNumber % Product::kWays,
                            least<int>(start + kNumber / kSums * kWarpSize + lane(), problem.depth() / kWidth - 1))...};
  }
  static INGOT_DEVICE Batch fetch(const Product& product, int first, int start) {
    return fetch(product, first, start, std::make_integer_sequence<int, kAhead * kSums>());
  }

  template <int kRows>
  static INGOT_DEVICE void add_products(const Problem& problem, const Batch& batch, int start,
                                        float (&sums)[kRows][kSums]) {
#pragma unroll
    for (int step = 0; step < kAhead; ++step) {
      const int item = start + step * kWarpSize + lane();
      if (item >= problem.depth() / kWidth) break;
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        const auto terms = load<kWidth>(problem.a_row(0, least<int>(row, problem.rows() - 1)) + item * kWidth);
#pragma unroll
        for (int sum = 0; sum < kSums; ++sum) {
          batch.decoders[step * kSums + sum](
              [&](int i, float weight) { sums[row][sum] += cast<float>(terms[i]) * weight; });
        }
      }
    }
  }

  template <int kRows>
  static INGOT_DEVICE void multiply(const Problem& problem, const Product& product, int first, const Batch& early) {
    // Each of the first lanes finishes one result.
    const int row = lane() / kEach;
    const int column = first + lane() % kEach;
    const auto finish =
        product.prepare(0, least<int>(row, problem.rows() - 1), least<int>(column, product.columns() - 1));
    float sums[kRows][kSums] = {};
    add_products(problem, early, 0, sums);
#pragma unroll 1
    for (int start = kAhead * kWarpSize; start < problem.depth() / kWidth; start += kAhead * kWarpSize)
      add_products(problem, fetch(product, first, start), start, sums);

    Vector<float, Product::kWays> own{};
#pragma unroll
    for (int number = 0; number < kRows * kSums; ++number) {
      const float total =
          combine_lanes<kWarpSize>(sums[number / kSums][number % kSums], [](float a, float b) { return a + b; });
      if (lane() == number / Product::kWays) own[number % Product::kWays] = total;
    }
    if (row < problem.rows() && column < product.columns()) finish(own);
  }
};

// A Problem has Element, rows(), depth() and a_row(batch, row), and the others derive from it. A Prologue, unless it is
// void, is a Rows problem that stores those rows; the Problem then has kOperandBytes and keep_rows_in(memory). A Part
// runs one product.
template <template <class, class> class Part, class Problem, class Prologue, class... Products>
struct Gemv {
  static constexpr int kThreads = kGemvWarps * kWarpSize;
  static constexpr int kSharedBytes = [] {
    int most = Problem::kOperandBytes;
    ((most = greatest(most, Part<Problem, Products>::kSharedBytes)), ...);
    return most;
  }();

  template <class... Columns>
  static int64_t blocks(int64_t rows, Columns... columns) {
    return rows == 0 ? 0 : (Part<Problem, Products>::blocks(columns) + ...);
  }

  static INGOT_DEVICE void run(Problem problem) {
    if constexpr (!std::is_void_v<Prologue>)
      problem.keep_rows_in(reinterpret_cast<typename Problem::Element*>(dynamic_shared_memory()));
    unsigned block = blockIdx.x;
    (run_if_within<Products>(problem, block) || ...);
  }

 private:
  // Otherwise counts on from the product's last block.
  template <class Product>
  static INGOT_DEVICE bool run_if_within(const Problem& problem, unsigned& block) {
    const auto blocks = static_cast<unsigned>(Part<Problem, Product>::blocks(Product{problem}.columns()));
    if (block >= blocks) {
      block -= blocks;
      return false;
    }
    Part<Problem, Product>::run(problem, block, [&] {
      if constexpr (!std::is_void_v<Prologue>) {
        Rows<Prologue>::run(Prologue{problem}, 0);
        __syncthreads();
      }
    });
    return true;
  }
};

template <class Problem, class Prologue, class... Products>
using CudaCoreGemv = Gemv<GemvWarp, Problem, Prologue, Products...>;

}  // namespace ingot
