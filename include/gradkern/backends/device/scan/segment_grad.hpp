#pragma once

// What one thread does with the steps in its registers, for the gradient.

#include <cstddef>

#include "gradkern/backends/device/scan/segment.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

/// Restates an exclusive scan's gradient as an inclusive one's: each dy belongs to the total one
/// step earlier, and nothing sums the last element of a row. Returns the dy that leaves the
/// segment.
template <class Real, int Steps>
GRADKERN_DEVICE Real make_inclusive(Vector<Real, Steps>& x, Vector<Real, Steps>& dy, RowEnds ends) {
  const Real first = dy[0];
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) {
    dy[step] = step + 1 < Steps && !ends_at(ends, step) ? dy[(step + 1) % Steps] : 0;
    if (ends_at(ends, step)) x[step] = -infinity<Real>();
  }
  return first;
}

/// Whether any of these could overflow a plain sum.
template <class Real, int Steps>
GRADKERN_DEVICE bool needs_wide_sum(const Vector<Real, Steps>& dy) {
  Real largest = 0;
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) largest = max(largest, abs(dy[step]));
  return WideSum<Real>::needed_for(largest);
}

/// The walk forwards over a segment, and the two walks back: one for the adjoint that it passes to
/// the segments before it, and one for dx once the adjoint from those after it is known.
template <class Real, int Steps, bool Fences>
class Trail {
 public:
  using Values = Vector<Real, Steps>;

  /// `wide` is `needs_wide_sum(dy)`, and a wide segment isn't smooth.
  GRADKERN_DEVICE Trail(const Values& x, const Values& dy, const Summary<Real>& summary,
                        ExpSum<Real> before, RowEnds ends, bool wide)
      : ends_(ends), wide_(wide) {
    if (summary.smooth) {
      lay_smooth(x, dy, SmoothRun<Real>(before, summary.peak));
    } else {
      lay(x, dy, before);
      own_sum_ = wide ? add_up<true>() : add_up<false>();
    }
  }

  /// `before_dy` is the dy that belongs to the total `before` the segment.
  GRADKERN_DEVICE Adjoint<Real> adjoint(ExpSum<Real> before, Real before_dy) const {
    const Real quotient = before.sum > 0 ? divide_by_sum(before_dy, before.sum) : 0;
    return {-before.shift, own_sum_ + WideSum<Real>::of(quotient)};
  }

  GRADKERN_DEVICE Values gradient(Adjoint<Real> later) const {
    // Another row's adjoint may not even choose the path.
    if (ends_at(ends_, Steps - 1)) later = Adjoint<Real>::empty();
    return wide_ || later.sum.huge != 0 ? walk_back<true>(later) : walk_back<false>(later);
  }

 private:
  GRADKERN_DEVICE void lay(const Values& x, const Values& dy, ExpSum<Real> total) {
    const RowEnds ends = afresh<Fences>(ends_);
    GRADKERN_UNROLL
    for (int step = 0; step < Steps; ++step) {
      const Rebase<Real> taken = append(total, x[step]);
      footprints_[step] = footprint(total, taken, x[step], dy[step]);
      if (ends_at(ends, step)) total = ExpSum<Real>::empty();
    }
    last_shift_ = total.shift;
  }

  GRADKERN_DEVICE void lay_smooth(const Values& terms, const Values& dy, SmoothRun<Real> run) {
    last_shift_ = run.shift();
    if (identical(last_shift_, infinity<Real>())) run.add(quiet_nan<Real>());
    Real sum = 0;
    GRADKERN_UNROLL
    for (int step = 0; step < Steps; ++step) {
      footprints_[step] = {is_below(terms[step], Real{0}) ? Footprint<Real>::masked
                                                          : terms[step] * run.step().other_weight(),
                           divide_by_sum(dy[step], run.add(terms[step]).sum)};
      sum += footprints_[step].quotient;
    }
    own_sum_ = {sum * run.step().own_weight(), 0};
  }

  template <bool Wide>
  GRADKERN_DEVICE WideSum<Real> add_up() const {
    const RowEnds ends = afresh<Fences>(ends_);
    WalkBack<Real> walk{};
    GRADKERN_UNROLL
    for (int step = Steps - 1; step >= 0; --step)
      walk.template pass<Wide>(footprints_[step], ends_at(ends, step));
    return walk.total();
  }

  template <bool Wide>
  GRADKERN_DEVICE Values walk_back(Adjoint<Real> later) const {
    const RowEnds ends = afresh<Fences>(ends_);
    auto walk = WalkBack<Real>::from(later, last_shift_);
    Values dx;
    GRADKERN_UNROLL
    for (int step = Steps - 1; step >= 0; --step) {
      walk.template pass<Wide>(footprints_[step], ends_at(ends, step));
      dx[step] = walk.template gradient<Wide>(footprints_[step]);
    }
    return dx;
  }

  Footprint<Real> footprints_[std::size_t{Steps}];
  WideSum<Real> own_sum_;
  Real last_shift_;
  RowEnds ends_;
  bool wide_;
};

}  // namespace gradkern::detail::device::scan
