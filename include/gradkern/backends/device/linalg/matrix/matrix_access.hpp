#pragma once

// Reading and writing the matrices of the eigenvalue kernels.

#include <cstdint>

#include "gradkern/algorithms/slices.hpp"
#include "gradkern/backends/device/linalg/matrix/math.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/matrix_batch.hpp"

namespace gradkern::detail::device {

template <class T>
GRADKERN_DEVICE Entry<T> load_entry(const T& element) {
  if constexpr (ComplexFormat<T>) {
    const auto* parts = reinterpret_cast<const Real<T>*>(&element);
    return {parts[0], parts[1]};
  } else {
    return element;
  }
}

template <class T>
GRADKERN_DEVICE void store_entry(T& element, Entry<T> value) {
  auto* parts = reinterpret_cast<Real<T>*>(&element);
  parts[0] = real(value);
  if constexpr (ComplexFormat<T>) parts[1] = value.im;
}

/// Whether neighbours in a row are closer in memory than neighbours in a column.
template <class T>
GRADKERN_HOST_DEVICE bool is_row_major(const StridedMatrix<T>& matrix) {
  const auto distance = [](std::int64_t stride) { return stride < 0 ? -stride : stride; };
  return distance(matrix.column_stride) <= distance(matrix.row_stride);
}

/// A tensor of matrices, turned so that its rows run along memory.
template <class T>
struct MatrixStream {
  StridedMatrix<T> stored;
  bool transposed;
  /// Whether every row is whole, aligned 16-byte vectors.
  bool vectors;

  GRADKERN_HOST_DEVICE static MatrixStream of(const StridedMatrix<T>& matrix, std::int64_t n,
                                              std::int64_t batch_stride) {
    const bool turn = !is_row_major(matrix);
    const StridedMatrix<T> stored = turn ? matrix.transposed() : matrix;
    const std::int64_t steps = n | stored.row_stride | batch_stride;
    return {stored, turn,
            stored.column_stride == 1 && steps % vector_size<T> == 0 && is_aligned(stored.data)};
  }
};

/// Writes `Count` entries that lie side by side: one, or an aligned vector.
template <class T, int Count>
GRADKERN_DEVICE void store_entries(T& first, const Vector<Entry<T>, Count>& entries) {
  if constexpr (Count == 1) {
    store_entry(first, entries[0]);
  } else {
    store_vector(reinterpret_cast<Entry<T>*>(&first), entries);
  }
}

template <int Count, class T>
GRADKERN_DEVICE Vector<Entry<T>, Count> load_entries(const T& first) {
  if constexpr (Count == 1) {
    return {{load_entry(first)}};
  } else {
    return load_vector<Entry<T>, Count>(reinterpret_cast<const Entry<T>*>(&first));
  }
}

/// The stored triangle of a Hermitian matrix, turned so that its rows run along memory.
template <class T>
struct Triangle {
  StridedMatrix<const T> stored;
  bool lower;
  bool conjugate;

  /// From a lower triangle in either order.
  static Triangle of(const StridedMatrix<const T>& matrix, bool conjugate) {
    if (is_row_major(matrix)) return {matrix, true, conjugate};
    return {matrix.transposed(), false, !conjugate};
  }

  GRADKERN_DEVICE Triangle at(std::int64_t offset) const {
    return {stored.at(offset), lower, conjugate};
  }
  GRADKERN_DEVICE bool contains(int row, int column) const {
    return lower ? row >= column : row <= column;
  }
  GRADKERN_DEVICE Entry<T> interpret(int row, int column, Entry<T> loaded) const {
    return make_entry<Entry<T>>(real(loaded),
                                row == column ? 0 : imag(conjugate ? -loaded : loaded));
  }
  GRADKERN_DEVICE Entry<T> operator()(int row, int column) const {
    return interpret(row, column, load_entry(stored(row, column)));
  }
};

/// Entry (row, column) of a Hermitian matrix, from the one of that pair in the lower triangle.
///
/// It has no branch, with which Intel's OpenCL compiler for CPUs (2025.3) vectorises the loop of
/// Tile::mirrored wrongly.
template <class E>
GRADKERN_DEVICE E mirror(int row, int column, E lower) {
  const LaneOf<E> on_diagonal = imag_on_diagonal(real(lower));
  const LaneOf<E> off_diagonal = select(row > column, imag(lower), -imag(lower));
  return make_entry<E>(real(lower), select(row == column, on_diagonal, off_diagonal));
}

/// `largest_part`, with NaN counted as infinity so that a maximum keeps it.
template <class E>
GRADKERN_DEVICE LaneOf<E> size_or_infinity(E value) {
  return is_finite(value) ? largest_part(value) : infinity<LaneOf<E>>();
}

/// The row of an eigenvector's pivot. `read(index)` returns `Size` consecutive entries of it.
template <int Size, class Team, class Read>
GRADKERN_DEVICE int find_pivot(const Team& team, int reads, Read read) {
  const auto best_of = [&](auto score) {
    return team.maximum(reads, [&](int index) {
      const auto entries = read(index);
      auto best = score(index * Size, squared_magnitude(entries[0]));
      GRADKERN_UNROLL
      for (int i = 1; i < Size; ++i) {
        best = max(best, score(index * Size + i, squared_magnitude(entries[i])));
      }
      return best;
    });
  };
  auto enough = best_of([](int /*row*/, auto size) { return size; });
  enough *= pivot_share<decltype(enough)>;
  // Scored by the rows that follow, so that a vector of NaN still gets a row inside it.
  const int last = reads * Size - 1;
  return last - best_of([&](int row, auto size) { return size >= enough ? last - row : 0; });
}

/// The same for `entry(row)`.
template <class Team, class Read>
GRADKERN_DEVICE int find_pivot(const Team& team, int n, Read entry) {
  return find_pivot<1>(team, n,
                       [&](int row) { return Vector<decltype(entry(0)), 1>{{entry(row)}}; });
}

}  // namespace gradkern::detail::device
