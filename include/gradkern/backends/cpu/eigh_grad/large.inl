// The gradients of one matrix at a time, as matrix products.

template <class T>
void differentiate_matrix(const EigvalshGradProblem<T>& problem, std::int64_t matrix,
                          const Team& team, const GradientArrays<Entry<T>>& arrays) {
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  const Offsets<3> at = problem.batch.offsets(matrix);
  const StridedMatrix<const E> v = as_entries(problem.v).at(at[problem.V]);
  Columns<const E> v_rows{v.data, v.row_stride};
  if (v.column_stride != 1) {
    copy_matrix(team, n, arrays.v, v.transposed());
    v_rows = arrays.v.as_const();
  }
  multiply_by_adjoint_v<E>(team, n, arrays.first, {v_rows.data, v_rows.stride, 1},
                           problem.dw.at(at[problem.DW]), v_rows);
  write_hermitian(team, n, as_entries(problem.da).at(at[problem.DA]), arrays.first);
}

/// Whether the loss uses an eigenvector of a repeated eigenvalue.
template <class R>
bool uses_repeated_eigenvalue(int n, const R* w, const R* dv_sizes) {
  constexpr int width = Pack<R>::width;
  for (int j = 0; j < n; ++j) {
    if (dv_sizes[j] == 0) continue;
    Pack<SignedBits<R>> equal(0);
    for (int i = 0; i < n; i += width) {
      const auto same = half_gap(load(w + i), Pack<R>(w[j])) == 0 && first_lanes<R>(n - i);
      equal -= Pack<SignedBits<R>>(same.raw);
    }
    if (reduce_add(equal) > 1) return true;
  }
  return false;
}

/// Given dv times `shrink` in `arrays.first`, leaves there the upper triangle of da times `shrink`.
template <class E>
void couple_matrix(const Team& team, int n, const GradientArrays<E>& arrays,
                   StridedVector<const LaneOf<E>> dw, LaneOf<E> half_broadening, LaneOf<E> shrink) {
  const Columns<E> v_rows = arrays.v;
  const Columns<E> g = arrays.first;
  const Columns<E> m = arrays.second;
  if constexpr (is_complex<E>) {
    team.for_each(n, 8 * std::int64_t{n}, [&](int j, const Team& /*alone*/) {
      correct_for_phase(n, v_rows[0] + j, v_rows.stride, g[j], 1);
    });
  }
  multiply<E>(team, {n, n, n, v_rows.view(), g.as_const(), m, Update::assign, true});

  const Columns<E> k = arrays.first;
  for_each_strip(team, n, [&](int first, int columns) {
    copy_block(n, columns, k.from(0, first).writable(), m.from(first, 0).view().transposed());
    for (int j = first; j < first + columns; ++j) {
      const Pack<LaneOf<E>> w_j(arrays.w[j]);
      E* const column = k[j];
      clear_entries(m[j] + n, round_up(n, width_of<E>) - n);
      for (int i = 0; i < n; i += width_of<E>) {
        store_entries(column + i,
                      eigenvector_coupling(load_entries(m[j] + i), load_entries(column + i),
                                           half_gap(load(arrays.w + i), w_j), half_broadening));
      }
      column[j] = make_entry<E>(dw[j] * shrink);
    }
  });
  from_eigenbasis(team, n, arrays);
}

template <class T>
void differentiate_matrix(const EighGradProblem<T>& problem, std::int64_t matrix, const Team& team,
                          const GradientArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  const auto n = static_cast<int>(problem.n);
  const Offsets<6> at = problem.batch.offsets(matrix);
  const auto dv = as_entries(problem.dv).at(at[problem.DV]);
  const auto da = as_entries(problem.da).at(at[problem.DA]);
  const StridedVector<const R> dw = problem.dw.at(at[problem.DW]);
  copy_matrix(team, n, arrays.v, as_entries(problem.v).at(at[problem.V]).transposed());
  copy_matrix(team, n, arrays.first, dv);
  team.for_each(n, n / 4, [&](int j, const Team& /*alone*/) {
    arrays.per_column[j] = largest_in(arrays.first[j], n);
  });
  bool finite = read_eigenvalues(n, arrays.w, problem.w.at(at[problem.W])) &&
                is_finite_matrix(team, n, arrays.v, false);
  for (int j = 0; j < n; ++j)
    finite = finite && is_finite(dw[j]) && is_finite(arrays.per_column[j]);

  const bool repeated = finite && problem.half_broadening == 0 &&
                        uses_repeated_eigenvalue(n, arrays.w, arrays.per_column);
  const std::int32_t code = status_of(finite, repeated, status::repeated_eigenvalue);
  if (problem.status != nullptr) problem.status[at[problem.Status]] = code;
  if (code != status::ok) return fill_with_nan(n, n, da);

  couple_matrix(team, n, arrays, dw, problem.half_broadening, 1);
  R headroom = 1;
  if (!is_finite_matrix(team, n, arrays.first, true)) {
    headroom = product_headroom<R>(n);
    copy_matrix(team, n, arrays.first, dv, 1 / headroom);
    couple_matrix(team, n, arrays, dw, problem.half_broadening, 1 / headroom);
  }
  write_hermitian(team, n, da, arrays.first, headroom);
}
