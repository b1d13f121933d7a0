#pragma once

// What one thread does with the steps in its registers.

#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/backends/device/scan/math.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

template <class Real>
struct Segment {
  static constexpr int steps = segment_steps<Real>;
  Real values[steps];

  GRADKERN_DEVICE Real& operator[](int step) { return values[step]; }
  GRADKERN_DEVICE Real operator[](int step) const { return values[step]; }
};

GRADKERN_DEVICE bool ends_at(RowEnds ends, int step) { return (ends & 1U << step) != 0; }

/// The sum of exp(x) over the steps whose row goes on past the segment.
template <class Real>
GRADKERN_DEVICE ExpSum<Real> open_total(Segment<Real> x, RowEnds ends) {
  Real peak = -Limits<Real>::infinity;
  GRADKERN_UNROLL
  for (int step = 0; step < x.steps; ++step) {
    if (ends >= 1U << step) x[step] = -Limits<Real>::infinity;
    peak = max(peak, x[step]);
  }
  SumBelow<Real> sum(peak);
  GRADKERN_UNROLL
  for (int step = 0; step < x.steps; ++step) sum.add(x[step]);
  return sum.total();
}

/// Turns x into y, given the total before the segment.
template <bool Exclusive, class Real>
GRADKERN_DEVICE void scan_segment(Segment<Real>& x, ExpSum<Real> total, RowEnds ends) {
  GRADKERN_UNROLL
  for (int step = 0; step < x.steps; ++step) {
    const ExpSum<Real> before = total;
    append(total, x[step]);
    x[step] = logarithm(Exclusive ? before : total);
    if (ends_at(ends, step)) total = ExpSum<Real>::empty();
  }
}

/// Restates an exclusive scan's gradient as an inclusive one's: each dy belongs to the total one
/// step earlier, and nothing sums the last element of a row. Returns the dy that leaves the
/// segment.
template <class Real>
GRADKERN_DEVICE Real make_inclusive(Segment<Real>& x, Segment<Real>& dy, RowEnds ends) {
  const Real first = dy[0];
  GRADKERN_UNROLL
  for (int step = 0; step < x.steps; ++step) {
    dy[step] = step + 1 < x.steps && !ends_at(ends, step) ? dy[(step + 1) % x.steps] : 0;
    if (ends_at(ends, step)) x[step] = -Limits<Real>::infinity;
  }
  return first;
}

/// The walk forwards over a segment, and the two walks back: one for the adjoint that it passes to
/// the segments before it, and one for dx once the adjoint from those after it is known.
template <class Real>
class Trail {
 public:
  /// `total` is of the steps before the segment, and `total_dy` is the dy that belongs to it.
  GRADKERN_DEVICE Trail(const Segment<Real>& x, const Segment<Real>& dy, ExpSum<Real> total,
                        Real total_dy, RowEnds ends)
      : ends_(ends),
        first_shift_(total.shift),
        overhang_(total.sum > 0 ? divide_by_sum(total_dy, total.sum) : 0) {
    Real largest = 0;
    GRADKERN_UNROLL
    for (int step = 0; step < steps; ++step) {
      const Rebase<Real> taken = append(total, x[step]);
      footprints_[step] = footprint(total, taken, x[step], dy[step]);
      largest = max(largest, abs(footprints_[step].quotient));
      if (ends_at(ends, step)) total = ExpSum<Real>::empty();
    }
    last_shift_ = total.shift;
    wide_ = WideSum<Real>::needed_for(largest);
  }

  GRADKERN_DEVICE Adjoint<Real> adjoint() const {
    const WideSum<Real> sum = wide_ ? own_sum<true>() : own_sum<false>();
    return {-first_shift_, sum + WideSum<Real>::of(overhang_)};
  }

  GRADKERN_DEVICE Segment<Real> gradient(Adjoint<Real> later) const {
    if (wide_ || later.sum.huge != 0) return walk_back<true>(later);
    return walk_back<false>(later);
  }

 private:
  static constexpr int steps = segment_steps<Real>;

  template <bool Wide>
  GRADKERN_DEVICE WideSum<Real> own_sum() const {
    WalkBack<Real, Wide> walk{};
    GRADKERN_UNROLL
    for (int step = steps - 1; step >= 0; --step) {
      walk.pass(footprints_[step], ends_at(ends_, step));
    }
    return walk.total();
  }

  template <bool Wide>
  GRADKERN_DEVICE Segment<Real> walk_back(Adjoint<Real> later) const {
    auto walk = WalkBack<Real, Wide>::from(later, last_shift_);
    Segment<Real> dx;
    GRADKERN_UNROLL
    for (int step = steps - 1; step >= 0; --step) {
      walk.pass(footprints_[step], ends_at(ends_, step));
      dx[step] = walk.gradient(footprints_[step]);
    }
    return dx;
  }

  Footprint<Real> footprints_[steps];
  RowEnds ends_;
  Real first_shift_;
  Real overhang_;
  Real last_shift_;
  bool wide_;
};

}  // namespace gradkern::detail::device::scan
