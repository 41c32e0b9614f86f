// Flash attention: a block takes some queries through all keys, a tile at a time, with a running softmax. Scores never
// leave registers, where they are laid out as an MMA's sums (see mma.cuh).
#pragma once

#include "runtime_stub/device/attention_products.cuh"
#include "runtime_stub/device/epilogue.cuh"
#include "runtime_stub/device/exponential.cuh"
#include "runtime_stub/device/key_window.cuh"
#include "runtime_stub/device/launch.cuh"

namespace ingot {

// Each warp takes 16 rows.
template <int kWarpCount, int kKeyCount>
struct AttentionTile {
  static constexpr int kWarps = kWarpCount;
  static constexpr int kKeys = kKeyCount;
};

// A Problem has Element, kDepth, kColumns, kZeroUndefinedRows, kWidth, rows(), keys(), columns(), q_row(batch, row),
// k_row and v_row, score(batch, row, key, product) and prepare(batch, row, item), and what key_window.cuh needs.
// Products lays out the tiles and multiplies them: see attention_products.cuh.
template <class Problem, class Tile, class Products>
class Attention {
  using Element = typename Problem::Element;
  static constexpr int kRows = 16 * Tile::kWarps;
  static constexpr int kKeys = Tile::kKeys;
  using Queries = typename Products::template Head<Element, kRows, Problem::kDepth>;
  using Keys = typename Products::template Head<Element, kKeys, Problem::kDepth>;
  using Values = typename Products::template Head<Element, kKeys, Problem::kColumns>;
  using Sums = SumTile<float, kRows, Values::kPaddedColumns>;
  using Scores = float[kKeys / 8][4];
  using Output = float[Values::kPaddedColumns / 8][4];

  struct Shared {
    Queries queries;
    Keys keys[2];
    Values values[2];
  };

  // Of each of a lane's two rows. The total only covers the lane's own keys until the end.
  struct Softmax {
    float largest[2] = {-INFINITY, -INFINITY};
    float total[2] = {};
  };

 public:
  static constexpr int kThreads = kWarpSize * Tile::kWarps;
  static constexpr int kSharedBytes = greatest(sizeof(Shared), sizeof(Sums)) + Products::kAlignmentBytes;

  static int64_t blocks(int64_t batches, int64_t rows) { return batches * ((rows + kRows - 1) / kRows); }

  static INGOT_DEVICE void run(const Problem& problem) {
    if constexpr (Products::kIsCompiled) attend(problem);
  }

 private:
  static INGOT_DEVICE void attend(const Problem& problem) {
    const unsigned tiles = (problem.rows() + kRows - 1) / kRows;
    const auto batch = static_cast<int>(blockIdx.x / tiles);
    // The last rows go first, since a causal mask leaves them the most work.
    const int first_row = static_cast<int>(tiles - 1 - blockIdx.x % tiles) * kRows;
    const int warp_row = static_cast<int>(threadIdx.x / kWarpSize) * 16;
    const int keys = problem.keys();
    wait_for_earlier_kernels();
    Tour tour(problem, batch, first_row);
    Shared& shared = Products::template shared_memory<Shared>();
    const auto fill = [&](int stop) {
      const int first_key = tour.first_key(stop);
      shared.keys[stop & 1].template fill<kThreads>(first_key, tour.read_keys,
                                                    [&](int key) { return problem.k_row(batch, key); });
      shared.values[stop & 1].template fill<kThreads>(first_key, tour.read_keys,
                                                      [&](int key) { return problem.v_row(batch, key); });
      commit_copies();
    };
    if (keys > 0) {
      shared.queries.template fill<kThreads>(first_row, problem.rows(),
                                             [&](int row) { return problem.q_row(batch, row); });
      fill(0);
    }

    Softmax softmax;
    Output output = {};
#pragma unroll 1
    for (int stop = 0; stop < tour.stops; ++stop) {
      // Past this barrier the tile has arrived, and all warps are done with the other buffer.
      wait_for_copies<0>();
      Products::publish();
      __syncthreads();
      if (stop + 1 < tour.stops) fill(stop + 1);
      Scores scores = {};
      Products::scores(scores, shared.queries, warp_row, shared.keys[stop & 1]);
      apply_score(problem, scores, batch, first_row + warp_row, tour.first_key(stop));
      exponentiate(scores, softmax, output);
      Products::accumulate(output, scores, shared.values[stop & 1]);
      if constexpr (Problem::kHasWindow) {
        if (stop + 1 == tour.stops && tour.stops < tour.tiles &&
            hidden_keys_matter<Problem>(fminf(softmax.largest[0], softmax.largest[1]))) {
          tour.stops = tour.tiles;
          fill(stop + 1);
        }
      }
    }

    let_next_kernel_start();
    normalise(output, softmax, keys);
    __syncthreads();  // the sums reuse the tiles' memory
    Sums& sums = *reinterpret_cast<Sums*>(&shared);
#pragma unroll
    for (int j = 0; j < Values::kPaddedColumns / 8; ++j) sums.put(warp_row, 8 * j, output[j]);
    __syncthreads();
    Epilogue<Problem, kRows, Values::kPaddedColumns, kThreads>::finish(problem, {batch, first_row, 0}, threadIdx.x,
                                                                       sums);
  }

  // The tiles of keys in the order in which a block visits them: those in its rows' windows, and then the rest.
  struct Tour {
    int tiles;
    int first = 0;
    int stops;
    int read_keys;  // later ones are taken for zeros, since a cache may hold anything beyond its sequence

    INGOT_DEVICE Tour(const Problem& problem, int batch, int first_row)
        : tiles(tiles_for(problem.keys())), stops(tiles), read_keys(problem.keys()) {
      if constexpr (Problem::kHasWindow) {
        const KeyRange range =
            keys_in_sight(problem, batch, first_row, least<int>(kRows, problem.rows() - first_row), 0, 1);
        first = range.first / kKeys;
        stops = tiles_for(range.end) - first;
        if (Problem::kWindowFollowsData && Problem::kHiddenScore == -INFINITY) read_keys = range.end;
      }
    }

    static INGOT_DEVICE int tiles_for(int keys) { return divide(keys + kKeys - 1, kKeys); }
    INGOT_DEVICE int first_key(int stop) const {
      const int tile = first + stop;
      return (Problem::kHasWindow && tile >= tiles ? tile - tiles : tile) * kKeys;
    }
  };

  // The problem is only asked about rows and keys that exist.
  static INGOT_DEVICE void apply_score(const Problem& problem, Scores& scores, int batch, int first_row,
                                       int first_key) {
    const int lane = static_cast<int>(threadIdx.x % kWarpSize);
    const int keys = problem.keys();
    const bool whole_tiles = keys % kKeys == 0;  // known when compiling, for a fixed size
#pragma unroll
    for (int j = 0; j < kKeys / 8; ++j) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const int row = least<int>(first_row + lane / 4 + i / 2 * 8, problem.rows() - 1);
        const int key = first_key + 8 * j + lane % 4 * 2 + i % 2;
        const bool exists = whole_tiles || key < keys;
        const float score = problem.score(batch, row, exists ? key : 0, scores[j][i]);
        scores[j][i] = exists ? score : -INFINITY;
      }
    }
  }

  // Turns scores into weights relative to the largest so far, and rescales what earlier tiles gave to match.
  static INGOT_DEVICE void exponentiate(Scores& scores, Softmax& softmax, Output& output) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float largest = softmax.largest[half];
#pragma unroll
      for (const auto& score : scores) largest = fmaxf(largest, fmaxf(score[2 * half], score[2 * half + 1]));
      largest = combine_lanes<4>(largest, [](float a, float b) { return fmaxf(a, b); });
      const float shift = shift_for(largest);
      const float rescale = exp_of_difference(softmax.largest[half], shift);
      softmax.largest[half] = largest;
      softmax.total[half] *= rescale;
#pragma unroll
      for (int i = 2 * half; i < 2 * half + 2; ++i) {
#pragma unroll
        for (auto& score : scores) softmax.total[half] += score[i] = exp_of_difference(score[i], shift);
#pragma unroll
        for (auto& sum : output) sum[i] *= rescale;
      }
    }
  }

  // A total of 0 (every key at -inf) or NaN gives NaN, as Softmax does, unless the model guards against that.
  static INGOT_DEVICE void normalise(Output& output, const Softmax& softmax, int keys) {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float total = combine_lanes<4>(softmax.total[half], [](float a, float b) { return a + b; });
      const bool zero = keys == 0 || (Problem::kZeroUndefinedRows && !(total > 0));
      const float scale = 1.0F / total;
#pragma unroll
      for (auto& sum : output) {
        sum[2 * half] = zero ? 0.0F : sum[2 * half] * scale;
        sum[2 * half + 1] = zero ? 0.0F : sum[2 * half + 1] * scale;
      }
    }
  }
};

}  // namespace ingot
