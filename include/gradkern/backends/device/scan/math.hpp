#pragma once

// The numerics of the scans, instantiated for one device thread.

#include <cmath>
#include <concepts>
#include <type_traits>

#include "gradkern/backends/device/simd/exp_log.hpp"
#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

// These compare bits, about which fast-math flags can assume nothing.
template <std::floating_point T>
GRADKERN_DEVICE bool identical(T a, T b) {
  return bits_of(a) == bits_of(b);
}
template <std::floating_point T>
GRADKERN_DEVICE bool has_sign_bit(T x) {
  return (bits_of(x) & Limits<T>::sign_bit) != 0;
}

// NVIDIA's special-function unit is good to 2 ulp, which the error bounds have room for. With fast
// math, other devices' libraries mishandle -inf and NaN.

template <std::floating_point T>
GRADKERN_DEVICE T exp_of_gap(T x) {
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<T, float>) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x * Exponents<T>::log2_e));
    return power;
  } else {
    return exp_polynomial(x);
  }
#else
  return assumes_finite ? exp_polynomial(x) : accurate::exp(x);
#endif
}

template <std::floating_point T>
GRADKERN_DEVICE T log_of_sum(T sum) {
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<T, float>) {
    float exponent;
    asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(exponent) : "f"(sum));
    return exponent * Exponents<T>::ln_2;
  } else {
    return log_polynomial(sum);
  }
#else
  return assumes_finite ? select(is_nan(sum), sum, log_polynomial(sum)) : accurate::log(sum);
#endif
}

/// Small, because a shift can fall behind by this much at each level of a tree.
inline constexpr float shift_slack = 0.5F;

#define GRADKERN_LANE GRADKERN_DEVICE
#include "gradkern/math/exp_sum.inl"
#include "gradkern/math/exp_sum_grad.inl"
#include "gradkern/math/exp_sum_jvp.inl"
#undef GRADKERN_LANE

}  // namespace gradkern::detail::device
