// Matrices in the workspace, and copies to and from the caller's.

/// A column-major matrix. One from `take` has columns that are aligned and padded to whole packs.
template <class E>
struct Columns {
  E* data;
  std::int64_t stride;

  [[gnu::noinline]] static Columns take(Arena& arena, std::int64_t rows, std::int64_t columns) {
    // An odd number of cache lines spreads a row over all of the cache's sets.
    constexpr auto line = Arena::cache_line / static_cast<std::int64_t>(sizeof(E));
    const std::int64_t padded = (ceil_div(round_up(rows, width_of<E>), line) | 1) * line;
    return {arena.take<E>(padded * columns), padded};
  }

  GRADKERN_LANE E* operator[](std::int64_t column) const { return data + column * stride; }
  GRADKERN_LANE Columns from(std::int64_t row, std::int64_t column) const {
    return {data + column * stride + row, stride};
  }
  GRADKERN_LANE operator StridedMatrix<const E>() const { return {data, 1, stride}; }
  GRADKERN_LANE StridedMatrix<E> writable() const { return {data, 1, stride}; }
  GRADKERN_LANE StridedMatrix<const E> view() const { return {data, 1, stride}; }
};

template <class E>
GRADKERN_LANE StridedMatrix<E> block_at(StridedMatrix<E> matrix, int row, int column) {
  return matrix.at(row * matrix.row_stride + column * matrix.column_stride);
}

template <class E>
GRADKERN_LANE void clear_entries(E* entries, std::int64_t count) {
  std::memset(static_cast<void*>(entries), 0, static_cast<std::size_t>(count) * sizeof(E));
}

template <class E>
GRADKERN_LANE void copy_entries(E* to, const E* from, std::int64_t count) {
  std::memcpy(static_cast<void*>(to), from, static_cast<std::size_t>(count) * sizeof(E));
}

/// Reads a square of `entries_per_pack<E>` entries a side, times `factors`, and transposes it.
template <class E, class R>
GRADKERN_LANE void load_square_transposed(Pack<R>* square, const E* from, std::int64_t stride,
                                          Pack<R> factors) {
  constexpr int side = entries_per_pack<E>;
  // A complex float moves as one double. A complex double moves as 128 bits.
  using Word = std::conditional_t<sizeof(E) == 4, float, double>;
  Pack<Word> words[side];
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i, from += stride) {
    words[i] = reinterpret<Word>(load(as_parts(from)) * factors);
  }
  if constexpr (sizeof(E) == 16) {
    transpose_blocks<2, 2>(words);
  } else {
    transpose(words);
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) square[i] = reinterpret<R>(words[i]);
}

/// to = factor * from, conjugated if asked.
template <class E>
[[gnu::noinline]] void copy_block(int rows, int columns, StridedMatrix<E> to,
                                  StridedMatrix<const E> from, bool conjugate = false,
                                  LaneOf<E> factor = 1) {
  using R = LaneOf<E>;
  constexpr int side = entries_per_pack<E>;
  if (to.row_stride != 1) {
    std::swap(rows, columns);
    to = to.transposed();
    from = from.transposed();
  }
  const R imaginary_factor = factor * imaginary_sign<R>(conjugate && is_complex<E>);
  const Pack<R> factors = interleave<0, 2>(Pack<R>(factor), Pack<R>(imaginary_factor));
  // In both fast loops, the last step along an axis overlaps the one before.
  if (to.row_stride == 1 && from.row_stride == 1 && rows >= side) {
    for (int column = 0; column < columns; ++column) {
      for (int next = 0; next < rows; next += side) {
        const int row = min(next, rows - side);
        store(as_parts(to.data + column * to.column_stride + row),
              load(as_parts(from.data + column * from.column_stride + row)) * factors);
      }
    }
  } else if (to.row_stride == 1 && from.column_stride == 1 && min(rows, columns) >= side) {
    for (int next_column = 0; next_column < columns; next_column += side) {
      const int column = min(next_column, columns - side);
      for (int next = 0; next < rows; next += side) {
        const int row = min(next, rows - side);
        Pack<R> square[side];
        load_square_transposed(square, &from(row, column), from.row_stride, factors);
        E* place = to.data + column * to.column_stride + row;
#pragma GCC unroll 16
        for (int i = 0; i < side; ++i, place += to.column_stride) store(as_parts(place), square[i]);
      }
    }
  } else {
    for (int column = 0; column < columns; ++column) {
      for (int row = 0; row < rows; ++row) {
        write_entry(&to(row, column),
                    scale_parts(read_entry(&from(row, column)), factor, imaginary_factor));
      }
    }
  }
}

/// Copies an n x n matrix, and clears the padding of its columns.
template <class E>
void copy_matrix(const Team& team, int n, Columns<E> to, StridedMatrix<const E> from,
                 bool conjugate = false, LaneOf<E> factor = 1) {
  for_each_strip(team, n, [&](int first, int columns) {
    for (int column = first; n % width_of<E> != 0 && column < first + columns; ++column) {
      store_entries(to[column] + n / width_of<E> * width_of<E>, zero_entry<Packed<E>>());
    }
    copy_block(n, columns, to.from(0, first).writable(), block_at(from, 0, first), conjugate,
               factor);
  });
}

/// to = factor * from, for n x n matrices.
template <class E>
void write_matrix(const Team& team, int n, StridedMatrix<E> to, Columns<E> from, LaneOf<E> factor) {
  for_each_strip(team, n, [&](int first, int columns) {
    copy_block(n, columns, block_at(to, 0, first), from.from(0, first).view(), false, factor);
  });
}

/// The largest real or imaginary part in the first `count` entries, or NaN if one is not finite.
template <class E>
[[gnu::noinline]] LaneOf<E> largest_in(const E* entries, int count) {
  using R = LaneOf<E>;
  constexpr int width = Pack<R>::width;
  const R* parts = as_parts(entries);
  const int whole = count * parts_of<E> / width * width;
  Pack<R> largest = abs(load_first(parts + whole, count * parts_of<E> - whole));
  Mask<Pack<R>> finite = is_finite(largest);
  for (int i = 0; i < whole; i += width) {
    largest = max(largest, abs(load(parts + i)));
    finite = finite && is_finite(load(parts + i));
  }
  return select(all(finite), reduce_max(largest), Limits<R>::nan);
}

/// The row of the pivot of an eigenvector, which is padded with zeros to whole packs.
template <class E>
GRADKERN_LANE int find_pivot(int n, const E* vector) {
  using R = LaneOf<E>;
  Pack<R> largest(0);
  for (int row = 0; row < n; row += width_of<E>) {
    largest = max(largest, squared_magnitude(load_entries(vector + row)));
  }
  const R threshold = reduce_max(largest) * pivot_share<R>;
  for (int row = 0; row < n; row += width_of<E>) {
    const unsigned candidates =
        lane_bits(squared_magnitude(load_entries(vector + row)) >= threshold);
    if (candidates != 0) return row + std::countr_zero(candidates);
  }
  return 0;
}

template <class E>
void fill_with_nan(int rows, int columns, StridedMatrix<E> to) {
  const E nan = not_a_number<E>();
  copy_block<E>(rows, columns, to, {&nan, 0, 0});
}
