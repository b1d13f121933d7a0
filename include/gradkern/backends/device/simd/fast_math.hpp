#pragma once

// Keeps NaN and infinities out of the sight of a compiler that assumes there are none. The device
// itself still computes with them as IEEE says. Without fast math, all of this compiles to nothing.

#include <concepts>

#if defined(__SYCL_DEVICE_ONLY__)
#include <sycl/sycl.hpp>
#endif

#include "gradkern/core/float16.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/math/limits.hpp"

namespace gradkern::detail::device {

/// Whether the compiler assumes that no number is NaN or infinite. No pragma stops that in device
/// code, and icpx doesn't set the macro for it.
#if (defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)) && \
    (__FINITE_MATH_ONLY__ || defined(__FAST_MATH__))
inline constexpr bool assumes_finite = true;
#else
inline constexpr bool assumes_finite = false;
#endif

/// The same bits, of which such a compiler then knows nothing.
template <std::integral Bits>
GRADKERN_DEVICE Bits hidden(Bits bits) {
  if constexpr (assumes_finite) {
#if defined(__HIP_DEVICE_COMPILE__)
    asm("" : "+v"(bits));
#elif defined(SYCL_EXT_ONEAPI_FREE_FUNCTION_QUERIES)
    // SPIR-V has no assembly. A work-group is whole sub-groups, but the compiler can't know that.
    const auto item = sycl::ext::oneapi::this_work_item::get_nd_item<1>();
    bits += static_cast<Bits>(item.get_local_range(0) % 32 * 0x9e3779b97f4a7c15);
#endif
  }
  return bits;
}

/// One answer for all of its uses. Such a compiler may give a comparison with NaN both.
GRADKERN_DEVICE bool settled(bool condition) { return hidden(condition ? 1U : 0U) != 0; }

template <std::floating_point T>
GRADKERN_DEVICE typename Limits<T>::Bits bits_of(T x) {
  return hidden(bit_cast<typename Limits<T>::Bits>(x));
}

}  // namespace gradkern::detail::device
