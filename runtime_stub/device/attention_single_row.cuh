// Attention for one query, where all that counts is how fast K and V are read. Blocks divide the keys, each for several
// heads that share them, and the last to finish joins their softmaxes.
#pragma once

#include "runtime_stub/device/async_copy.cuh"
#include "runtime_stub/device/exponential.cuh"
#include "runtime_stub/device/key_window.cuh"
#include "runtime_stub/device/launch.cuh"
#include "runtime_stub/device/shuffle.cuh"
#include "runtime_stub/device/tickets.cuh"
#include "runtime_stub/device/vector.cuh"

namespace ingot {

// A Problem is an Attention's, with batches(), partial_sums() and tickets.
template <class Problem, int kHeads, int kMostBlocks, bool kKeepsToWindow>
class SingleRowAttention {
  using Element = typename Problem::Element;
  static constexpr int kShare = 8;  // of a row, for each lane
  static constexpr int kWidest = greatest(Problem::kDepth, Problem::kColumns);
  static constexpr int kLanes = kWidest <= 32 ? 4 : kWidest <= 64 ? 8 : kWidest <= 128 ? 16 : 32;  // for one key
  static constexpr int kAhead = sizeof(Element) * kHeads <= 8 ? 4 : 2;  // keys that a lane loads at once
  static constexpr int kMostSplits = 32;
  static constexpr int kWidth = Problem::kWidth;

  // One head's softmax over some keys.
  template <int kColumns>
  struct Part {
    Vector<float, 4> sums[kColumns / 4];
    float largest;
    float total;
  };
  using Parts = Part<Problem::kColumns>[kHeads];

 public:
  static constexpr int kThreads = 128;
  static constexpr int kTeams = kThreads / kLanes;
  static constexpr int kSharedBytes = kTeams * sizeof(Parts);

  static int64_t blocks(int64_t batches, int64_t rows) {
    const int64_t groups = batches / kHeads * rows;
    return groups == 0 ? 0 : groups * greatest<int64_t>(least<int64_t>(kMostBlocks / groups, kMostSplits), 1);
  }

  static INGOT_DEVICE void run(const Problem& problem) {
    constexpr int kLeastKeys = 2 * kTeams * kAhead;  // below which a block's share is not worth the meeting
    const auto splits = static_cast<int>(gridDim.x / (problem.batches() / kHeads));
    const auto group = static_cast<int>(blockIdx.x / splits);
    const auto split = static_cast<int>(blockIdx.x % splits);
    const int batch = group * kHeads;
    KeyRange range{0, static_cast<int>(problem.keys())};
    if constexpr (kKeepsToWindow) range = keys_in_sight(problem, batch, 0, kHeads, 1, 0);
    const int share = greatest((range.end - range.first + splits - 1) / splits, kLeastKeys);
    const int working = greatest((range.end - range.first + share - 1) / share, 1);
    if (split >= working) return;

    Parts* const teams = reinterpret_cast<Parts*>(dynamic_shared_memory());
    const int first = range.first + split * share;
    attend(problem, batch, first, least(first + share, range.end), teams[threadIdx.x / kLanes]);
    __syncthreads();
    if (working == 1) {
      if (!needs_all_keys(teams, kTeams)) return finish(problem, batch, teams, kTeams);
    } else {
      Parts* const blocks = reinterpret_cast<Parts*>(problem.partial_sums()) + group * splits;
      for_each_joined<4>(teams, kTeams,
                         [&](int head, int item, const Vector<float, 4>& sums, float largest, float total) {
                           store(blocks[split][head].sums[item].lanes, sums);
                           if (item == 0) blocks[split][head].largest = largest, blocks[split][head].total = total;
                         });
      if (!is_last_to_arrive(&problem.tickets[group], working)) return;
      if (!needs_all_keys(blocks, working)) return finish(problem, batch, blocks, working);
    }
    attend(problem, batch, 0, problem.keys(), teams[threadIdx.x / kLanes]);
    __syncthreads();
    finish(problem, batch, teams, kTeams);
  }

 private:
  // That takes a query whose every key is masked, so it is left to one block.
  static INGOT_DEVICE bool needs_all_keys(const Parts* parts, int count) {
    if constexpr (kKeepsToWindow) {
      float largest = -INFINITY;
      for (int part = 0; part < count; ++part) largest = fmaxf(largest, parts[part][threadIdx.x % kHeads].largest);
      return hidden_keys_matter<Problem>(largest);
    } else {
      return false;
    }
  }

  static INGOT_DEVICE Vector<float, kShare> widened(const Vector<Element, kShare>& elements) {
    Vector<float, kShare> floats;
#pragma unroll
    for (int i = 0; i < kShare; ++i) floats[i] = cast<float>(elements[i]);
    return floats;
  }

  // A team of lanes takes every kTeams-th key.
  static INGOT_DEVICE void attend(const Problem& problem, int batch, int begin, int end, Parts& result) {
    const int column = static_cast<int>(threadIdx.x % kLanes) * kShare;
    Vector<float, kShare> queries[kHeads];
    Part<kShare> own[kHeads];
#pragma unroll
    for (int head = 0; head < kHeads; ++head) {
      queries[head] = widened(load<kShare>(problem.q_row(batch + head, 0) + column, column < Problem::kDepth));
      own[head] = {{}, -INFINITY, 0};
    }
#pragma unroll 1
    for (int first = begin + static_cast<int>(threadIdx.x / kLanes), start = begin; start < end;
         start += kAhead * kTeams, first += kAhead * kTeams) {
      Vector<Element, kShare> keys[kAhead];
      Vector<Element, kShare> values[kAhead];
#pragma unroll
      for (int step = 0; step < kAhead; ++step) {
        const int key = first + step * kTeams;
        keys[step] = load<kShare>(problem.k_row(batch, key) + column, key < end && column < Problem::kDepth);
        values[step] = load<kShare>(problem.v_row(batch, key) + column, key < end && column < Problem::kColumns);
      }
#pragma unroll
      for (int head = 0; head < kHeads; ++head) {
        float scores[kAhead];
#pragma unroll
        for (int step = 0; step < kAhead; ++step) {
          const int key = first + step * kTeams;
          const float score =
              problem.score(batch + head, 0, least(key, end - 1), dot(queries[head], widened(keys[step])));
          scores[step] = key < end ? score : -INFINITY;
        }
        weigh(own[head], scores, values);
      }
    }
#pragma unroll
    for (int head = 0; head < kHeads; ++head) {
      if (column == 0) result[head].largest = own[head].largest, result[head].total = own[head].total;
#pragma unroll
      for (int item = 0; item < kShare / 4; ++item) {
        if (column < Problem::kColumns) store(result[head].sums[column / 4 + item].lanes, own[head].sums[item]);
      }
    }
  }

  static INGOT_DEVICE float dot(const Vector<float, kShare>& query, const Vector<float, kShare>& key) {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kShare; ++i) sum += query[i] * key[i];
    return combine_lanes<kLanes>(sum, [](float a, float b) { return a + b; });
  }

  static INGOT_DEVICE void weigh(Part<kShare>& part, const float (&scores)[kAhead],
                                 const Vector<Element, kShare> (&values)[kAhead]) {
    const float before = part.largest;
#pragma unroll
    for (int step = 0; step < kAhead; ++step) part.largest = fmaxf(part.largest, scores[step]);
    const float shift = shift_for(part.largest);
    const float rescale = exp_of_difference(before, shift);
    part.total *= rescale;
#pragma unroll
    for (int i = 0; i < kShare; ++i) part.sums[i / 4][i % 4] *= rescale;
#pragma unroll
    for (int step = 0; step < kAhead; ++step) {
      const float weight = exp_of_difference(scores[step], shift);
      part.total += weight;
#pragma unroll
      for (int i = 0; i < kShare; ++i) part.sums[i / 4][i % 4] += weight * cast<float>(values[step][i]);
    }
  }

  // Calls `use(head, item, sums, largest, total)` with the softmax over all the parts, which are taken in order.
  template <int kColumns, class Use>
  static INGOT_DEVICE void for_each_joined(const Parts* parts, int count, Use use) {
    constexpr int kItems = Problem::kColumns / kColumns;
#pragma unroll 1
    for (int number = static_cast<int>(threadIdx.x); number < kHeads * kItems; number += kThreads) {
      const int head = number / kItems;
      float largest = -INFINITY;
#pragma unroll 8
      for (int part = 0; part < count; ++part) largest = fmaxf(largest, parts[part][head].largest);
      Vector<float, kColumns> sums{};
      float total = 0;
#pragma unroll 8
      for (int part = 0; part < count; ++part) {
        const float weight = exp_of_difference(parts[part][head].largest, shift_for(largest));
        const auto terms =
            load<kColumns>(reinterpret_cast<const float*>(parts[part][head].sums) + number % kItems * kColumns);
        total += weight * parts[part][head].total;
#pragma unroll
        for (int i = 0; i < kColumns; ++i) sums[i] += weight * terms[i];
      }
      use(head, number % kItems, sums, largest, total);
    }
  }

  // A total of 0 (every key at -inf) or NaN gives NaN, as Softmax does, unless the model guards against that.
  static INGOT_DEVICE void finish(const Problem& problem, int batch, const Parts* parts, int count) {
    for_each_joined<kWidth>(parts, count, [&](int head, int item, Vector<float, kWidth> sums, float, float total) {
      const bool zero = problem.keys() == 0 || (Problem::kZeroUndefinedRows && !(total > 0));
      const float scale = 1.0F / total;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) sums[i] = zero ? 0.0F : sums[i] * scale;
      problem.prepare(batch + head, 0, item)(sums);
    });
  }
};

}  // namespace ingot
