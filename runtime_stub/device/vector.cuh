// Short vectors, which move in accesses of up to 16 bytes.
#pragma once

#include "runtime_stub/device/scalar.cuh"

namespace ingot {

template <class T, int kWidth>
struct alignas(least<size_t>(sizeof(T) * kWidth, 16)) Vector {
  T lanes[kWidth];

  INGOT_DEVICE T& operator[](int lane) { return lanes[lane]; }
  INGOT_DEVICE const T& operator[](int lane) const { return lanes[lane]; }
};

// Copies through a built-in type of the vector's alignment: a struct could be copied a member at a time.
template <class T, int kWidth>
INGOT_DEVICE void copy_vector(void* to, const void* from) {
  constexpr size_t kBytes = alignof(Vector<T, kWidth>);
  using Small = std::conditional_t<kBytes == 4, uint32_t, std::conditional_t<kBytes == 2, uint16_t, uint8_t>>;
  using Word = std::conditional_t<kBytes == 16, uint4, std::conditional_t<kBytes == 8, uint2, Small>>;
#pragma unroll
  for (size_t word = 0; word < sizeof(T) * kWidth / kBytes; ++word) {
    static_cast<Word*>(to)[word] = static_cast<const Word*>(from)[word];
  }
}

template <int kWidth, class T>
INGOT_DEVICE Vector<T, kWidth> load(const T* address, bool guard = true) {
  Vector<T, kWidth> vector{};
  if (guard) copy_vector<T, kWidth>(&vector, address);
  return vector;
}

// Elements that share bytes, and stay so until one is taken.
template <class T, int kWidth>
struct PackedVector {
  static constexpr int kInWord = 32 / T::kBits;

  Vector<uint32_t, (kWidth + kInWord - 1) / kInWord> words;

  INGOT_DEVICE T operator[](int lane) const {
    return {static_cast<uint8_t>(words[lane / kInWord] >> (lane % kInWord * T::kBits) & ((1 << T::kBits) - 1))};
  }
};

// From an offset that is a multiple of kWidth, in one access.
template <int kWidth, class T, class Index>
INGOT_DEVICE PackedVector<T, kWidth> load_packed(const T* tensor, Index offset, bool guard = true) {
  constexpr int kBits = T::kBits * kWidth;
  using Word = std::conditional_t<kBits >= 32, uint32_t, std::conditional_t<kBits == 16, uint16_t, uint8_t>>;
  constexpr uint32_t kPerWord = 8 * sizeof(Word) / T::kBits;
  const auto position = static_cast<std::make_unsigned_t<Index>>(offset);
  const Word* const address = reinterpret_cast<const Word*>(tensor) + position / kPerWord;
  if constexpr (kBits >= 32) {
    return {load<kBits / 32>(address, guard)};
  } else {
    const uint32_t word = guard ? *address : 0;
    return {{{kWidth < kPerWord ? word >> (position % kPerWord * T::kBits) : word}}};
  }
}

template <int kWidth, class T>
INGOT_DEVICE void store(T* address, const Vector<T, kWidth>& vector) {
  copy_vector<T, kWidth>(address, &vector);
}

}  // namespace ingot
