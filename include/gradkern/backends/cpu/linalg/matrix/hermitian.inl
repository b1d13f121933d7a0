// Completing a Hermitian matrix from its upper triangle, in place.

/// Mirrors the columns [begin, end) of the upper triangle, which are at least a square wide.
/// Returns whether they are finite.
template <class E>
[[gnu::noinline]] bool mirror_columns(Columns<E> matrix, int begin, int end) {
  using R = LaneOf<E>;
  using Int = SignedBits<R>;
  constexpr int side = entries_per_pack<E>;
  const Pack<R> signs = interleave<0, 2>(Pack<R>(1), Pack<R>(imaginary_sign<R>(is_complex<E>)));
  Pack<R> zeros(0);  // NaN once it has met an entry that is not finite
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
            square[i] = select(lane_indices<Int>() == diagonal + 1, Pack<R>(0), square[i]);
          }
        }
      }
      Pack<R> check(0);
#pragma GCC unroll 16
      for (int i = 0; i < side; ++i, to += step) {
        store(to, square[i]);
        check = mul_add(square[i], Pack<R>(0), check);
      }
      zeros += check;
    }
  }
  return all(is_finite(zeros));
}

/// Makes the lower triangle the mirror image of the upper, and the diagonal real. Returns whether
/// the matrix is finite.
template <class E>
[[gnu::noinline]] bool mirror_upper(const Team& team, int n, Columns<E> matrix) {
  if (n < entries_per_pack<E>) {
    bool finite = true;
    for (int column = 0; column < n; ++column) {
      write_entry(matrix[column] + column, make_entry<E>(*as_parts(matrix[column] + column)));
      for (int row = 0; row <= column; ++row) {
        const E entry = read_entry(matrix[column] + row);
        finite = finite && is_finite(entry);
        if (row < column) write_entry(matrix[row] + column, conj(entry));
      }
    }
    return finite;
  }
  const int strips = max(n / strip_columns, 1);  // the last takes the rest
  if (team.size() == 1 && strips <= 4) return mirror_columns(matrix, 0, n);
  std::atomic<bool> finite = true;
  team.for_each(strips, n * strip_columns / 4, [&](int strip, const Team& /*alone*/) {
    const int begin = strip * strip_columns;
    if (!mirror_columns(matrix, begin, strip + 1 == strips ? n : begin + strip_columns)) {
      finite = false;
    }
  });
  return finite;
}
