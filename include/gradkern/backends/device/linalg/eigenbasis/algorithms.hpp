#pragma once

// algorithms/, instantiated for one device thread.

#include "gradkern/algorithms/algorithms.hpp"
#include "gradkern/backends/device/linalg/matrix/math.hpp"
#include "gradkern/backends/device/simd/elementary.hpp"
#include "gradkern/core/macros.hpp"

// A derivative's `run` is called inside a kernel for small matrices, and on the host for large
// ones. nvcc must be told that each instantiation is only used on the side that it suits.
#if defined(__NVCC__)
#define GRADKERN_STEPS _Pragma("nv_exec_check_disable") static GRADKERN_HOST_DEVICE
#else
#define GRADKERN_STEPS static GRADKERN_HOST_DEVICE
#endif
#define GRADKERN_LANE GRADKERN_DEVICE
namespace gradkern::detail::device {
#include "gradkern/algorithms/algorithms.inl"
}
#undef GRADKERN_LANE
#undef GRADKERN_STEPS
