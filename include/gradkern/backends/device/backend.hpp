#pragma once

// Every operation, for any DeviceContext.

// Fast math, which is icpx's default, would reorder the kernels' compensated sums. A device's pass
// can't save and restore these settings, and only -ffast-math says what they were, so otherwise
// they stay off for the device code that follows. nvcc never reorders.
#if defined(__SYCL_DEVICE_ONLY__)
#pragma clang fp reassociate(off) reciprocal(off)
#elif defined(__HIP_DEVICE_COMPILE__)
#pragma clang fp reassociate(off)
#endif

#include "gradkern/backends/device/diagonal/diagonal.hpp"
#include "gradkern/backends/device/diagonal/diagonal_grad.hpp"
#include "gradkern/backends/device/linalg/derivatives.hpp"
#include "gradkern/backends/device/linalg/eigh.hpp"
#include "gradkern/backends/device/linalg/matrix_function.hpp"
#include "gradkern/backends/device/mean/mean.hpp"
#include "gradkern/backends/device/mean/mean_grad.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/scan/logcumsumexp.hpp"
#include "gradkern/backends/device/scan/logcumsumexp_grad.hpp"
#include "gradkern/backends/device/scan/logcumsumexp_jvp.hpp"

#if defined(__SYCL_DEVICE_ONLY__) && defined(__FAST_MATH__)
#pragma clang fp reassociate(on) reciprocal(on)
#elif defined(__HIP_DEVICE_COMPILE__) && defined(__FAST_MATH__)
#pragma clang fp reassociate(on)
#endif

namespace gradkern {
namespace detail::device {

template <class Problem>
inline constexpr bool needs_double = false;
template <template <class...> class Problem, class T, class... Rest>
inline constexpr bool needs_double<Problem<T, Rest...>> = std::is_same_v<Real<T>, double>;
template <class T, bool Vectors>
inline constexpr bool needs_double<EighProblem<T, Vectors>> = std::is_same_v<Real<T>, double>;

}  // namespace detail::device

template <class Runtime>
struct backend_traits<DeviceContext<Runtime>> {
  using Memory = detail::device::Memory<Runtime>;

  static Memory memory(const DeviceContext<Runtime>& context) { return context.memory(); }

  template <class Problem>
  static void run(DeviceContext<Runtime>& context, const Problem& problem) {
    if (detail::device::needs_double<Problem> && !context.limits().has_double) {
      detail::fail<DeviceError>(Runtime::name,
                                "this device has no double precision, expected float elements");
    }
    if constexpr (requires { context.runtime().require_current(); }) {
      context.runtime().require_current();
    }
    detail::device::run(context, problem);
  }
};

}  // namespace gradkern
