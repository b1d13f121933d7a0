// Products with the eigenvectors, with one matrix in each lane.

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

/// What is known of x y^H, to halve its work.
enum class Structure {
  none,
  /// Of the result. Its lower triangle is computed and mirrored.
  hermitian,
  /// Of y. The entries just above its diagonal are read, and must be 0.
  lower_y
};

/// c = x y^H, where x and y have the same strides.
template <class P>
[[gnu::noinline]] void multiply_lanes(int n, PackMatrix<P> c, PackMatrix<P> x, PackMatrix<P> y,
                                      Structure structure) {
  const bool hermitian = structure == Structure::hermitian;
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
      const int depth = structure == Structure::lower_y ? column_of[1] + 1 : n;
      for (std::int64_t k = 0; k != depth * x.column_stride; k += x.column_stride) {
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
        c(row_of[i], column_of[0]) = sums[i][0];
        c(row_of[i], column_of[1]) = sums[i][1];
      }
    }
  }
  for (int row = 0; hermitian && row < n; ++row) {
    for (int column = 0; column < row; ++column) c(column, row) = conj(c(row, column));
    c(row, row) = make_entry<P>(real(c(row, row)));
  }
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

/// Reads V, and leaves the Hermitian part of X, over the headroom, in `arrays.first`.
template <class E>
void gather_direction(int n, const LaneGradientArrays<E>& arrays, StridedMatrix<const E> v,
                      const LaneOffsets<LaneOf<E>>& v_lanes, StridedMatrix<const E> x,
                      const LaneOffsets<LaneOf<E>>& x_lanes) {
  const auto headroom = product_headroom<LaneOf<E>>(n);
  const auto h = arrays.first;
  gather_matrix(n, arrays.v, v, v_lanes);
  gather_matrix(n, h, x, x_lanes);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) {
      const Packed<E> entry = hermitian_part(h(i, j), h(j, i), headroom);
      h(i, j) = entry;
      h(j, i) = conj(entry);
    }
  }
}

/// Replaces the Hermitian H in `arrays.first` with V^H H V. Returns where both were finite: the
/// diagonal sums a product of every entry, and the headroom keeps it from overflowing.
template <class E>
GRADKERN_LANE Mask<Pack<LaneOf<E>>> to_eigenbasis(int n, const LaneGradientArrays<E>& arrays) {
  const auto v = arrays.v.transposed();
  const auto m = arrays.first.transposed();
  multiply_lanes(n, arrays.second.transposed(), v, m, Structure::none);
  multiply_lanes(n, m, arrays.second.transposed(), v, Structure::hermitian);
  return all_finite(n, 1, PackMatrix<Packed<E>>{m.data, m.column_stride + 1, 1});
}

/// Replaces the Hermitian `k` with V K V^H.
template <class P>
GRADKERN_LANE void from_eigenbasis(int n, PackMatrix<P> k, PackMatrix<P> v, PackMatrix<P> spare) {
  multiply_lanes(n, spare, v, k, Structure::none);
  multiply_lanes(n, k, spare, v, Structure::hermitian);
}

/// What undoes the headroom, or spoils a lane that failed.
template <class R>
GRADKERN_LANE Pack<R> final_factor(int n, Mask<Pack<R>> ok) {
  return select(ok, Pack<R>(product_headroom<R>(n)), Pack<R>(Limits<R>::nan));
}
