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
#include "gradkern/math/eigenbasis_steps.inl"
#include "gradkern/math/eigh_grad_steps.inl"
#include "gradkern/math/eigh_steps.inl"
// This builds on both of those.
#include "gradkern/math/eigh_jvp_steps.inl"
}  // namespace gradkern::detail::device
#undef GRADKERN_LANE
