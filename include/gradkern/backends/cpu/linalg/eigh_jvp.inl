#include "gradkern/math/eigh_jvp_steps.inl"

// Re v^H H v is twice Re v^H L v, where L is a triangle of H with half its diagonal. So the
// eigenvalues' tangents alone take half a product.

template <class T>
void differentiate_lanes(const EigvalshJvpProblem<T>& problem, std::int64_t first,
                         const LaneGradientArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  using P = Packed<Entry<T>>;
  const auto n = static_cast<int>(problem.n);
  LaneOffsets<R> lanes[3];
  find_lanes(problem.batch, first, lanes);
  gather_direction(n, arrays, as_entries(problem.v), lanes[problem.V], as_entries(problem.ta),
                   lanes[problem.TA]);
  const PackMatrix<P> v = arrays.v.transposed();
  const PackMatrix<P> triangle = arrays.first.transposed();
  const PackMatrix<P> product = arrays.second;
  for (int i = 0; i < n; ++i) {
    triangle(i, i) = triangle(i, i) * Pack<R>(0.5);
    if (i > 0) triangle(i - 1, i) = zero_entry<P>();
  }
  multiply_lanes(n, product, v, triangle, Structure::lower_y);
  const Pack<R> factor = 2 * product_headroom<R>(n);
  for (int j = 0; j < n; ++j) {
    Pack<R> sum(0);
    for (int k = 0; k < n; ++k) sum = add_real_dot(sum, v(j, k), product(j, k));
    arrays.dw[j] = sum * factor;
  }
  scatter_run(problem.tw.data, problem.tw.stride, lanes[problem.TW], arrays.dw, 1, n);
}

template <class T>
void differentiate_matrix(const EigvalshJvpProblem<T>& problem, std::int64_t matrix,
                          const Team& team, const GradientArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  const Offsets<3> at = problem.batch.offsets(matrix);
  read_direction(team, n, arrays, as_entries(problem.v).at(at[problem.V]),
                 as_entries(problem.ta).at(at[problem.TA]));
  // A triangle of blocks. Eight of them a side leave 9/16 of the work.
  const auto block = static_cast<int>(round_up(ceil_div(n, 8), 2 * width_of<E>));
  for (int top = 0; top < n; top += block) {
    const int rows = min(block, n - top);
    for (int j = top; j < top + rows; ++j) {
      for (int i = top; i < top + rows; i += width_of<E>) {
        store_entries(arrays.first[j] + i, load_entries(arrays.first[j] + i) * Pack<R>(0.5));
      }
    }
    multiply<E>(team, {rows, n, top + rows, arrays.first.from(top, 0), arrays.v,
                       arrays.second.from(top, 0)});
  }
  const R factor = 2 * product_headroom<R>(n);
  for_each_strip(team, n, [&](int first, int columns) {
    for (int j = first; j < first + columns; ++j) {
      Pack<R> sum(0);
      for (int i = 0; i < n; i += width_of<E>) {
        sum = add_real_dot(sum, load_entries(arrays.v[j] + i), load_entries(arrays.second[j] + i));
      }
      problem.tw.at(at[problem.TW])[j] = reduce_add(sum) * factor;
    }
  });
}

/// Completes a column of V K with K's diagonal, given the same column of V.
template <class E>
GRADKERN_LANE void keep_pivot_real(int n, const E* v, E* tangent, std::int64_t stride) {
  using Lane = LaneOf<E>;
  E turn = zero_entry<E>();
  at_pivot(n, v, stride, Mask<Lane>(true), [&](int row, const Mask<Lane>& pivot) {
    turn = select(pivot, phase_tangent(v[row * stride], tangent[row * stride]), turn);
  });
  for (std::int64_t i = 0; i != n * stride; i += stride)
    tangent[i] = mul_add(v[i], turn, tangent[i]);
}

template <class T>
void differentiate_lanes(const EighJvpProblem<T>& problem, std::int64_t first,
                         const LaneGradientArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  using Lane = Pack<R>;
  using P = Packed<Entry<T>>;
  const auto n = static_cast<int>(problem.n);
  LaneOffsets<R> lanes[6];
  find_lanes(problem.batch, first, lanes);
  gather_direction(n, arrays, as_entries(problem.v), lanes[problem.V], as_entries(problem.ta),
                   lanes[problem.TA]);
  gather_run(arrays.w, 1, problem.w.data, problem.w.stride, lanes[problem.W], n);
  const Mask<Lane> finite =
      to_eigenbasis(n, arrays) && all_finite(1, n, PackMatrix<Lane>{arrays.w, n, 1});
  const Lane factor = final_factor<R>(n, finite);

  const PackMatrix<P> m = arrays.first;  // then K^H
  Mask<Lane>* const split = arrays.used;
  for (int j = 0; j < n; ++j) {
    split[j] = Mask<Lane>(false);
    for (int i = 0; i < j; ++i) {
      const Lane gap = half_gap(arrays.w[i], arrays.w[j]);
      const Mask<Lane> undefined = splits_repeat(m(i, j), gap, problem.half_broadening);
      split[i] = split[i] || undefined;
      split[j] = split[j] || undefined;
      const P coupling = tangent_coupling(m(i, j), gap, problem.half_broadening);
      m(j, i) = conj(coupling);
      m(i, j) = -coupling;
    }
    arrays.dw[j] = real(m(j, j)) * factor;
    m(j, j) = zero_entry<P>();
  }
  const PackMatrix<P> tv = arrays.second;
  multiply_lanes(n, tv, arrays.v, m, Structure::none);

  Mask<Lane> any_split(false);
  for (int j = 0; j < n; ++j) {
    if constexpr (is_complex<P>) keep_pivot_real(n, &arrays.v(0, j), &tv(0, j), tv.row_stride);
    any_split = any_split || split[j];
    const Lane column_factor = select(split[j], Lane(Limits<R>::nan), factor);
    for (int i = 0; i < n; ++i) tv(i, j) = tv(i, j) * column_factor;
  }
  scatter_run(problem.tw.data, problem.tw.stride, lanes[problem.TW], arrays.dw, 1, n);
  scatter_matrix(n, as_entries(problem.tv), lanes[problem.TV], tv);
  scatter_status(problem.status, lanes[problem.Status], finite, any_split,
                 status::repeated_eigenvalue);
}

/// `keep_pivot_real` for columns that are padded to whole packs.
template <class E>
GRADKERN_LANE void keep_column_pivot_real(int n, const E* v, E* tangent) {
  const int pivot = find_pivot(n, v);
  const Packed<E> turn = broadcast_entry(phase_tangent(v[pivot], tangent[pivot]));
  for (int i = 0; i < n; i += width_of<E>) {
    store_entries(tangent + i, mul_add(load_entries(v + i), turn, load_entries(tangent + i)));
  }
}

/// Turns column j of M into that of K. Returns false, with NaN in it, if it doesn't exist.
template <class E, class R>
GRADKERN_LANE bool couple_column(int n, E* column, int j, const R* w, R half_broadening) {
  Mask<Pack<R>> split(false);
  column[j] = zero_entry<E>();
  for (int i = 0; i < n; i += width_of<E>) {
    const Packed<E> m = load_entries(column + i);
    const Pack<R> gap = half_gap(load(w + i), Pack<R>(w[j]));
    split = split || splits_repeat(m, gap, half_broadening);
    store_entries(column + i, tangent_coupling(m, gap, half_broadening));
  }
  if (any(split)) column[j] = make_entry<E>(Limits<R>::nan);
  return !any(split);
}

template <class T>
void differentiate_matrix(const EighJvpProblem<T>& problem, std::int64_t matrix, const Team& team,
                          const GradientArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  const Offsets<6> at = problem.batch.offsets(matrix);
  read_direction(team, n, arrays, as_entries(problem.v).at(at[problem.V]),
                 as_entries(problem.ta).at(at[problem.TA]));
  const bool finite =
      to_eigenbasis(team, n, arrays) && read_eigenvalues(n, arrays.w, problem.w.at(at[problem.W]));
  const R factor = select(finite, product_headroom<R>(n), Limits<R>::nan);

  const Columns<E> m = arrays.first;  // then K
  mirror_upper(team, n, m);
  std::atomic<bool> split = false;
  for_each_strip(team, n, [&](int first, int columns) {
    for (int j = first; j < first + columns; ++j) {
      problem.tw.at(at[problem.TW])[j] = real(m[j][j]) * factor;
      if (finite && !couple_column(n, m[j], j, arrays.w, problem.half_broadening)) split = true;
    }
  });
  const Columns<E> tv = arrays.second;
  multiply<E>(team, {n, n, n, arrays.v, m, tv});
  for_each_strip(team, n, [&](int first, int columns) {
    if constexpr (is_complex<E>) {
      for (int j = first; j < first + columns; ++j) keep_column_pivot_real(n, arrays.v[j], tv[j]);
    }
    copy_block(n, columns, block_at(as_entries(problem.tv).at(at[problem.TV]), 0, first),
               tv.from(0, first).view(), false, factor);
  });
  if (problem.status != nullptr) {
    problem.status[at[problem.Status]] = status_of(finite, split, status::repeated_eigenvalue);
  }
}

template <class T>
void run(Target /*target*/, const CpuContext& context, const EigvalshJvpProblem<T>& problem) {
  differentiate<T>(context, problem, /*halves=*/2);
}

template <class T>
void run(Target /*target*/, const CpuContext& context, const EighJvpProblem<T>& problem) {
  differentiate<T>(context, problem, /*halves=*/5);
}
