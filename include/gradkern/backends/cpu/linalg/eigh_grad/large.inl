// The gradients of one matrix at a time, as matrix products.

template <class T>
void differentiate_matrix(const EigvalshGradProblem<T>& problem, std::int64_t matrix,
                          const Team& team, const GradientArrays<Entry<T>>& arrays) {
  const Offsets<3> at = problem.batch.offsets(matrix);
  const auto v = as_entries(problem.v).at(at[problem.V]);
  multiply_by_adjoint_v(team, static_cast<int>(problem.n),
                        as_entries(problem.da).at(at[problem.DA]), v, problem.dw.at(at[problem.DW]),
                        v, arrays);
}

/// Whether the loss uses an eigenvector of a repeated eigenvalue.
template <class E, class R>
bool uses_repeated_eigenvalue(int n, const R* w, StridedMatrix<const E> dv) {
  bool ascending = true;
  for (int j = 1; j < n; ++j) ascending = ascending && half_gap(w[j - 1], w[j]) > 0;
  for (int j = 0; !ascending && j < n; ++j) {
    Pack<SignedBits<R>> equal(0);
    for (int i = 0; i < n; i += Pack<R>::width) {
      const auto same = half_gap(load(w + i), Pack<R>(w[j])) == 0 && first_lanes<R>(n - i);
      equal -= Pack<SignedBits<R>>(same.raw);
    }
    for (int i = 0; reduce_add(equal) > 1 && i < n; ++i) {
      if (largest_part(read_entry(&dv(i, j))) != 0) return true;
    }
  }
  return false;
}

/// Turns the columns of dv into those of G.
template <class E>
void correct_for_phases(const Team& team, int n, Columns<E> v, Columns<E> dv) {
  for_each_strip(team, n, [&](int first, int columns) {
    for (int j = first; j < first + columns; ++j) {
      Pack<LaneOf<E>> terms(0);
      for (int i = 0; i < n; i += width_of<E>) {
        terms += imag(conj(load_entries(v[j] + i)) * load_entries(dv[j] + i));
      }
      const LaneOf<E> turn = reduce_add(terms);
      if (turn == 0) continue;
      const int pivot = find_pivot(n, v[j]);
      dv[j][pivot] = phase_corrected(dv[j][pivot], v[j][pivot], turn);
    }
  });
}

/// Writes da, computed from dw and dv over `headroom`. Returns whether that was finite.
template <class T, class E, class R>
bool couple_matrix(const EighGradProblem<T>& problem, const Offsets<6>& at, const Team& team,
                   const GradientArrays<E>& arrays, R headroom) {
  const auto n = static_cast<int>(problem.n);
  const auto v = as_entries(problem.v).at(at[problem.V]);
  StridedMatrix<const E> g = as_entries(problem.dv).at(at[problem.DV]);
  if (is_complex<E> || headroom != 1) {
    copy_matrix(team, n, arrays.first, g, false, 1 / headroom);
    g = arrays.first;
  }
  if constexpr (is_complex<E>) {
    copy_matrix(team, n, arrays.v, v);
    correct_for_phases(team, n, arrays.v, arrays.first);
  }
  multiply<E>(team, {.rows = n,
                     .columns = n,
                     .depth = n,
                     .a = v.transposed(),
                     .b = as_right_factor(team, n, g, arrays.first),
                     .c = arrays.second,
                     .conjugate_a = true});
  combine_with_transpose(team, n, arrays.first, arrays.second,
                         [w = arrays.w, half_broadening = problem.half_broadening](
                             int i, int j, Packed<E> m_ij, Packed<E> m_ji) {
                           return eigenvector_coupling(
                               m_ij, m_ji, half_gap(load(w + i), Pack<R>(w[j])), half_broadening);
                         });
  const StridedVector<const R> dw = problem.dw.at(at[problem.DW]);
  const R shrink = 1 / headroom;
  for (int j = 0; j < n; ++j) arrays.first[j][j] = make_entry<E>(dw[j] * shrink);
  return from_eigenbasis(team, n, as_entries(problem.da).at(at[problem.DA]), v, arrays, headroom);
}

template <class E>
bool is_finite_matrix(int n, StridedMatrix<const E> matrix) {
  for (int row = 0; row < n; ++row) {
    for (int column = 0; column < n; ++column) {
      if (!is_finite(read_entry(&matrix(row, column)))) return false;
    }
  }
  return true;
}

template <class T>
void differentiate_matrix(const EighGradProblem<T>& problem, std::int64_t matrix, const Team& team,
                          const GradientArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  const auto n = static_cast<int>(problem.n);
  const Offsets<6> at = problem.batch.offsets(matrix);
  const auto dv = as_entries(problem.dv).at(at[problem.DV]);
  bool finite = read_eigenvalues(n, arrays.w, problem.w.at(at[problem.W]));
  const bool repeated =
      finite && problem.half_broadening == 0 && uses_repeated_eigenvalue(n, arrays.w, dv);
  // Every other input reaches da, so a finite da clears them all.
  if (!finite || repeated || !couple_matrix(problem, at, team, arrays, R{1})) {
    finite = finite && read_eigenvalues(n, arrays.per_column, problem.dw.at(at[problem.DW])) &&
             is_finite_matrix(n, as_entries(problem.v).at(at[problem.V])) &&
             is_finite_matrix(n, dv);
    if (finite && !repeated) {
      couple_matrix(problem, at, team, arrays, product_headroom<R>(n));
    } else {
      fill_with_nan(n, n, as_entries(problem.da).at(at[problem.DA]));
    }
  }
  if (problem.status != nullptr) {
    problem.status[at[problem.Status]] = status_of(finite, repeated, status::repeated_eigenvalue);
  }
}
