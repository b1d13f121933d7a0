// The gradients with one matrix in each lane.

/// Row-major matrices of packs.
template <class E>
struct LaneGradientArrays {
  using Lane = Pack<LaneOf<E>>;

  LaneGradientArrays(Arena& arena, int n)
      : v(take_matrix(arena, n)),
        first(take_matrix(arena, n)),
        second(take_matrix(arena, n)),
        w(arena.take<Lane>(n)),
        dw(arena.take<Lane>(n)),
        used(arena.take<Mask<Lane>>(n)) {}

  /// Rows of whole squares gain nothing from moving as one run, and would share cache sets.
  static PackMatrix<Packed<E>> take_matrix(Arena& arena, int n) {
    const int stride = n % 16 == 0 ? n + 1 : n;
    return {arena.take<Packed<E>>(n * stride), stride, 1};
  }

  PackMatrix<Packed<E>> v;
  PackMatrix<Packed<E>> first;
  PackMatrix<Packed<E>> second;
  Lane* w;
  Lane* dw;
  Mask<Lane>* used;
};

/// c = x y^H, where x and y have the same strides. If the result is known to be `hermitian`, its
/// lower triangle is computed and mirrored.
template <class P>
[[gnu::noinline]] void multiply_lanes(int n, PackMatrix<P> c, PackMatrix<P> x, PackMatrix<P> y,
                                      bool hermitian) {
  // Eight sums keep the multiply-adds busy. A block that overhangs the edge repeats the last row.
  constexpr int rows = is_complex<P> ? 2 : 4;
  constexpr int columns = 2;
  for (int top = 0; top < n; top += rows) {
    for (int left = 0; left < (hermitian ? min(n, top + rows) : n); left += columns) {
      int row_of[rows];
      const int column_of[columns] = {left, min(left + 1, n - 1)};
      P sums[rows][columns];
#pragma GCC unroll 4
      for (int i = 0; i < rows; ++i) {
        row_of[i] = min(top + i, n - 1);
        sums[i][0] = sums[i][1] = zero_entry<P>();
      }
      for (std::int64_t k = 0; k != n * x.column_stride; k += x.column_stride) {
        const P factors[columns] = {conj(y.data[column_of[0] * x.row_stride + k]),
                                    conj(y.data[column_of[1] * x.row_stride + k])};
#pragma GCC unroll 4
        for (int i = 0; i < rows; ++i) {
          const P entry = x.data[row_of[i] * x.row_stride + k];
          sums[i][0] = mul_add(entry, factors[0], sums[i][0]);
          sums[i][1] = mul_add(entry, factors[1], sums[i][1]);
        }
      }
#pragma GCC unroll 4
      for (int i = 0; i < rows; ++i) {
        P* const row = c.data + row_of[i] * c.row_stride;
        row[column_of[0]] = sums[i][0];
        row[column_of[1]] = sums[i][1];
      }
    }
  }
  for (int row = 0; hermitian && row < n; ++row) {
    P* const entries = c.data + row * c.row_stride;
    for (int column = 0; column < row; ++column) c(column, row) = conj(entries[column]);
    entries[row] = make_entry<P>(real(entries[row]));
  }
}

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
  multiply_lanes(n, arrays.second, arrays.first, arrays.v, true);
  scatter_matrix(n, as_entries(problem.da), lanes[problem.DA], arrays.second);
}

template <class P>
GRADKERN_LANE Mask<LaneOf<P>> all_finite(int rows, int columns, PackMatrix<P> matrix) {
  Mask<LaneOf<P>> finite(true);
  for (int row = 0; row < rows; ++row) {
    const P* const entries = &matrix(row, 0);
    for (int column = 0; column < columns; ++column) finite = finite && is_finite(entries[column]);
  }
  return finite;
}

/// Calls `change` with a reference to each entry.
template <class P, class Change>
GRADKERN_LANE void change_each(int n, PackMatrix<P> matrix, const Change& change) {
  for (int row = 0; row < n; ++row) {
    P* const entries = &matrix(row, 0);
    for (int column = 0; column < n; ++column) change(entries[column]);
  }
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
  multiply_lanes(n, k, g.transposed(), v.transposed(), false);  // M transposed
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
  multiply_lanes(n, g, v, k, false);
  multiply_lanes(n, k, g, v, true);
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
  Mask<Lane> finite = all_finite(n, n, arrays.v) && all_finite(n, n, arrays.first);
  for (int column = 0; column < n; ++column) {
    finite = finite && is_finite(arrays.w[column]) && is_finite(arrays.dw[column]);
    Mask<Lane> used(false);
    for (int row = 0; row < n; ++row) used = used || largest_part(arrays.first(row, column)) != 0;
    arrays.used[column] = used;
  }

  Lane shrink(1);
  Mask<Lane> repeated;
  for (bool again = false;; again = true) {
    repeated = couple_lanes(n, arrays, problem.half_broadening, shrink);
    if (again) {
      const Lane grow = Lane(1) / shrink;
      change_each(n, arrays.second, [&](P& entry) { entry = entry * grow; });
      break;
    }
    const Mask<Lane> overflowed = finite && !all_finite(n, n, arrays.second);
    if (!any(overflowed)) break;
    shrink = select(overflowed, Lane(1 / gradient_headroom<R>(n)), shrink);
    gather_matrix(n, arrays.first, as_entries(problem.dv), lanes[problem.DV]);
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
