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

template <int kWidth, class T>
INGOT_DEVICE void store(T* address, const Vector<T, kWidth>& vector) {
  copy_vector<T, kWidth>(address, &vector);
}

}  // namespace ingot
