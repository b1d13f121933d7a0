#pragma once

// exp, log and pow of one number, to a few ulp over their whole range, whatever the user's flags.
// The arguments are finite, and those of log and pow are not negative.

#include <concepts>

#include "gradkern/backends/device/lane.hpp"
#include "gradkern/core/macros.hpp"

#if defined(__CUDA_ARCH__)
// --use_fast_math redirects expf, logf and powf to rough instructions, but not libdevice's own.
extern "C" __device__ float __nv_expf(float);
extern "C" __device__ float __nv_logf(float);
extern "C" __device__ float __nv_powf(float, float);
#endif

namespace gradkern::detail::device {

// With fast math, AMD's library is rough in float, and in double has no tests for the ends of the
// range. Its routines for double are then used for both, behind tests of our own.
#if defined(__HIP_DEVICE_COMPILE__) && (__FINITE_MATH_ONLY__ || defined(__FAST_MATH__))

/// exp of anything further from 0 overflows or underflows.
inline constexpr double widest_exponent = 800;

template <std::floating_point T>
GRADKERN_DEVICE T exp(T x) {
  return static_cast<T>(std::exp(max(-widest_exponent, min<double>(x, widest_exponent))));
}
template <std::floating_point T>
GRADKERN_DEVICE T log(T x) {
  return select(x == 0, -infinity<T>(), static_cast<T>(std::log(double{x})));
}
template <std::floating_point T>
GRADKERN_DEVICE T pow(T x, T p) {
  if (p == 0) return 1;
  const double exponent = p * log(double{x});
  if (abs(exponent) > widest_exponent) return select(exponent > 0, infinity<T>(), T{0});
  return static_cast<T>(std::pow(double{x}, double{p}));
}

#else

template <std::floating_point T>
GRADKERN_DEVICE T exp(T x) {
  return accurate::exp(x);
}
template <std::floating_point T>
GRADKERN_DEVICE T log(T x) {
  return accurate::log(x);
}
template <std::floating_point T>
GRADKERN_DEVICE T pow(T x, T p) {
  return accurate::pow(x, p);
}

#endif

#if defined(__CUDA_ARCH__)
GRADKERN_DEVICE float exp(float x) { return __nv_expf(x); }
GRADKERN_DEVICE float log(float x) { return __nv_logf(x); }
GRADKERN_DEVICE float pow(float x, float p) { return __nv_powf(x, p); }
#endif

}  // namespace gradkern::detail::device
