#pragma once

// exp, log and pow of one number, to a few ulp over their whole range, whatever the user's flags.
// The arguments are finite, and those of log and pow are not negative.

#include <concepts>

#include "gradkern/backends/device/simd/exp_log.hpp"
#include "gradkern/core/macros.hpp"

#if defined(__CUDA_ARCH__)
// --use_fast_math redirects expf, logf and powf to rough instructions, but not libdevice's own.
extern "C" __device__ float __nv_expf(float);
extern "C" __device__ float __nv_logf(float);
extern "C" __device__ float __nv_powf(float, float);
#endif

namespace gradkern::detail::device {

// Where the compiler assumes finite numbers, its library is rough and has no tests for the ends of
// the range. Our polynomials then stand in for it.

template <class T>
GRADKERN_DEVICE T within(T bound, T x) {
  return max(-bound, min(x, bound));
}

/// For a whole power in the normal range.
template <class T>
GRADKERN_DEVICE T power_of_two(T power) {
  using E = Exponents<T>;
  return bit_cast<T>(bit_cast<typename E::Bits>(power + (E::integer_unit + E::bias)) << E::shift);
}

/// exp(x) * 2^power, for a whole power. The bounds are past overflow and underflow.
template <class T>
GRADKERN_DEVICE T scaled_exp(T x, T power) {
  using E = Exponents<T>;
  x = within(T{1e4F}, x);
  const T whole = std::rint(x * E::log2_e);
  const T rest = mul_add(whole, -E::ln_2_low, mul_add(whole, -E::ln_2_high, x));
  power = within(2 * (E::bias - 1), power + whole);
  const T half = std::rint(power / 2);
  return exp_polynomial(rest) * power_of_two(half) * power_of_two(power - half);
}

/// x = exp(rest) * 2^power, with the least rest.
template <class T>
struct SplitLogarithm {
  T power;
  T rest;

  GRADKERN_DEVICE static SplitLogarithm of(T x) {
    using E = Exponents<T>;
    const bool subnormal = x < Limits<T>::smallest_normal;
    const auto bits = bit_cast<typename E::Bits>(subnormal ? x * E::integer_unit : x);
    const T power = static_cast<T>(static_cast<int>(bits >> E::shift) - (subnormal ? E::shift : 0));
    const T fraction = bit_cast<T>((bits & ~Limits<T>::exponent_bits) | E::one_bits);
    const bool high = fraction * fraction > 2;
    return {power - E::bias + (high ? T{1} : T{0}), log_polynomial(high ? fraction / 2 : fraction)};
  }
};

template <std::floating_point T>
GRADKERN_DEVICE T exp(T x) {
  return assumes_finite ? scaled_exp(x, T{0}) : accurate::exp(x);
}

template <std::floating_point T>
GRADKERN_DEVICE T log(T x) {
  if (!assumes_finite) return accurate::log(x);
  const auto split = SplitLogarithm<T>::of(x);
  return select(x == 0, -infinity<T>(), mul_add(split.power, Exponents<T>::ln_2, split.rest));
}

template <std::floating_point T>
GRADKERN_DEVICE T pow(T x, T p) {
  if (!assumes_finite) return accurate::pow(x, p);
  if (x == 0) return select(p < 0, infinity<T>(), p == 0 ? T{1} : T{0});
  const auto split = SplitLogarithm<T>::of(x);
  p = within(T{1e30F}, p);
  // The product with the power is kept exact, because exp magnifies its error.
  const T whole = std::rint(p * split.power);
  const T rest = mul_add(p, split.power, -whole) * Exponents<T>::ln_2;
  return scaled_exp(mul_add(p, split.rest, rest), whole);
}

#if defined(__CUDA_ARCH__)
GRADKERN_DEVICE float exp(float x) { return __nv_expf(x); }
GRADKERN_DEVICE float log(float x) { return __nv_logf(x); }
GRADKERN_DEVICE float pow(float x, float p) { return __nv_powf(x, p); }
#endif

}  // namespace gradkern::detail::device
