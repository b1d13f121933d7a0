#pragma once

// The sums of math/mean.inl for one device thread, and the mean that comes of one.

#include <cmath>
#include <cstdint>

#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

#define GRADKERN_LANE GRADKERN_DEVICE
#include "gradkern/math/mean.inl"
#undef GRADKERN_LANE

/// 1 / count to twice the precision of R. Multiplying by it is cheaper than dividing, and stays
/// within an ulp for a count that R can't hold. For a count of 0 it is NaN.
template <class R>
class Reciprocal {
 public:
  explicit Reciprocal(std::int64_t count) {
    if (count == 0) return;
    const auto divisor = static_cast<double>(count);
    // Rounded down, so that the rest is positive and an infinity keeps its sign.
    high_ = std::nextafter(static_cast<R>(1 / divisor), R{0});
    low_ = static_cast<R>(std::fma(-static_cast<double>(high_), divisor, 1) / divisor);
  }

  GRADKERN_DEVICE R times(R value) const { return mul_add(value, high_, value * low_); }

 private:
  R high_ = Limits<R>::nan;
  R low_ = 0;
};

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
