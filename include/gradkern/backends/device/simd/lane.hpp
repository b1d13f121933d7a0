#pragma once

// The vocabulary of math/, where the lane is one device thread: a value is a float or a double,
// and a mask is a bool.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>

#if defined(__SYCL_DEVICE_ONLY__)
#include <sycl/sycl.hpp>
#endif

#include "gradkern/backends/device/simd/fast_math.hpp"
#include "gradkern/core/element.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/math/limits.hpp"

namespace gradkern::detail::device {

// Under icpx's default fast math, std::exp, log and sqrt become the device's rough approximations.
#if defined(__SYCL_DEVICE_ONLY__)
namespace accurate = ::sycl;
#else
namespace accurate = ::std;
#endif

/// The type of one lane's number.
template <class Lane>
using Scalar = Lane;
template <class Lane>
using Mask = bool;

#define GRADKERN_LANE GRADKERN_DEVICE
#include "gradkern/math/special_values.inl"
#undef GRADKERN_LANE

template <class Lane>
inline constexpr int lanes_in = 1;

template <class T>
GRADKERN_DEVICE T get_lane(T x, int /*lane*/) {
  return x;
}
template <class T>
GRADKERN_DEVICE void set_lane(T& x, int /*lane*/, T value) {
  x = value;
}

template <class T>
GRADKERN_DEVICE T select(bool mask, T if_true, T if_false) {
  if constexpr (assumes_finite && std::floating_point<T>) {
    const auto set = bits_of(if_true);
    const auto clear = bits_of(if_false);
    return bit_cast<T>(mask ? set : clear);
  }
  return mask ? if_true : if_false;
}
GRADKERN_DEVICE bool any(bool mask) { return mask; }
GRADKERN_DEVICE bool all(bool mask) { return mask; }

/// Which operand comes back when one is NaN is unspecified.
template <class T>
  requires std::is_arithmetic_v<T>
GRADKERN_DEVICE T min(T a, T b) {
  if constexpr (std::floating_point<T>) {
    return std::fmin(a, b);
  } else {
    return b < a ? b : a;
  }
}
template <class T>
  requires std::is_arithmetic_v<T>
GRADKERN_DEVICE T max(T a, T b) {
  if constexpr (std::floating_point<T>) {
    return std::fmax(a, b);
  } else {
    return a < b ? b : a;
  }
}

template <std::floating_point T>
GRADKERN_DEVICE T abs(T x) {
  return std::fabs(x);
}
template <std::floating_point T>
GRADKERN_DEVICE T copysign(T magnitude, T sign) {
  return std::copysign(magnitude, sign);
}
/// a * b + c, fused where the processor can.
template <std::floating_point T>
GRADKERN_DEVICE T mul_add(T a, T b, T c) {
#if defined(__clang__) && !defined(__NVCC__)
  // Not std::fma, whose header is outside the pragma that forbids reordering.
  if constexpr (std::is_same_v<T, float>) {
    return __builtin_fmaf(a, b, c);
  } else {
    return __builtin_fma(a, b, c);
  }
#else
  return std::fma(a, b, c);
#endif
}
template <std::floating_point T>
GRADKERN_DEVICE T sqrt(T x) {
  return accurate::sqrt(x);
}

/// a / b for any b. With fast math, `/` takes the reciprocal, which the ends of the range lack.
template <std::floating_point T>
GRADKERN_DEVICE T divide(T a, T b) {
  if (!assumes_finite) return a / b;
  const T scale = abs(b) > T{0x1p64F} ? T{0x1p-64F} : abs(b) < T{0x1p-64F} ? T{0x1p64F} : 1;
  return a / (b * scale) * scale;
}

#if defined(__CUDA_ARCH__)
GRADKERN_DEVICE float divide(float a, float b) { return __fdiv_rn(a, b); }
#endif

/// 1 / sqrt(x) for a normal x, to about an ulp and without bias.
template <std::floating_point T>
GRADKERN_DEVICE T inverse_sqrt(T x) {
#if defined(__CUDA_ARCH__)
  if constexpr (std::is_same_v<T, float>) {
    float estimate;
    asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return mul_add(0.5F * estimate, mul_add(-x * estimate, estimate, 1.0F), estimate);
  } else {
    return ::rsqrt(x);
  }
#else
  return T{1} / sqrt(x);
#endif
}

/// 1 / x to about an ulp, where x and the result are normal. Unlike a division, it has no branch.
template <std::floating_point T>
GRADKERN_DEVICE T inverse(T x) {
#if defined(__CUDA_ARCH__)
  T estimate;
  if constexpr (std::is_same_v<T, float>) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
    return estimate;
  } else {
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(estimate) : "d"(x));  // 20 bits, tripled below
    const T error = mul_add(-x, estimate, 1.0);
    return mul_add(estimate, mul_add(error, error, error), estimate);
  }
#else
  return T{1} / x;
#endif
}

template <std::floating_point T>
GRADKERN_DEVICE typename Limits<T>::Bits magnitude_bits(T x) {
  return bits_of(x) & ~Limits<T>::sign_bit;
}
// By bits, which fast-math flags can't assume anything of.
template <std::floating_point T>
GRADKERN_DEVICE bool is_finite(T x) {
  return magnitude_bits(x) < Limits<T>::exponent_bits;
}
template <std::floating_point T>
GRADKERN_DEVICE bool is_nan(T x) {
  return magnitude_bits(x) > Limits<T>::exponent_bits;
}

/// a < b, and false if either is NaN, which fast math would leave open.
template <std::floating_point T>
GRADKERN_DEVICE bool is_below(T a, T b) {
  if constexpr (assumes_finite) {
    const bool ordered = max(magnitude_bits(a), magnitude_bits(b)) <= Limits<T>::exponent_bits;
    return settled(a < b) && ordered;
  }
  return a < b;
}

/// The largest power of two up to |x|; 0 for a subnormal.
template <std::floating_point T>
GRADKERN_DEVICE T floor_power_of_two(T x) {
  return bit_cast<T>(magnitude_bits(x) & Limits<T>::exponent_bits);
}

}  // namespace gradkern::detail::device
