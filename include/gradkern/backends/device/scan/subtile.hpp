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
/// registers. Without `HasRowEnds` the loops test nothing.
template <bool HasRowEnds>
GRADKERN_DEVICE RowEnds opaque_row_ends(RowEnds ends) {
  return HasRowEnds ? opaque(ends) : 0;
}

template <class Real>
struct SubtileTotal {
  /// The sum of exp(x) over the steps whose row goes on past the subtile.
  ExpSum<Real> partial_total = ExpSum<Real>::empty();
  /// One shift, `largest`, serves every step, and x has been replaced by exp(x - largest).
  bool fixed_shift = false;
  Real largest = 0;
};

/// With `MarkMasks` and a fixed shift, a masked element becomes negative, but too small to count.
template <bool HasRowEnds, bool MarkMasks, class Real, int Steps>
GRADKERN_DEVICE SubtileTotal<Real> reduce_subtile(Vector<Real, Steps>& x, RowEnds ends,
                                                  bool may_fix_shift) {
  // The logarithm of a sum this far below its shift is still good to 16 eps.
  constexpr Real fixed_shift_range = 11;
  const Real mask = -infinity<Real>();
  const RowEnds inner_ends = ends & ~(1U << (Steps - 1));
  ExpSum<Real> total = ExpSum<Real>::empty();
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) {
    if (inner_ends < 1U << step) total.shift = max(total.shift, x[step]);
  }
  const bool fixed_shift =
      may_fix_shift && inner_ends == 0 && settled(x[0] >= total.shift - fixed_shift_range);
  const RowEnds row_ends = opaque_row_ends<HasRowEnds>(inner_ends);
  GRADKERN_UNROLL
  for (int step = 0; step < Steps; ++step) {
    const Real term = exp_of_gap(gap(x[step], total.shift));
    if (row_ends < 1U << step) total.sum += term;
    if (fixed_shift)
      x[step] = MarkMasks && identical(x[step], mask) ? -Limits<Real>::smallest_normal : term;
  }
  return {select(ends == inner_ends, total, ExpSum<Real>::empty()), fixed_shift, total.shift};
}

/// The running total along a subtile that has a fixed shift.
template <class Real>
class FixedShiftTotals {
 public:
  GRADKERN_DEVICE FixedShiftTotals(ExpSum<Real> prefix, Real largest)
      : shift_(prefix.shift),
        rebasing_(rebase(shift_, largest)),
        base_(prefix.sum * rebasing_.own_weight()) {}

  GRADKERN_DEVICE Rebase<Real> rebasing() const { return rebasing_; }
  GRADKERN_DEVICE Real shift() const { return shift_; }

  GRADKERN_DEVICE ExpSum<Real> add(Real term) {
    own_ += term;
    return {shift_, mul_add(own_, rebasing_.other_weight(), base_)};
  }

 private:
  Real shift_;
  Rebase<Real> rebasing_;
  Real base_;
  Real own_ = 0;
};

/// One thread's steps of the scan itself.
template <class Real, int Steps, bool HasRowEnds>
struct Subtile {
  /// x, which `scan` replaces with y.
  Vector<Real, Steps> values;
  SubtileTotal<Real> reduced = {};

  /// The total of the steps whose row goes on past the subtile.
  GRADKERN_DEVICE ExpSum<Real> partial_total(RowEnds ends) {
    reduced = reduce_subtile<HasRowEnds, false>(values, ends, true);
    return reduced.partial_total;
  }

  /// `total` starts as the subtile's prefix: the total of everything before it in its row.
  GRADKERN_DEVICE void scan(ExpSum<Real> total, RowEnds ends, bool exclusive) {
    exclusive ? scan<true>(total, ends) : scan<false>(total, ends);
  }

  template <bool Exclusive>
  GRADKERN_DEVICE void scan(ExpSum<Real> total, RowEnds ends) {
    if (reduced.fixed_shift) {
      FixedShiftTotals<Real> totals(total, reduced.largest);
      GRADKERN_UNROLL
      for (int step = 0; step < Steps; ++step) {
        const ExpSum<Real> before = total;
        total = totals.add(values[step]);
        values[step] = logarithm(Exclusive ? before : total);
      }
      return;
    }
    ends = opaque_row_ends<HasRowEnds>(ends);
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
