#pragma once

// Diagonalises the tridiagonal matrices of a work-group. A QL sweep is one chain of dependent
// operations, so thread b of the group computes all those of matrix b, and the matrix's team only
// applies the rotations to its eigenvectors.

#include "gradkern/backends/device/linalg/eigh/storage.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

template <class Matrix>
GRADKERN_DEVICE auto largest_in_tridiagonal(const Matrix& matrix) {
  decltype(matrix.tridiagonal(0).diagonal) largest = 0;
  GRADKERN_UNROLL_BY(1)
  for (int i = 0; i < matrix.n(); ++i) {
    const auto row = matrix.tridiagonal(i);
    largest = max(largest, max(abs(row.diagonal), abs(row.off_diagonal)));
  }
  return largest;
}

template <class Matrix>
class QlIteration {
  using R = typename Matrix::R;

 public:
  GRADKERN_DEVICE explicit QlIteration(const Matrix& matrix) : matrix_(matrix) {}

  GRADKERN_DEVICE void start() {
    threshold_ = deflation_threshold(largest_in_tridiagonal(matrix_));
    sweeps_left_ = max_sweeps_per_eigenvalue * matrix_.n();
  }

  /// Does one sweep, calling `rotated(row, rotation)` for each step. Empty once all is done.
  template <class Rotated>
  GRADKERN_DEVICE SweepRange sweep(Rotated rotated) {
    if (!find_block()) return {0, 0};
    if (sweeps_left_ == 0) {
      matrix_.state().status = status::not_converged;
      return {0, 0};
    }
    --sweeps_left_;

    const SweepRange range = block_;
    const TridiagonalRow<R> top = matrix_.tridiagonal(range.first);
    auto sweep = QlSweep<R>::start(top.diagonal, matrix_.tridiagonal(range.first + 1).diagonal,
                                   top.off_diagonal, matrix_.tridiagonal(range.last).diagonal);
    TridiagonalRow<R> next = matrix_.tridiagonal(range.last - 1);
    GRADKERN_UNROLL_BY(2)
    for (int i = range.last - 1; i >= range.first; --i) {
      const TridiagonalRow<R> row = next;
      next = matrix_.tridiagonal(max(i - 1, 0));  // early, to keep the load off the chain
      const auto finished = sweep.step(row.diagonal, row.off_diagonal);
      matrix_.tridiagonal(i + 1) = {finished.diagonal, finished.off_diagonal};
      if (finished.off_diagonal <= threshold_) block_.last = i + 1;
      rotated(i, sweep.rotation);
    }
    // The shift of a 2x2 block is its eigenvalue, so what is left there is rounding error.
    const bool solved = range.last == range.first + 1;
    matrix_.tridiagonal(range.first) = {sweep.diagonal, solved ? 0 : sweep.off_diagonal};
    matrix_.tridiagonal(range.last).off_diagonal = 0;
    return range;
  }

 private:
  GRADKERN_DEVICE bool splits_after(int row) const {
    return abs(matrix_.tridiagonal(row).off_diagonal) <= threshold_;
  }

  /// Moves `block_` to the first unreduced block. A sweep has already noted any split inside it.
  GRADKERN_DEVICE bool find_block() {
    if (block_.first < block_.last && splits_after(block_.first)) ++block_.first;
    while (block_.first == block_.last) {
      if (block_.last + 2 >= matrix_.n()) return false;
      block_.first = ++block_.last;
      while (block_.last + 1 < matrix_.n() && !splits_after(block_.last)) ++block_.last;
    }
    return true;
  }

  const Matrix& matrix_;
  SweepRange block_{-1, -1};
  R threshold_ = 0;
  int sweeps_left_ = 0;
};

/// Applies the sweep recorded on `side` to the rows of packet `own`.
template <class Matrix>
GRADKERN_DEVICE void apply_sweep(const Matrix& q, int side, int own) {
  using Column = Packet<typename Matrix::Value>;
  const SweepRange range = q.state().sweeps[side];
  if (range.first == range.last) return;
  Column right = q.packet(own, range.last);
  Column next = q.packet(own, range.last - 1);
  auto next_rotation = q.rotation(side, range.last - 1);
  GRADKERN_UNROLL_BY(2)
  for (int column = range.last - 1; column >= range.first; --column) {
    Column left = next;
    const auto rotation = next_rotation;
    next = q.packet(own, max(column - 1, 0));
    next_rotation = q.rotation(side, column - 1);
    GRADKERN_UNROLL
    for (int i = 0; i < Column::size; ++i) rotation.apply(left[i], right[i]);
    q.packet(own, column + 1) = right;
    right = left;
  }
  q.packet(own, range.first) = right;
}

/// `sweeps` says whether this thread computes its matrix's sweeps. All that do are in the first
/// sub-group.
template <class Thread, class Matrix>
GRADKERN_DEVICE void diagonalize_with_vectors(const Thread& thread, const Matrix& q,
                                              TeamMember member, bool sweeps) {
  QlIteration<Matrix> iteration(q);
  if (sweeps) {
    iteration.start();
    q.state().sweeps[1] = {0, 0};
  }
  thread.barrier();
  for (int side = 0;; side = 1 - side) {
    if (thread.index() < Thread::width) {
      SweepRange range{0, 0};
      if (sweeps) {
        range =
            iteration.sweep([&](int row, auto rotation) { q.rotation(side, row) = {rotation}; });
        q.state().sweeps[side] = range;
      }
      const bool swept = thread.any(range.first != range.last);
      if (thread.index() == 0) q.group_swept(side) = swept;
    }
    member.share(q.packets(), [&](int own) { apply_sweep(q, 1 - side, own); });
    thread.barrier();
    if (q.group_swept(side) == 0) return;
  }
}

template <class Thread, class Matrix>
GRADKERN_DEVICE void diagonalize(const Thread& thread, const Matrix& matrix, bool sweeps) {
  if (sweeps) {
    QlIteration<Matrix> iteration(matrix);
    iteration.start();
    for (SweepRange range{0, 1}; range.first != range.last;) {
      range = iteration.sweep([](int, auto) {});
    }
  }
  thread.barrier();
}

}  // namespace gradkern::detail::device
