#pragma once

// What one thread does with the steps in its registers, for the forward pass.

#include "gradkern/backends/device/scan/intrinsics.hpp"
#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/backends/device/scan/math.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

GRADKERN_DEVICE bool ends_at(RowEnds ends, int step) { return (ends & 1U << step) != 0; }

/// Keeps the compiler from testing each bit once for several loops, and holding all the answers in
/// registers. Without `Fences` the loops test nothing.
template <bool Fences>
GRADKERN_DEVICE RowEnds afresh(RowEnds ends) {
  return Fences ? opaque(ends) : 0;
}

template <class Real>
struct Summary {
  /// The sum of exp(x) over the steps whose row goes on past the segment.
  ExpSum<Real> open_total = ExpSum<Real>::empty();
  /// One shift, `peak`, serves every step, and x has been replaced by exp(x - peak).
  bool smooth = false;
  Real peak = 0;
};

/// With `MarkMasks`, a masked element of a smooth segment becomes negative, but too small to count.
template <bool Fences, bool MarkMasks, class Real, int Steps>
GRADKERN_DEVICE Summary<Real> summarise(Vector<Real, Steps>& x, RowEnds ends, bool may_be_smooth) {
  // The logarithm of a sum this far below its shift is still good to 16 eps.
  constexpr Real smooth_range = 11;
  const Real mask = -infinity<Real>();
  const RowEnds inner_ends = ends & ~(1U << (Steps - 1));
  ExpSum<Real> total = ExpSum<Real>::empty();
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) {
    if (inner_ends < 1U << step) total.shift = max(total.shift, x[step]);
  }
  const bool smooth =
      may_be_smooth && inner_ends == 0 && settled(x[0] >= total.shift - smooth_range);
  const RowEnds closed = afresh<Fences>(inner_ends);
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) {
    const Real term = exp_of_gap(gap(x[step], total.shift));
    if (closed < 1U << step) total.sum += term;
    if (smooth)
      x[step] = MarkMasks && identical(x[step], mask) ? -Limits<Real>::smallest_normal : term;
  }
  return {select(ends == inner_ends, total, ExpSum<Real>::empty()), smooth, total.shift};
}

/// The totals along a smooth segment.
template <class Real>
class SmoothRun {
 public:
  GRADKERN_DEVICE SmoothRun(ExpSum<Real> before, Real peak)
      : shift_(before.shift), step_(rebase(shift_, peak)), base_(before.sum * step_.own_weight()) {}

  GRADKERN_DEVICE Rebase<Real> step() const { return step_; }
  GRADKERN_DEVICE Real shift() const { return shift_; }

  GRADKERN_DEVICE ExpSum<Real> add(Real term) {
    own_ += term;
    return {shift_, mul_add(own_, step_.other_weight(), base_)};
  }

 private:
  Real shift_;
  Rebase<Real> step_;
  Real base_;
  Real own_ = 0;
};

/// One thread's steps of the scan itself.
template <class Real, int Steps, bool Fences>
struct Segment {
  /// x, and at last y.
  Vector<Real, Steps> values;
  Summary<Real> summary = {};

  /// The total of the steps whose row goes on past the segment.
  GRADKERN_DEVICE ExpSum<Real> open_total(RowEnds ends) {
    summary = summarise<Fences, false>(values, ends, true);
    return summary.open_total;
  }

  /// `total` is that of everything before the segment.
  GRADKERN_DEVICE void scan(ExpSum<Real> total, RowEnds ends, bool exclusive) {
    exclusive ? scan<true>(total, ends) : scan<false>(total, ends);
  }

  template <bool Exclusive>
  GRADKERN_DEVICE void scan(ExpSum<Real> total, RowEnds ends) {
    if (summary.smooth) {
      SmoothRun<Real> run(total, summary.peak);
      GRADKERN_UNROLL
      for (int step = 0; step < Steps; ++step) {
        const ExpSum<Real> before = total;
        total = run.add(values[step]);
        values[step] = logarithm(Exclusive ? before : total);
      }
      return;
    }
    ends = afresh<Fences>(ends);
    GRADKERN_UNROLL
    for (int step = 0; step < Steps; ++step) {
      const ExpSum<Real> before = total;
      append(total, values[step]);
      values[step] = logarithm(Exclusive ? before : total);
      if (ends_at(ends, step)) total = ExpSum<Real>::empty();
    }
  }
};

}  // namespace gradkern::detail::device::scan
