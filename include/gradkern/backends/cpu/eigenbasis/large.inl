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
  /// A number for each eigenvalue: f(w), or the largest part in its column of dv.
  LaneOf<E>* per_column;
};

/// The upper triangle of x diag(weights) V^H, where `v_rows` is V transposed.
template <class E>
void multiply_by_adjoint_v(const Team& team, int n, Columns<E> result, StridedMatrix<const E> x,
                           StridedVector<const LaneOf<E>> weights, Columns<const E> v_rows) {
  multiply<E>(team, {.rows = n,
                     .columns = n,
                     .depth = n,
                     .a = x,
                     .b = v_rows,
                     .c = result,
                     .conjugate_b = true,
                     .upper = true,
                     .weights = weights});
}

/// Writes `factor` times the Hermitian matrix that has the upper triangle of `upper`, which may be
/// `to` if the factor is 1.
template <class E>
void write_hermitian(const Team& team, int n, StridedMatrix<E> to, Columns<E> upper,
                     LaneOf<E> factor = 1) {
  for_each_strip(team, n, [&](int first, int columns) {
    for (int column = first; column < first + columns; ++column) {
      for (int row = first; row < column; ++row) upper[row][column] = conj(upper[column][row]);
      upper[column][column] = make_entry<E>(real(upper[column][column]));
    }
    const StridedMatrix<const E> strip = upper.from(0, first).view();
    copy_block(first + columns, columns, block_at(to.transposed(), 0, first), strip, true, factor);
    copy_block(first, columns, block_at(to, 0, first), strip, false, factor);
  });
}

/// Of the whole matrix, or of its upper triangle.
template <class E>
bool is_finite_matrix(const Team& team, int n, Columns<E> matrix, bool upper) {
  std::atomic<bool> finite = true;
  for_each_strip(team, n, [&](int first, int columns) {
    for (int j = first; j < first + columns; ++j) {
      if (is_nan(largest_in(matrix[j], upper ? j + 1 : n))) finite = false;
    }
  });
  return finite;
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
  copy_matrix(team, n, arrays.first, x);
  copy_matrix(team, n, arrays.second, x.transposed());
  for_each_strip(team, n, [&](int first, int columns) {
    for (int j = first; j < first + columns; ++j) {
      E* const column = arrays.first[j];
      const E* const row = arrays.second[j];
      for (int i = 0; i < n; i += width_of<E>) {
        store_entries(column + i,
                      hermitian_part(load_entries(column + i), load_entries(row + i), headroom));
      }
    }
  });
}

/// Replaces the Hermitian H in `arrays.first` with the upper triangle of V^H H V. Returns whether
/// both were finite, which the diagonal tells.
template <class E>
bool to_eigenbasis(const Team& team, int n, const GradientArrays<E>& arrays) {
  const Columns<E> m = arrays.first;
  multiply<E>(team, {n, n, n, m.view(), arrays.v.as_const(), arrays.second});
  multiply<E>(team, {.rows = n,
                     .columns = n,
                     .depth = n,
                     .a = arrays.v.view().transposed(),
                     .b = arrays.second.as_const(),
                     .c = m,
                     .conjugate_a = true,
                     .upper = true});
  bool finite = true;
  for (int j = 0; j < n; ++j) finite = finite && is_finite(m[j][j]);
  return finite;
}

/// Replaces the Hermitian K in `arrays.first` with the upper triangle of V K V^H, given V
/// transposed.
template <class E>
void from_eigenbasis(const Team& team, int n, const GradientArrays<E>& arrays) {
  multiply<E>(team,
              {n, n, n, arrays.v.view().transposed(), arrays.first.as_const(), arrays.second});
  multiply_by_adjoint_v<E>(team, n, arrays.first, arrays.second.view(), {}, arrays.v.as_const());
}
