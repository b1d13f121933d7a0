#pragma once

// The eigenpairs of large tridiagonal matrices, by Cuppen's divide and conquer. A matrix is torn
// into equal leaves, which the kernel for small matrices solves. Each level then joins the blocks
// in pairs. No launch depends on the numbers, so the host never waits.

#include <cstdint>
#include <utility>

#include "gradkern/backends/device/linalg/eigh/kernel.hpp"
#include "gradkern/backends/device/linalg/eigh/large/merge.hpp"
#include "gradkern/backends/device/linalg/matrix/product.hpp"
#include "gradkern/backends/device/linalg/tuning.hpp"
#include "gradkern/backends/device/runtime/workspace_plan.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

template <class R>
struct MeasureTridiagonal {
  PaddedTridiagonals<R> of;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t matrix) const {
    const R largest = team.maximum(of.n, [&](int i) {
      const TridiagonalRow<R> row = of.rows[matrix * of.n + i];
      return max(abs(row.diagonal), abs(row.off_diagonal));
    });
    if (team.leads) of.largest[matrix] = largest > 0 ? largest : 1;
  }
};

/// Writes one row of a leaf's lower triangle. Where a coupling is torn, its magnitude comes off the
/// diagonal on both sides, so that what was removed has rank one.
template <class R>
struct TearLeaves {
  PaddedTridiagonals<R> of;
  int size;
  R* leaves;

  GRADKERN_DEVICE void operator()(std::int64_t row) const {
    const int i = static_cast<int>(row % size);
    const TridiagonalRow<R> own = of[row];
    const R above = row % of.padded_n > 0 ? of[row - 1].off_diagonal : 0;
    R* entries = leaves + row * size;
    GRADKERN_UNROLL_BY(1)
    for (int j = 0; j < i; ++j) entries[j] = j + 1 == i ? above : 0;
    entries[i] =
        own.diagonal - (i == 0 ? abs(above) : 0) - (i == size - 1 ? abs(own.off_diagonal) : 0);
  }
};

template <class R>
class DivideAndConquer {
 public:
  /// For `count` matrices of order n, whose rows will be at `rows`.
  DivideAndConquer(int n, std::int64_t count, const TridiagonalRow<R>* rows, Carving& workspace)
      : count_(count), leaf_(n) {
    int leaves = 1;
    for (; leaf_ > tuning::largest_leaf; leaves *= 2) leaf_ = (leaf_ + 1) / 2;
    merges_.tridiagonal = {n, leaves * leaf_, rows, nullptr};
    const std::int64_t squares = entries() * padded_n();
    workspace.take(ScratchArray{merges_.tridiagonal.largest, count},
                   ScratchArray{merges_.values, entries()}, ScratchArray{merges_.vectors, squares},
                   ScratchArray{merges_.u, squares}, ScratchArray{spare_, squares},
                   ScratchArray{merges_.sorted, entries()}, ScratchArray{merges_.poles, entries()},
                   ScratchArray{merges_.kept, count * leaves},
                   ScratchArray{merges_.roots, entries()});
  }

  template <class Runtime>
  void solve(DeviceContext<Runtime>& context) {
    for_each_line(context, count_, MeasureTridiagonal<R>{merges_.tridiagonal});
    solve_leaves(context);
    for (merges_.size = 2 * leaf_; merges_.size <= padded_n(); merges_.size *= 2) {
      solve_merges(context, merges_, entries());
      multiply_vectors(context);
    }
  }

  // The results have this order. The first n values ascend, and the vectors are row-major. A leaf
  // that didn't converge leaves NaN among the values.
  int padded_n() const { return merges_.tridiagonal.padded_n; }
  const R* values() const { return merges_.values; }
  const R* vectors() const { return merges_.vectors; }

 private:
  std::int64_t entries() const { return count_ * padded_n(); }

  template <class Runtime>
  void solve_leaves(DeviceContext<Runtime>& context) {
    for_each_item(context, entries(), TearLeaves<R>{merges_.tridiagonal, leaf_, spare_}, leaf_);
    EighProblem<R, true> leaves;
    leaves.conjugate = false;
    bind_series(leaves, leaf_, entries() / leaf_,
                operand(leaves.a, packed_matrices<const R>(spare_, leaf_, true)),
                operand(leaves.w, {{merges_.values, 1}, leaf_}),
                operand(leaves.v, packed_matrices(merges_.vectors, leaf_, true)),
                operand(leaves.status, Series<StatusCode>{}));
    solve_in_local_memory(context, leaves);
  }

  /// Each block's eigenvectors times its rows of U, which are two squares side by side.
  template <class Runtime>
  void multiply_vectors(DeviceContext<Runtime>& context) {
    const std::int64_t size = merges_.size;
    const int half = merges_.size / 2;
    for (const int column : {0, half}) {
      multiply_in_blocks(
          context, MatrixProduct<R>{.n = half,
                                    .count = entries() / half,
                                    .out = {{spare_ + column, size, 1}, half * size},
                                    .left = packed_matrices<const R>(merges_.vectors, half, true),
                                    .right = {{merges_.u + column, size, 1}, half * size}});
    }
    std::swap(merges_.vectors, spare_);
  }

  std::int64_t count_;
  int leaf_;
  Merges<R> merges_;
  R* spare_ = nullptr;
};

}  // namespace gradkern::detail::device
