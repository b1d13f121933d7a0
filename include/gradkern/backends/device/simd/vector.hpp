#pragma once

// Several consecutive elements moved by one instruction. A complex tensor is reached through a
// pointer to its real type.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/core/element.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// The widest access of a thread on every supported device.
inline constexpr int vector_bytes = 16;

template <class T>
inline constexpr int vector_size = vector_bytes / static_cast<int>(sizeof(T));

/// It stays in registers if every index is a constant after unrolling.
template <class T, int Count = vector_size<T>>
struct Vector {
  T values[std::size_t{Count}];

  GRADKERN_HOST_DEVICE T& operator[](int index) { return values[index]; }
  GRADKERN_HOST_DEVICE const T& operator[](int index) const { return values[index]; }
};

/// The bits of one access. Compilers split a struct of narrower members into several.
template <std::size_t Size>
struct __attribute__((may_alias, aligned(Size))) Access {
  using Word = std::conditional_t<(Size >= 4), std::uint32_t,
                                  std::conditional_t<Size == 2, std::uint16_t, std::uint8_t>>;
  Word words[Size / sizeof(Word)];
};

GRADKERN_HOST_DEVICE bool is_aligned(const void* data, std::size_t bytes = vector_bytes) {
  return (reinterpret_cast<std::uintptr_t>(data) & (bytes - 1)) == 0;
}

/// The elements between the last vector boundary and `data`, a multiple of their size.
template <class T>
GRADKERN_HOST_DEVICE int misalignment(const T* data) {
  return static_cast<int>(reinterpret_cast<std::uintptr_t>(data) % vector_bytes / sizeof(T));
}

/// `from` is a multiple of the vector's size in bytes: a power of two up to `vector_bytes`.
template <class T, int Count = vector_size<T>>
GRADKERN_DEVICE Vector<T, Count> load_vector(const T* from) {
  const auto bits = *reinterpret_cast<const Access<sizeof(Vector<T, Count>)>*>(from);
  return bit_cast<Vector<T, Count>>(bits);
}

/// The same elements from any address.
template <int Count, class T>
GRADKERN_DEVICE Vector<T, Count> load_singly(const T* from) {
  Vector<T, Count> vector;
  GRADKERN_UNROLL
  for (int i = 0; i < Count; ++i) vector[i] = from[i];
  return vector;
}

/// `to` is aligned as for `load_vector`.
template <class T, int Count>
GRADKERN_DEVICE void store_vector(T* to, const Vector<T, Count>& vector) {
  using Bits = Access<sizeof(vector)>;
  *reinterpret_cast<Bits*>(to) = bit_cast<Bits>(vector);
}

/// From a real format to the type that it is computed in.
template <class T, int Count>
GRADKERN_DEVICE Vector<Real<T>, Count> widen(const Vector<T, Count>& stored) {
  Vector<Real<T>, Count> wide;
  GRADKERN_UNROLL
  for (int i = 0; i < Count; ++i) wide[i] = static_cast<Real<T>>(stored[i]);
  return wide;
}

/// Rounds two floats to a 16-bit format, `low` first in memory.
template <HalfFormat T>
GRADKERN_DEVICE Vector<T, 2> narrow_pair(float low, float high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  std::uint32_t pair;
  if constexpr (std::is_same_v<T, float16>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  }
  return bit_cast<Vector<T, 2>>(pair);
#else
  return {{T(low), T(high)}};
#endif
}

/// The reverse of `widen`, with one rounding.
template <class T, int Count>
GRADKERN_DEVICE Vector<T, Count> narrow(const Vector<Real<T>, Count>& wide) {
  if constexpr (HalfFormat<T> && Count % 2 == 0) {
    Vector<Vector<T, 2>, Count / 2> pairs;
    GRADKERN_UNROLL
    for (int i = 0; i < Count / 2; ++i) pairs[i] = narrow_pair<T>(wide[2 * i], wide[2 * i + 1]);
    return bit_cast<Vector<T, Count>>(pairs);
  } else {
    Vector<T, Count> stored;
    GRADKERN_UNROLL
    for (int i = 0; i < Count; ++i) stored[i] = static_cast<T>(wide[i]);
    return stored;
  }
}

}  // namespace gradkern::detail::device
