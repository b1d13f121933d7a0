// Products with the eigenvectors, for one matrix at a time.

template <class E>
struct GradientArrays {
  GradientArrays(Arena& arena, int n, int matrices)
      : v(Columns<E>::take(arena, n, n)),
        first(Columns<E>::take(arena, n, n)),
        second(Columns<E>::take(arena, n, matrices > 2 ? n : 0)),
        w(arena.take<LaneOf<E>>(n)),
        per_column(arena.take<LaneOf<E>>(n)) {}

  /// V or its transpose.
  Columns<E> v;
  Columns<E> first;
  Columns<E> second;
  LaneOf<E>* w;
  /// A number for each eigenvalue: f(w) or dw.
  LaneOf<E>* per_column;
};

/// `matrix`, or a copy in `spare` if a product would be slow to read that as its B.
template <class E>
GRADKERN_LANE StridedMatrix<const E> as_right_factor(const Team& team, int n,
                                                     StridedMatrix<const E> matrix,
                                                     Columns<E> spare) {
  const std::int64_t reach = matrix.row_stride * n * static_cast<int>(sizeof(E));
  // A small matrix stays in the level-1 cache, and is read as fast along its rows.
  if (matrix.row_stride == 1 || max(reach, -reach) <= 32 << 10) return matrix;
  copy_matrix(team, n, spare, matrix);
  return spare;
}

/// to = factor X diag(weights) V^H, which is known to be Hermitian. Overwrites `arrays.v` and
/// `arrays.first`. Returns whether the result was finite before the factor.
template <class E>
bool multiply_by_adjoint_v(const Team& team, int n, StridedMatrix<E> to, StridedMatrix<const E> x,
                           StridedVector<const LaneOf<E>> weights, StridedMatrix<const E> v,
                           const GradientArrays<E>& arrays, LaneOf<E> factor = 1) {
  // The transpose is the conjugate, so either order of the result is written down its columns.
  const bool transposed = to.row_stride != 1;
  if (transposed) to = to.transposed();
  const bool in_place = to.row_stride == 1 && factor == 1;
  const Columns<E> result = in_place ? Columns<E>{to.data, to.column_stride} : arrays.first;
  multiply<E>(team, {.rows = n,
                     .columns = n,
                     .depth = n,
                     .a = x,
                     .b = as_right_factor(team, n, v.transposed(), arrays.v),
                     .c = result,
                     .conjugate_a = transposed,
                     .conjugate_b = !transposed,
                     .upper = true,
                     .weights = weights});
  const bool finite = mirror_upper(team, n, result);
  if (!in_place) write_matrix(team, n, to, result, factor);
  return finite;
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

/// Copies the eigenvalues, padded to whole packs with the first. Returns whether they are finite.
template <class R>
bool read_eigenvalues(int n, R* to, StridedVector<const R> w) {
  for (int j = 0; j < round_up(n, Pack<R>::width); ++j) to[j] = w[j < n ? j : 0];
  return !is_nan(largest_in(to, n));
}

/// Leaves V in `arrays.v`, and the Hermitian part of X, over the headroom, in `arrays.first`.
template <class E>
void read_direction(const Team& team, int n, const GradientArrays<E>& arrays,
                    StridedMatrix<const E> v, StridedMatrix<const E> x) {
  const auto headroom = product_headroom<LaneOf<E>>(n);
  copy_matrix(team, n, arrays.v, v);
  // X^H has the same Hermitian part, and may be quicker to read.
  const bool adjoint = x.row_stride != 1;
  copy_matrix(team, n, arrays.second, adjoint ? x.transposed() : x, adjoint);
  combine_with_transpose(team, n, arrays.first, arrays.second,
                         [headroom](int /*i*/, int /*j*/, Packed<E> x_ij, Packed<E> x_ji) {
                           return hermitian_part(x_ij, x_ji, headroom);
                         });
}

/// Replaces the Hermitian H in `arrays.first` with the upper triangle of V^H H V. Returns whether
/// both were finite, which the diagonal tells.
template <class E>
bool to_eigenbasis(const Team& team, int n, const GradientArrays<E>& arrays) {
  const Columns<E> m = arrays.first;
  multiply<E>(team, {n, n, n, m, arrays.v, arrays.second});
  multiply<E>(team, {.rows = n,
                     .columns = n,
                     .depth = n,
                     .a = arrays.v.view().transposed(),
                     .b = arrays.second,
                     .c = m,
                     .conjugate_a = true,
                     .upper = true});
  bool finite = true;
  for (int j = 0; j < n; ++j) finite = finite && is_finite(m[j][j]);
  return finite;
}

/// to = factor V K V^H for the Hermitian K in `arrays.first`. Overwrites the three matrices, and
/// returns whether the result was finite before the factor.
template <class E>
bool from_eigenbasis(const Team& team, int n, StridedMatrix<E> to, StridedMatrix<const E> v,
                     const GradientArrays<E>& arrays, LaneOf<E> factor) {
  multiply<E>(team, {n, n, n, v, arrays.first, arrays.second});
  return multiply_by_adjoint_v<E>(team, n, to, arrays.second, {}, v, arrays, factor);
}
