// Products of up to 32 rows of 16 bits by weights that are decoded in registers. The weights take the wide side of an
// MMA and the rows its narrow one, so that few rows waste little. A block takes some columns, and its warps divide the
// depth.
#pragma once

#include "runtime_stub/device/gemv.cuh"
#include "runtime_stub/device/mma.cuh"

namespace ingot {

constexpr int kMostTensorCoreGemvRows = 32;  // as in the compiler

// The Problem and the Product are a GemvWarp's, with a kWidth that is a multiple of 8.
template <class Problem, class Product>
class GemvBlock {
  using Element = typename Problem::Element;
  static constexpr int kWidth = Product::kWidth;
  static constexpr int kWays = Product::kWays;
  static constexpr int kEach = Product::kColumnsEach;
  // Each lane decodes one of 8 neighbouring columns in each line, and two lines make a tile. Lines take turns in the
  // ways.
  static constexpr int kLines = kEach * kWays / 8;
  static constexpr int kGroups = kMostTensorCoreGemvRows / 8;  // of rows
  static constexpr int kStepItems = 4 * kGemvWarps;
  static constexpr int kAhead = kLines > 2 ? 1 : 2;  // steps that are loaded at once; more would spill
  static constexpr int kStride = 8 * kLines + 4;     // the rows that a warp writes at once fall in different banks
  using Fetched = decltype(std::declval<Product>().weights(0, 0, 0));
  using Sums = float[kLines / 2][kGroups][4];
  using SharedSums = float[kGemvWarps][kMostTensorCoreGemvRows][kStride];

  struct Batch {
    Fetched decoders[kAhead * kLines];
  };

 public:
  static constexpr int kSharedBytes = sizeof(SharedSums);

  static INGOT_INLINE int64_t blocks(int64_t columns) { return (columns + kEach - 1) / kEach; }

  template <class MakeRows>
  static INGOT_DEVICE void run(const Problem& problem, unsigned block, MakeRows /*make_rows*/) {
    const Product product{problem};
    const int first = static_cast<int>(block) * kEach;
    const int items = problem.depth() / kWidth;
    const int start = static_cast<int>(threadIdx.x / kWarpSize * 4);
    const auto fetch_at = [&](int item) {
      return fetch(product, first, item, std::make_integer_sequence<int, kAhead * kLines>());
    };
    const Batch early = fetch_at(start);
    follow_earlier_kernels();

    Sums sums = {};
    add_products(problem, early, start, sums);
#pragma unroll 1
    for (int item = start + kAhead * kStepItems; item < items; item += kAhead * kStepItems)
      add_products(problem, fetch_at(item), item, sums);
    finish(problem, product, first, sums);
  }

 private:
  static INGOT_DEVICE int quad() { return static_cast<int>(threadIdx.x % kWarpSize / 4); }
  static INGOT_DEVICE int lane_in_quad() { return static_cast<int>(threadIdx.x % 4); }

  // In a step, a warp takes four items. Beyond the edges it repeats the last weights.
  template <int... kNumber>
  static INGOT_DEVICE Batch fetch(const Product& product, int first, int start,
                                  std::integer_sequence<int, kNumber...> /*numbers*/) {
    const Problem& problem = product;
    return {product.weights(
        least<int>(first + kNumber % kLines / kWays * 8 + quad(), product.columns() - 1), kNumber % kLines % kWays,
        least<int>(start + kNumber / kLines * kStepItems + lane_in_quad(), problem.depth() / kWidth - 1))...};
  }

  // Weights `8 * chunk` and the next seven. The compiler drops the work for the others. Beyond the depth they
  // are zeros, like the rows, whose product with an infinity would be NaN.
  template <class Decoder>
  static INGOT_DEVICE Vector<uint32_t, 4> decode(const Decoder& decoder, int chunk, bool is_inside) {
    float weights[kWidth];
    decoder([&](int i, float weight) { weights[i] = weight; });
    Vector<uint32_t, 4> words;
#pragma unroll
    for (int i = 0; i < 4; ++i)
      words[i] = is_inside ? pack<Element>(weights[8 * chunk + 2 * i], weights[8 * chunk + 2 * i + 1]) : 0;
    return words;
  }

  static INGOT_DEVICE void add_products(const Problem& problem, const Batch& batch, int start, Sums& sums) {
#pragma unroll
    for (int step = 0; step < kAhead; ++step) add_step(problem, batch, step, start + step * kStepItems, sums);
  }

  // A lane has other words of a row than an MMA expects, but the same of both operands, and a sum takes any order.
  static INGOT_DEVICE void add_step(const Problem& problem, const Batch& batch, int step, int start, Sums& sums) {
    const int items = problem.depth() / kWidth;
    if (start >= items) return;
    const int item = start + lane_in_quad();
    const bool is_inside = items % 4 == 0 || item < items;
#pragma unroll
    for (int chunk = 0; chunk < kWidth / 8; ++chunk) {
      Vector<uint32_t, 4> rows[kGroups];
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        const int row = 8 * group + quad();
        const Element* const terms = problem.a_row(0, least<int>(row, problem.rows() - 1)) + item * kWidth + 8 * chunk;
        rows[group] = load<4>(reinterpret_cast<const uint32_t*>(terms), row < problem.rows() && is_inside);
      }
#pragma unroll
      for (int tile = 0; tile < kLines / 2; ++tile) {
        const Vector<uint32_t, 4> upper = decode(batch.decoders[step * kLines + 2 * tile], chunk, is_inside);
        const Vector<uint32_t, 4> lower = decode(batch.decoders[step * kLines + 2 * tile + 1], chunk, is_inside);
#pragma unroll
        for (int group = 0; group < kGroups; ++group) {
          if (group > 0 && 8 * group >= problem.rows()) break;
          mma<Element>(sums[tile][group], {upper[0], lower[0], upper[1], lower[1]}, rows[group][0], rows[group][1]);
          mma<Element>(sums[tile][group], {upper[2], lower[2], upper[3], lower[3]}, rows[group][2], rows[group][3]);
        }
      }
    }
  }

  static INGOT_DEVICE void finish(const Problem& problem, const Product& product, int first, const Sums& sums) {
    SharedSums& parts = *reinterpret_cast<SharedSums*>(dynamic_shared_memory());
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
#pragma unroll
      for (int i = 0; i < 2 * kGroups; ++i)
        parts[threadIdx.x / kWarpSize][i / 2 * 8 + 2 * lane_in_quad() + i % 2][8 * line + quad()] =
            sums[line / 2][i / 2][line % 2 * 2 + i % 2];
    }
    __syncthreads();
    const int column = static_cast<int>(threadIdx.x % kEach);
    if (first + column >= product.columns()) return;
#pragma unroll 1
    for (auto row = static_cast<int>(threadIdx.x / kEach); row < problem.rows();
         row += kGemvWarps * kWarpSize / kEach) {
      const auto store_results = product.prepare(0, row, first + column);
      Vector<float, kWays> totals{};
#pragma unroll
      for (int i = 0; i < kGemvWarps * kWays; ++i)
        totals[i % kWays] += parts[i / kWays][row][(column / 8 * kWays + i % kWays) * 8 + column % 8];
      store_results(totals);
    }
  }
};

template <class Problem, class Prologue, class... Products>
using TensorCoreGemv = Gemv<GemvBlock, Problem, Prologue, Products...>;

}  // namespace ingot
