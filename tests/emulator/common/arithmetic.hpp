#pragma once

// Arithmetic that both vendors' cards do alike, and unlike C++.

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "common/lanes.hpp"

namespace emulator {

/// NaN loses to a number, and -0 is less than +0.
template <class T>
T minimum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    const auto either_sign = std::bit_cast<Bits<T>>(a) | std::bit_cast<Bits<T>>(b);
    return a == b ? std::bit_cast<T>(either_sign) : a < b || std::isnan(b) ? a : b;
  } else {
    return std::min(a, b);
  }
}

template <class T>
T maximum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return -minimum(-a, -b);
  } else {
    return std::max(a, b);
  }
}

/// Truncates, and stops at the ends of the range. NaN gives 0.
template <class Integer>
Integer to_integer(f64 x) {
  using Range = std::numeric_limits<Integer>;
  if (std::isnan(x)) return 0;
  if (x >= static_cast<f64>(Range::max())) return Range::max();
  return x <= static_cast<f64>(Range::min()) ? Range::min() : static_cast<Integer>(x);
}

/// Into [0, 1]. NaN gives 0.
template <class T>
T saturate(T x) {
  return x > 0 ? std::min(x, T{1}) : 0;
}

template <class T>
T flush_subnormal(T x) {
  return std::abs(x) < std::numeric_limits<T>::min() ? std::copysign(T{0}, x) : x;
}

/// What an instruction that is good to one ulp may give: either neighbour of the exact result, so
/// that a kernel which needs the nearer one fails.
inline f32 within_an_ulp(f64 exact) {
  const auto nearer = static_cast<f32>(exact);
  constexpr u64 scramble = 0x9e3779b97f4a7c15;
  const bool keep = (std::bit_cast<u64>(exact) * scramble >> 63) == 0;
  if (keep || !std::isnormal(nearer) || nearer == exact) return nearer;
  return std::nexttoward(nearer, exact);
}

/// An estimate that is good to only so many bits.
inline f64 with_bits(int bits, f64 exact) {
  const int dropped = std::numeric_limits<f64>::digits - 1 - bits;
  return std::isnormal(exact) ? std::bit_cast<f64>(std::bit_cast<u64>(exact) >> dropped << dropped)
                              : exact;
}

/// The type that holds a product of two T.
template <class T>
using Wide = std::conditional_t<
    sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>,
    std::conditional_t<sizeof(T) == 4, std::conditional_t<std::is_signed_v<T>, i64, u64>,
                       std::conditional_t<std::is_signed_v<T>, i32, u32>>>;

template <class T>
T high_product(T a, T b) {
  return static_cast<T>(Wide<T>{a} * b >> 8 * sizeof(T));
}

inline u32 reverse_bits(u32 x) {
  u32 reversed = 0;
  for (u32 bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}

/// The lowest `count` bits, for a count up to 64.
constexpr u64 low_bits(u32 count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

/// The lowest `count` bits of x, as a signed number.
constexpr i64 sign_extend(u64 x, u32 count) {
  return count == 0 ? 0 : static_cast<i64>(x << (64 - count)) >> (64 - count);
}

}  // namespace emulator
