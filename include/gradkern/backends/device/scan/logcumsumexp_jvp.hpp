#pragma once

// The forward kernel, on dual numbers.

#include "gradkern/backends/device/scan/logcumsumexp.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {
namespace scan {

/// A Subtile with its tangents.
template <class Real, int Steps, bool HasRowEnds>
struct DualSubtile {
  /// x, which `scan` replaces with ty.
  Vector<Real, Steps> values;
  Vector<Real, Steps> tx;

  GRADKERN_DEVICE DualTotal<Real> partial_total(RowEnds ends) const {
    return accumulate(DualTotal<Real>::empty(), ends, [](const auto&...) {});
  }

  GRADKERN_DEVICE void scan(DualTotal<Real> total, RowEnds ends, bool exclusive) {
    // Moving the results on by a step is cheaper than choosing between two totals.
    Real previous = tangent_of_logarithm(total);
    ends = opaque_row_ends<HasRowEnds>(ends);
    accumulate(total, ends, [&](int step, DualTotal<Real> after) {
      const Real ty = tangent_of_logarithm(after);
      values[step] = exclusive ? previous : ty;
      previous = ends_at(ends, step) ? 0 : ty;
    });
  }

  /// Calls `visit(step, the total after it)`, and returns the total that the next subtile gets.
  template <class Visit>
  GRADKERN_DEVICE DualTotal<Real> accumulate(DualTotal<Real> total, RowEnds ends,
                                             const Visit& visit) const {
    GRADKERN_UNROLL
    for (int step = 0; step < Steps; ++step) {
      total = combine(total, dual_term(values[step], tx[step]));
      visit(step, total);
      if (ends_at(ends, step)) total = DualTotal<Real>::empty();
    }
    return total;
  }
};

template <class T>
struct DualExponentials {
  using Sum = DualSum<Real<T>>;
  static constexpr int inputs = 2;
  const T* x;
  const T* tx;

  template <class Thread, class Tiles>
  GRADKERN_DEVICE void start_load(const Thread& thread, const Tiles& tiles, int tile) const {
    tiles.start_load(thread, scan_x, x, tile);
    tiles.start_load(thread, scan_seed, tx, tile);
  }
  template <class Thread, class Tiles>
  GRADKERN_DEVICE DualSubtile<Real<T>, Tiles::steps, Tiles::has_row_ends> load(const Thread& thread,
                                                                               const Tiles& tiles,
                                                                               int tile) const {
    return {tiles.load(thread, scan_x, x, tile), tiles.load(thread, scan_seed, tx, tile)};
  }
};

}  // namespace scan

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const LogcumsumexpJvpProblem<T>& problem) {
  scan::scan_forwards(context, problem, scan::DualExponentials<T>{problem.x, problem.tx},
                      problem.ty, problem.exclusive);
}

}  // namespace gradkern::detail::device
