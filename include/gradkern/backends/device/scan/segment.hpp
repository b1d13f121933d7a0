#pragma once

// What one thread does with the steps in its registers.

#include <cstddef>

#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/backends/device/scan/math.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

template <class Real, int Steps>
struct Segment {
  Real values[std::size_t{Steps}];

  GRADKERN_DEVICE Real& operator[](int step) { return values[step]; }
  GRADKERN_DEVICE Real operator[](int step) const { return values[step]; }
};

GRADKERN_DEVICE bool ends_at(RowEnds ends, int step) { return (ends & 1U << step) != 0; }

/// The sum of exp(x) over the steps whose row goes on past the segment.
template <class Real, int Steps>
GRADKERN_DEVICE ExpSum<Real> open_total(Segment<Real, Steps> x, RowEnds ends) {
  Real peak = -Limits<Real>::infinity;
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) {
    if (ends >= 1U << step) x[step] = -Limits<Real>::infinity;
    peak = max(peak, x[step]);
  }
  ExpSum<Real> total{peak, 0};
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) append_below(total, x[step]);
  return total;
}

/// Turns x into y, given the total before the segment.
template <bool Exclusive, class Real, int Steps>
GRADKERN_DEVICE void scan_segment(Segment<Real, Steps>& x, ExpSum<Real> total, RowEnds ends) {
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) {
    const ExpSum<Real> before = total;
    append(total, x[step]);
    x[step] = logarithm(Exclusive ? before : total);
    if (ends_at(ends, step)) total = ExpSum<Real>::empty();
  }
}

/// Restates an exclusive scan's gradient as an inclusive one's: each dy belongs to the total one
/// step earlier, and nothing sums the last element of a row. Returns the dy that leaves the
/// segment.
template <class Real, int Steps>
GRADKERN_DEVICE Real make_inclusive(Segment<Real, Steps>& x, Segment<Real, Steps>& dy,
                                    RowEnds ends) {
  const Real first = dy[0];
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) {
    dy[step] = step + 1 < Steps && !ends_at(ends, step) ? dy[(step + 1) % Steps] : 0;
    if (ends_at(ends, step)) x[step] = -Limits<Real>::infinity;
  }
  return first;
}

/// The walk forwards over a segment, and the two walks back: one for the adjoint that it passes to
/// the segments before it, and one for dx once the adjoint from those after it is known.
template <class Real, int Steps>
class Trail {
 public:
  /// `total` is of the steps before the segment, and `total_dy` is the dy that belongs to it.
  GRADKERN_DEVICE Trail(const Segment<Real, Steps>& x, const Segment<Real, Steps>& dy,
                        ExpSum<Real> total, Real total_dy, RowEnds ends)
      : ends_(ends),
        first_shift_(total.shift),
        overhang_(total.sum > 0 ? divide_by_sum(total_dy, total.sum) : 0) {
    Real largest = 0;
    GRADKERN_UNROLL
    for (int step = 0; step < Steps; ++step) {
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

  GRADKERN_DEVICE Segment<Real, Steps> gradient(Adjoint<Real> later) const {
    if (wide_ || later.sum.huge != 0) return walk_back<true>(later);
    return walk_back<false>(later);
  }

 private:
  template <bool Wide>
  GRADKERN_DEVICE WideSum<Real> own_sum() const {
    WalkBack<Real, Wide> walk{};
    GRADKERN_UNROLL
    for (int step = Steps - 1; step >= 0; --step) {
      walk.pass(footprints_[step], ends_at(ends_, step));
    }
    return walk.total();
  }

  template <bool Wide>
  GRADKERN_DEVICE Segment<Real, Steps> walk_back(Adjoint<Real> later) const {
    auto walk = WalkBack<Real, Wide>::from(later, last_shift_);
    Segment<Real, Steps> dx;
    GRADKERN_UNROLL
    for (int step = Steps - 1; step >= 0; --step) {
      walk.pass(footprints_[step], ends_at(ends_, step));
      dx[step] = walk.gradient(footprints_[step]);
    }
    return dx;
  }

  Footprint<Real> footprints_[std::size_t{Steps}];
  RowEnds ends_;
  Real first_shift_;
  Real overhang_;
  Real last_shift_;
  bool wide_;
};

}  // namespace gradkern::detail::device::scan
