#pragma once

// Eigenvalues alone, by bisection. It is more arithmetic than QL, but no eigenvalue waits for
// another, so it wins once a multiprocessor holds too few matrices to overlap their sweeps.

#include "gradkern/backends/device/linalg/eigh/ql.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// They end at a quarter of an ulp of the largest entry.
template <class R>
inline constexpr int bisection_halvings = Limits<R>::mantissa_width + 4;

/// Finds a packet's worth of eigenvalues together, from the one of rank `first` on.
template <class Matrix>
GRADKERN_DEVICE void bisect(const Matrix& matrix, int first) {
  using R = decltype(matrix.tridiagonal(0).diagonal);
  constexpr int size = Matrix::packet_size;
  Vector<R, size> middles{};
  // Every eigenvalue is within three entries of zero (Gershgorin).
  R radius = 4 * largest_in_tridiagonal(matrix);
  GRADKERN_UNROLL_BY(1)
  for (int halving = 0; halving < bisection_halvings<R>; ++halving) {
    // The negative pivots of T - x I count the eigenvalues below x (Sylvester).
    Vector<int, size> below{};
    Vector<R, size> eliminated{};
    GRADKERN_UNROLL_BY(4)
    for (int i = 0; i < matrix.n(); ++i) {
      const TridiagonalRow<R> row = matrix.tridiagonal(i);
      GRADKERN_UNROLL
      for (int j = 0; j < size; ++j) {
        const R exact = (row.diagonal - middles[j]) - eliminated[j];
        const R pivot = abs(exact) < negligible<R> ? negligible<R> : exact;
        below[j] += pivot < 0 ? 1 : 0;
        eliminated[j] = row.off_diagonal * row.off_diagonal * inverse(pivot);
      }
    }
    radius /= 2;
    GRADKERN_UNROLL
    for (int j = 0; j < size; ++j) middles[j] += below[j] > first + j ? -radius : radius;
  }
  GRADKERN_UNROLL
  for (int j = 0; j < size; ++j) {
    if (first + j < matrix.n()) matrix.bisected(first + j) = middles[j];
  }
}

template <class Thread, class Matrix>
GRADKERN_DEVICE void diagonalize_by_bisection(const Thread& thread, const Matrix& matrix,
                                              TeamMember member) {
  member.share(matrix.packets(), [&](int own) { bisect(matrix, own * Matrix::packet_size); });
  thread.barrier();
  member.share(matrix.n(), [&](int i) { matrix.tridiagonal(i).diagonal = matrix.bisected(i); });
  thread.barrier();
}

}  // namespace gradkern::detail::device
