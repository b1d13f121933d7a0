#pragma once

// Copies of large matrices, as actions for `for_each_entry`.

#include <cstdint>

#include "gradkern/algorithms/slices.hpp"
#include "gradkern/backends/device/linalg/matrix/for_each_entry.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

template <class T>
using Matrices = Series<StridedMatrix<T>>;

/// to = from * diag(weights), or without weights from * factor.
template <class T>
struct ScaledCopy {
  Matrices<T> to;
  Matrices<const T> from;
  Series<StridedVector<const Real<T>>> weights = {};
  Real<T> factor = 1;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    return entry_pass(
        to[matrix], is_row_major(from.first),
        [from = from[matrix]](int i, int j) { return load_entry(from(i, j)); },
        [weights = weights[matrix], factor = factor](int /*i*/, int j, E own, E /*across*/) {
          return own * (weights.data == nullptr ? factor : weights[j]);
        });
  }
};

/// to = factor times the Hermitian matrix whose lower triangle is given.
template <class T>
struct MirroredCopy {
  Matrices<T> to;
  Matrices<T> lower;
  Real<T> factor;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    return entry_pass(
        to[matrix], is_row_major(lower.first),
        [lower = lower[matrix]](int i, int j) {
          return i >= j ? load_entry(lower(i, j)) : zero_entry<E>();
        },
        [this](int i, int j, E own, E across) {
          return mirror(i, j, (i >= j ? own : across) * factor);
        });
  }
};

/// to = factor (X + X^H) / 2. If `folded`, its upper triangle is moved onto the lower, which
/// leaves Re v^H X v as it is.
template <class T>
struct HermitianCopy {
  Matrices<T> to;
  Matrices<const T> x;
  Real<T> factor;
  bool folded;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    return entry_pass(
        to[matrix], is_row_major(x.first),
        [from = x[matrix]](int i, int j) { return load_entry(from(i, j)); },
        [this](int i, int j, E own, E across) {
          const E entry = hermitian_part(own, across, factor);
          if (!folded || i == j) return entry;
          return i > j ? entry + entry : zero_entry<E>();
        });
  }
};

}  // namespace gradkern::detail::device
