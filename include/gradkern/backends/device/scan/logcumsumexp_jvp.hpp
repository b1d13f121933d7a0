#pragma once

// The forward kernel, on dual numbers.

#include "gradkern/backends/device/scan/logcumsumexp.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {
namespace scan {

/// A Segment with its tangents.
template <class Real, int Steps, bool Fences>
struct DualSegment {
  /// x, and at last ty.
  Vector<Real, Steps> values;
  Vector<Real, Steps> tx;

  GRADKERN_DEVICE DualTotal<Real> open_total(RowEnds ends) const {
    return walk(DualTotal<Real>::empty(), ends, [](const auto&...) {});
  }

  GRADKERN_DEVICE void scan(DualTotal<Real> total, RowEnds ends, bool exclusive) {
    // Moving the results on by a step is cheaper than choosing between two totals.
    Real previous = tangent_of_logarithm(total);
    ends = afresh<Fences>(ends);
    walk(total, ends, [&](int step, DualTotal<Real> after) {
      const Real ty = tangent_of_logarithm(after);
      values[step] = exclusive ? previous : ty;
      previous = ends_at(ends, step) ? 0 : ty;
    });
  }

  /// Calls `visit(step, the total after it)`, and returns the total that is left open.
  template <class Visit>
  GRADKERN_DEVICE DualTotal<Real> walk(DualTotal<Real> total, RowEnds ends,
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
  GRADKERN_DEVICE void request(const Thread& thread, const Tiles& tiles, int tile) const {
    tiles.request(thread, scan_x, x, tile);
    tiles.request(thread, scan_seed, tx, tile);
  }
  template <class Thread, class Tiles>
  GRADKERN_DEVICE DualSegment<Real<T>, Tiles::steps, Tiles::fences> take(const Thread& thread,
                                                                         const Tiles& tiles,
                                                                         int tile) const {
    return {tiles.take(thread, scan_x, x, tile), tiles.take(thread, scan_seed, tx, tile)};
  }
};

}  // namespace scan

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const LogcumsumexpJvpProblem<T>& problem) {
  scan::scan_forwards(context, problem, scan::DualExponentials<T>{problem.x, problem.tx},
                      problem.ty, problem.exclusive);
}

}  // namespace gradkern::detail::device
