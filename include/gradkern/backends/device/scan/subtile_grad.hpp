#pragma once

// What one thread does with the steps in its registers, for the gradient.

#include <cstddef>

#include "gradkern/backends/device/scan/subtile.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

/// Restates an exclusive scan's gradient as an inclusive one's: each dy belongs to the total one
/// step earlier, and nothing sums a row's last element. Returns the dy that belongs to the prefix.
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

/// A subtile's tape, and its two backward passes. The first finds the adjoint that it passes to the
/// earlier subtiles. The second gives dx, once the adjoint of the later subtiles is known.
template <class Real, int Steps, bool HasRowEnds>
class Tape {
 public:
  using Values = Vector<Real, Steps>;

  /// `wide` is `needs_wide_sum(dy)`. A wide subtile never has a fixed shift.
  GRADKERN_DEVICE Tape(const Values& x, const Values& dy, const SubtileTotal<Real>& reduced,
                       ExpSum<Real> prefix, RowEnds ends, bool wide)
      : ends_(ends), wide_(wide) {
    if (reduced.fixed_shift) {
      record_fixed_shift(x, dy, FixedShiftTotals<Real>(prefix, reduced.largest));
    } else {
      record(x, dy, prefix);
      own_sum_ = wide ? own_adjoint<true>() : own_adjoint<false>();
    }
  }

  /// `prefix_dy` is the dy that belongs to the subtile's prefix.
  GRADKERN_DEVICE Adjoint<Real> adjoint(ExpSum<Real> prefix, Real prefix_dy) const {
    const Real quotient = prefix.sum > 0 ? divide_by_sum(prefix_dy, prefix.sum) : 0;
    return {-prefix.shift, own_sum_ + WideSum<Real>::of(quotient)};
  }

  GRADKERN_DEVICE Values gradient(Adjoint<Real> suffix) const {
    // Another row's adjoint must not affect this row, even by choosing the wide path.
    if (ends_at(ends_, Steps - 1)) suffix = Adjoint<Real>::empty();
    return wide_ || suffix.sum.huge != 0 ? backward_pass<true>(suffix)
                                         : backward_pass<false>(suffix);
  }

 private:
  GRADKERN_DEVICE void record(const Values& x, const Values& dy, ExpSum<Real> total) {
    const RowEnds ends = opaque_row_ends<HasRowEnds>(ends_);
    GRADKERN_UNROLL
    for (int step = 0; step < Steps; ++step) {
      const Rebase<Real> change = append(total, x[step]);
      tape_[step] = tape_entry(total, change, x[step], dy[step]);
      if (ends_at(ends, step)) total = ExpSum<Real>::empty();
    }
    last_shift_ = total.shift;
  }

  GRADKERN_DEVICE void record_fixed_shift(const Values& terms, const Values& dy,
                                          FixedShiftTotals<Real> totals) {
    last_shift_ = totals.shift();
    if (identical(last_shift_, infinity<Real>())) totals.add(quiet_nan<Real>());
    Real sum = 0;
    GRADKERN_UNROLL
    for (int step = 0; step < Steps; ++step) {
      tape_[step] = {is_below(terms[step], Real{0})
                         ? TapeEntry<Real>::masked
                         : terms[step] * totals.rebasing().other_weight(),
                     divide_by_sum(dy[step], totals.add(terms[step]).sum)};
      sum += tape_[step].quotient;
    }
    own_sum_ = {sum * totals.rebasing().own_weight(), 0};
  }

  template <bool Wide>
  GRADKERN_DEVICE WideSum<Real> own_adjoint() const {
    const RowEnds ends = opaque_row_ends<HasRowEnds>(ends_);
    BackwardPass<Real> backward{};
    GRADKERN_UNROLL
    for (int step = Steps - 1; step >= 0; --step)
      backward.template step_over<Wide>(tape_[step], ends_at(ends, step));
    return backward.total();
  }

  template <bool Wide>
  GRADKERN_DEVICE Values backward_pass(Adjoint<Real> suffix) const {
    const RowEnds ends = opaque_row_ends<HasRowEnds>(ends_);
    auto backward = BackwardPass<Real>::from(suffix, last_shift_);
    Values dx;
    GRADKERN_UNROLL
    for (int step = Steps - 1; step >= 0; --step) {
      backward.template step_over<Wide>(tape_[step], ends_at(ends, step));
      dx[step] = backward.template gradient<Wide>(tape_[step]);
    }
    return dx;
  }

  TapeEntry<Real> tape_[std::size_t{Steps}];
  WideSum<Real> own_sum_;
  Real last_shift_;
  RowEnds ends_;
  bool wide_;
};

}  // namespace gradkern::detail::device::scan
