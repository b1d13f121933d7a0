#pragma once

// The sums of math/mean.inl for one device thread, and the mean that comes of one.

#include "gradkern/backends/device/mean/reciprocal.hpp"
#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

#define GRADKERN_LANE GRADKERN_DEVICE
#include "gradkern/math/mean.inl"
#undef GRADKERN_LANE

/// Adds up GuardedSums.
template <class R>
struct MeanAccumulator {
  CompensatedSum<R> plain;
  CompensatedSum<R> scaled;

  GRADKERN_DEVICE void add(GuardedSum<R> term) {
    plain.add(term.plain);
    scaled.add(term.scaled);
  }
  GRADKERN_DEVICE GuardedSum<R> total() const { return {plain.total(), scaled.total()}; }
};

template <class R>
GRADKERN_DEVICE R mean_of(GuardedSum<R> sum, const Reciprocal<R>& reciprocal) {
  if (is_finite(sum.plain)) return reciprocal.times(sum.plain);
  const R scaled = reciprocal.times(sum.scaled);
  if (!is_finite(scaled)) return scaled;
  // The terms were finite, so their mean is too, whichever way it was rounded.
  return copysign(min(abs(scaled) * (1 / GuardedSum<R>::scale), Limits<R>::largest), scaled);
}

}  // namespace gradkern::detail::device
