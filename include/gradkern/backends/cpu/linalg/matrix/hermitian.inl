// Making a large matrix Hermitian: from its upper triangle, or from itself and its transpose.

/// Mirrors the columns [begin, end) of the upper triangle, which are at least a square wide.
template <class E>
[[gnu::noinline]] void mirror_columns(Columns<E> matrix, int begin, int end, bool skew) {
  using R = LaneOf<E>;
  using Int = SignedBits<R>;
  constexpr int side = entries_per_pack<E>;
  const R sign = skew ? -1 : 1;
  const Pack<R> signs = interleave<0, 2>(Pack<R>(sign), Pack<R>(is_complex<E> ? -sign : sign));
  for (int next_row = 0; next_row < end; next_row += side) {
    for (int next = max(begin, next_row); next < end; next += side) {
      const int column = min(next, end - side);  // the last square overlaps the one before
      const int row = min(next_row, column);
      Pack<R> square[side];
      load_square_transposed(square, matrix[column] + row, matrix.stride, signs);
      R* to = as_parts(matrix[row] + column);
      const std::int64_t step = matrix.stride * parts_of<E>;
      if (row + side > column) {
#pragma GCC unroll 16
        for (int i = 0; i < side; ++i) {
          const Pack<Int> diagonal((row + i - column) * parts_of<E>);
          square[i] = select(lane_indices<Int>() > diagonal, square[i], load(to + i * step));
          if constexpr (is_complex<E>) {
            square[i] = select(lane_indices<Int>() == diagonal + 1,
                               imag_on_diagonal(swap_lanes<1>(square[i])), square[i]);
          }
        }
      }
#pragma GCC unroll 16
      for (int i = 0; i < side; ++i, to += step) store(to, square[i]);
    }
  }
}

/// Makes the diagonal real, and the lower triangle the conjugate of the upper, or if `skew` its
/// negative.
template <class E>
[[gnu::noinline]] void mirror_upper(const Team& team, int n, Columns<E> matrix, bool skew = false) {
  if (n < entries_per_pack<E>) {
    for (int column = 0; column < n; ++column) {
      const LaneOf<E> diagonal = *as_parts(matrix[column] + column);
      write_entry(matrix[column] + column, make_entry<E>(diagonal, imag_on_diagonal(diagonal)));
      for (int row = 0; row < column; ++row) {
        const E entry = conj(read_entry(matrix[column] + row));
        write_entry(matrix[row] + column, skew ? -entry : entry);
      }
    }
    return;
  }
  const int strips = max(n / strip_columns, 1);  // the last takes the rest
  if (team.size() == 1 && strips <= 4) return mirror_columns(matrix, 0, n, skew);
  team.for_each(strips, n * strip_columns / 4, [&](int strip, const Team& /*alone*/) {
    const int begin = strip * strip_columns;
    mirror_columns(matrix, begin, strip + 1 == strips ? n : begin + strip_columns, skew);
  });
}

/// Makes the Hermitian matrix whose entries from row i of column j are `combine(i, j, those of
/// from, those of its transpose)`. The padding of its columns is made from zeros.
template <class E, class Combine>
GRADKERN_LANE void combine_with_transpose(const Team& team, int n, Columns<E> to, Columns<E> from,
                                          const Combine& combine) {
  const std::int64_t padding = round_up(n, width_of<E>) - n;
  for_each_strip(team, n, [&](int first, int columns) {
    const int rows = first + columns;
    const Columns<E> strip = to.from(0, first);
    for (int j = first; padding > 0 && j < rows; ++j) {
      clear_entries(to[j] + n, padding);
      if (rows == n) clear_entries(from[j] + n, padding);
    }
    copy_block(rows, columns, strip.writable(), from.from(first, 0).view().transposed());
    const Combine own = combine;  // which the stores can't change
    for (int j = first; j < rows; ++j) {
      E* const column = to[j];
      const E* const original = from[j];
      for (int i = 0; i < rows; i += width_of<E>) {
        store_entries(column + i, own(i, j, load_entries(original + i), load_entries(column + i)));
      }
    }
    if (first > 0)
      copy_block(columns, first, to.from(first, 0).writable(), strip.view().transposed(), true);
  });
}

/// to = factor (from + from^H) / 2
template <class E>
void take_hermitian_part(const Team& team, int n, Columns<E> to, Columns<E> from,
                         LaneOf<E> factor) {
  combine_with_transpose(team, n, to, from,
                         [factor](int /*i*/, int /*j*/, Packed<E> x_ij, Packed<E> x_ji) {
                           return hermitian_part(x_ij, x_ji, factor);
                         });
}
