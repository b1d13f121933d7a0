// The gradients with one matrix in each lane.

template <class T>
void differentiate_lanes(const EigvalshGradProblem<T>& problem, std::int64_t first,
                         const LaneGradientArrays<Entry<T>>& arrays) {
  const auto n = static_cast<int>(problem.n);
  LaneOffsets<Real<T>> lanes[3];
  find_lanes(problem.batch, first, lanes);
  gather_matrix(n, arrays.v, as_entries(problem.v), lanes[problem.V]);
  gather_run(arrays.dw, 1, problem.dw.data, problem.dw.stride, lanes[problem.DW], n);
  for (int row = 0; row < n; ++row) {
    const auto* const from = &arrays.v(row, 0);
    auto* const to = &arrays.first(row, 0);
    const auto* const dw = arrays.dw;
    for (int column = 0; column < n; ++column) to[column] = from[column] * dw[column];
  }
  multiply_lanes(n, arrays.second, arrays.first, arrays.v, Structure::hermitian);
  scatter_matrix(n, as_entries(problem.da), lanes[problem.DA], arrays.second);
}

/// Given dv in `arrays.first`, leaves da times `shrink` in `arrays.second`. Returns where the loss
/// uses an eigenvector of a repeated eigenvalue.
template <class E, class Lane>
GRADKERN_LANE Mask<Lane> couple_lanes(int n, const LaneGradientArrays<E>& arrays,
                                      LaneOf<E> half_broadening, Lane shrink) {
  const auto v = arrays.v;
  const auto g = arrays.first;
  const auto k = arrays.second;
  if constexpr (is_complex<E>) {
    for (int j = 0; j < n; ++j)
      correct_for_phase(n, &v(0, j), v.row_stride, &g(0, j), g.row_stride);
  }
  multiply_lanes(n, k, g.transposed(), v.transposed(), Structure::none);  // M transposed
  Mask<Lane> repeated(false);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < i; ++j) {
      const Lane gap = half_gap(arrays.w[i], arrays.w[j]);
      repeated = repeated || (gap == 0 && (arrays.used[i] || arrays.used[j]));
      const auto coupling = eigenvector_coupling(k(j, i), k(i, j), gap, half_broadening);
      k(i, j) = coupling;
      k(j, i) = conj(coupling);
    }
    k(i, i) = make_entry<Packed<E>>(arrays.dw[i] * shrink);
  }
  from_eigenbasis(n, k, v, g);
  return repeated && Mask<Lane>(half_broadening == 0);
}

template <class T>
void differentiate_lanes(const EighGradProblem<T>& problem, std::int64_t first,
                         const LaneGradientArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  using Lane = Pack<R>;
  using P = Packed<Entry<T>>;
  const auto n = static_cast<int>(problem.n);
  LaneOffsets<R> lanes[6];
  find_lanes(problem.batch, first, lanes);
  gather_matrix(n, arrays.v, as_entries(problem.v), lanes[problem.V]);
  gather_matrix(n, arrays.first, as_entries(problem.dv), lanes[problem.DV]);
  gather_run(arrays.w, 1, problem.w.data, problem.w.stride, lanes[problem.W], n);
  gather_run(arrays.dw, 1, problem.dw.data, problem.dw.stride, lanes[problem.DW], n);
  Mask<Lane> finite = all_finite(1, n, PackMatrix<Lane>{arrays.w, n, 1});
  // Only a repeated eigenvalue asks which columns are used.
  Mask<Lane> ascending(true);
  for (int j = 1; j < n; ++j) ascending = ascending && half_gap(arrays.w[j - 1], arrays.w[j]) > 0;
  for (int column = 0; column < n; ++column) {
    Mask<Lane> used(false);
    for (int row = 0; !all(ascending) && row < n; ++row) {
      used = used || largest_part(arrays.first(row, column)) != 0;
    }
    arrays.used[column] = used;
  }
  // Every other input reaches da, but for the dv of order 1.
  finite = finite && is_finite(arrays.first(0, 0));

  // A matrix that overflows is done again with dw and dv divided by the headroom.
  Lane shrink(1);
  Mask<Lane> repeated;
  for (bool again = false;; again = true) {
    repeated = couple_lanes(n, arrays, problem.half_broadening, shrink);
    if (again) {
      const Lane grow = Lane(1) / shrink;
      change_each(n, arrays.second, [&](P& entry) { entry = entry * grow; });
      break;
    }
    const Mask<Lane> spoiled = !all_finite(n, n, arrays.second);
    if (!any(spoiled)) break;
    gather_matrix(n, arrays.first, as_entries(problem.dv), lanes[problem.DV]);
    finite = finite && all_finite(n, n, arrays.v) && all_finite(n, n, arrays.first) &&
             all_finite(1, n, PackMatrix<Lane>{arrays.dw, n, 1});
    if (!any(finite && spoiled)) break;
    shrink = select(spoiled, Lane(1 / product_headroom<R>(n)), shrink);
    change_each(n, arrays.first, [&](P& entry) { entry = entry * shrink; });
  }

  const Mask<Lane> ok = finite && !repeated;
  if (!all(ok)) {
    const P nan = make_entry<P>(Limits<R>::nan, Limits<R>::nan);
    change_each(n, arrays.second, [&](P& entry) { entry = select(ok, entry, nan); });
  }
  scatter_matrix(n, as_entries(problem.da), lanes[problem.DA], arrays.second);
  scatter_status(problem.status, lanes[problem.Status], finite, repeated,
                 status::repeated_eigenvalue);
}
