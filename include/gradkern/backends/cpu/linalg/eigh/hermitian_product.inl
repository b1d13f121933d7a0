// The product of a Hermitian matrix's upper triangle with a vector: most of a reduction's time.

/// Columns that are read side by side, so that there are four sums.
template <class E>
inline constexpr int hermitian_group = 4 / parts_of<E>;

/// The rows of a vector that a product of order `size` reads or writes.
template <class E>
GRADKERN_LANE int rows_reached(int size) {
  constexpr int step =
      entries_per_pack<E> > hermitian_group<E> ? entries_per_pack<E> : hermitian_group<E>;
  return (size + step - 1) / step * step;
}

/// Each stored entry also stands for its mirror image. So those above the diagonal count fully, the
/// real part of one on it counts half, and the rest not at all.
template <class R>
struct DiagonalShares {
  static constexpr int diagonal = Pack<R>::width + 4;
  R shares[2 * diagonal];

  consteval DiagonalShares() : shares{} {
    for (int i = 0; i < diagonal; ++i) shares[i] = 1;
    shares[diagonal] = 0.5;
  }
};
template <class R>
inline constexpr DiagonalShares<R> diagonal_shares;

/// Of each two lanes `Distance` apart, the first gets their sum in a and the second that in b.
template <int Distance, class R>
GRADKERN_LANE Pack<R> fold_together(Pack<R> a, Pack<R> b) {
  const auto blend = [](int lane) { return lane & Distance ? lane + Pack<R>::width : lane; };
  return shuffle(a, b, blend) + swap_lanes<Distance>(shuffle(b, a, blend));
}

/// to[i] = the sum of the lanes of packs[i]
template <class R>
GRADKERN_LANE void store_four_sums(R* to, const Pack<R> (&packs)[4]) {
  constexpr int width = Pack<R>::width;
  const Pack<R> first = fold_together<1>(packs[0], packs[1]);
  const Pack<R> second = fold_together<1>(packs[2], packs[3]);
  if constexpr (width == 2) {
    store(to, first);
    store(to + 2, second);
  } else {
    Pack<R> sums = fold_together<2>(first, second);
    if constexpr (width > 4) sums += swap_lanes<4>(sums);
    if constexpr (width > 8) sums += swap_lanes<8>(sums);
    __builtin_memcpy(to, &sums.raw, 4 * sizeof(R));
  }
}

/// A x = sums + dots, on some columns. With a reflection, A first becomes A - u q^H - q u^H, in the
/// same pass over its memory. What lies below the diagonal must be finite, and is left undefined.
template <class E>
struct HermitianProduct {
  using R = LaneOf<E>;
  using Lane = Pack<R>;
  static constexpr int group = hermitian_group<E>;

  Columns<E> a;
  const E* x;
  /// Gets, for each column, the product of its mirror image with x.
  E* dots;
  /// Null if there is no reflection.
  const E* u;
  const E* q;

  /// Adds the columns [begin, end), which are whole groups, to `sums`.
  void add_columns(int begin, int end, E* sums) const {
    if (u == nullptr) return add_groups<false>(*this, begin, end, sums);
    add_groups<true>(*this, begin, end, sums);
  }

 private:
  struct Group {
    Packed<E> x[group];
    Factor<E> u[group];
    Factor<E> q[group];
    DotProduct<E> dots[group];
  };

  /// Takes a copy, which the stores can't change.
  template <bool Reflect>
  [[gnu::noinline]] static void add_groups(HermitianProduct product, int begin, int end, E* sums) {
    for (int first = begin; first < end; first += group) {
      Group columns;
#pragma GCC unroll 4
      for (int k = 0; k < group; ++k) {
        columns.x[k] = broadcast_entry(product.x[first + k]);
        columns.dots[k] = {0, 0};
        if constexpr (Reflect) {
          columns.u[k].set(conj(product.u[first + k]));
          columns.q[k].set(conj(product.q[first + k]));
        }
      }
      int row = 0;
      for (; row + entries_per_pack<E> <= first; row += entries_per_pack<E>) {
        product.add_pack<Reflect, false>(first, row, columns, sums);
      }
      for (; row < first + group; row += entries_per_pack<E>) {
        product.add_pack<Reflect, true>(first, row, columns, sums);
      }
      Lane totals[4];
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) totals[i] = columns.dots[i / parts_of<E>].part(i % parts_of<E>);
      store_four_sums(as_parts(product.dots + first), totals);
    }
  }

  template <bool Reflect, bool OnDiagonal>
  GRADKERN_LANE void add_pack(int first, int row, Group& columns, E* sums) const {
    const Lane x_rows = load(as_parts(x + row));
    const Lane u_rows = Reflect ? load(as_parts(u + row)) : x_rows;
    const Lane q_rows = Reflect ? load(as_parts(q + row)) : x_rows;
    LinearCombination<E> sum{load(as_parts(sums + row)), 0};
#pragma GCC unroll 4
    for (int k = 0; k < group; ++k) {
      R* const place = as_parts(a[first + k] + row);
      Lane entries = load(place);
      if constexpr (Reflect) {
        entries = columns.u[k].subtract_times(q_rows, columns.q[k].subtract_times(u_rows, entries));
        store(place, entries);
      }
      if constexpr (OnDiagonal) {
        const int above = (first + k - row) * parts_of<E>;
        entries *= load(diagonal_shares<R>.shares + DiagonalShares<R>::diagonal - above);
      }
      columns.dots[k].add(entries, x_rows);
      sum.add(entries, columns.x[k]);
    }
    store(as_parts(sums + row), sum.total());
  }
};
