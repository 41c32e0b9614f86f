// ldmatrix and mma.sync. One step multiplies 16 rows by 8 columns over 32 bytes of depth, whatever the type.
//
// With g = lane / 4 and t = lane % 4, a lane holds the sums at rows g and g + 8 and columns 2t and 2t + 1. Of A it
// holds word t of rows g and g + 8, then word t + 4 of both; of B, words t and t + 4 of column g.
#pragma once

#include "runtime_stub/device/async_copy.cuh"
#include "runtime_stub/device/shuffle.cuh"

namespace ingot {

// Four matrices of 8 rows by 16 bytes; lane i gives the address of row i % 8 of matrix i / 8.
INGOT_DEVICE void load_matrices(uint32_t (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}

INGOT_DEVICE void load_matrices_transposed(uint32_t (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row))
               : "memory");
}

// The row, and the chunk of a step, that a lane addresses to load 16 rows of A, or 16 columns of B (for two MMAs).
struct LaneAddress {
  int row;
  int chunk;
};
INGOT_DEVICE LaneAddress a_address(int lane) { return {lane % 16, lane / 16}; }
INGOT_DEVICE LaneAddress b_address(int lane) { return {lane % 8 + lane / 16 * 8, lane / 8 % 2}; }

// Tensor cores drop the low bits of a tf32 operand, which would bias every sum towards zero.
template <class Element>
INGOT_DEVICE void round_operand(uint32_t (&words)[4]) {
  if constexpr (std::is_same_v<Element, float>) {
#pragma unroll
    for (uint32_t& word : words) word = __float_as_uint(round_tf32(__uint_as_float(word)));
  }
}

#define INGOT_MMA(instruction)                                                                \
  asm volatile(instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                   \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

template <class Element>
INGOT_DEVICE void mma(float (&sums)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
  if constexpr (std::is_same_v<Element, Half>) {
    INGOT_MMA("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32");
  } else if constexpr (std::is_same_v<Element, Bfloat16>) {
    INGOT_MMA("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32");
  } else {
    INGOT_MMA("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32");
  }
}

#undef INGOT_MMA

// Two floats as one word of a 16-bit operand.
template <class Element>
INGOT_DEVICE uint32_t pack(float low, float high) {
  uint32_t word;
  if constexpr (std::is_same_v<Element, Half>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  }
  return word;
}

}  // namespace ingot
