#pragma once

// math/exp_log.inl, instantiated for one device thread.

#include <concepts>
#include <type_traits>

#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

template <class To, class T>
GRADKERN_DEVICE To reinterpret(T x) {
  return bit_cast<To>(x);
}
template <std::floating_point T>
GRADKERN_DEVICE T divide_by_sum(T x, T sum) {
  // Fast math would drop the NaN of a sum from its product with a constant 0.
  return bit_cast<T>(bits_of(x)) * inverse(sum);
}
template <std::floating_point T>
GRADKERN_DEVICE T at_least(T floor, T x) {
  return select(is_below(x, floor), floor, x);
}
inline constexpr bool has_fused_mul_add = true;

#define GRADKERN_LANE GRADKERN_DEVICE
#include "gradkern/math/exp_log.inl"
#undef GRADKERN_LANE

}  // namespace gradkern::detail::device
