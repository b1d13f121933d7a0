#pragma once

// The numerics of math/ that the eigenvalue kernels share, instantiated for one device thread.

#include <utility>

#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/math/complex.hpp"

#define GRADKERN_LANE GRADKERN_DEVICE
namespace gradkern::detail::device {
#include "gradkern/math/entry.inl"
// These build on entry.inl.
#include "gradkern/math/eigh_steps.inl"
#include "gradkern/math/one_thread.inl"
}  // namespace gradkern::detail::device
#undef GRADKERN_LANE
