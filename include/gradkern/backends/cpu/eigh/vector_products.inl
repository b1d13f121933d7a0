// Products of matrices and vectors. Vectors are padded with zeros to whole packs, so that loops
// need no tails. Complex entries stay interleaved: parting them would cost more than the products.

/// Columns that are read side by side.
inline constexpr int column_group = 4;

/// Sums conj(a) x over the entries in packs.
template <class E>
struct DotProduct {
  using Lane = Pack<LaneOf<E>>;
  Lane direct;
  Lane crossed;

  GRADKERN_LANE void add(Lane a, Lane x) {
    direct = mul_add(a, x, direct);
    if constexpr (is_complex<E>) crossed = mul_add(a, swap_lanes<1>(x), crossed);
  }
  GRADKERN_LANE E total() const {
    if constexpr (is_complex<E>) {
      return {reduce_add(direct), reduce_add(crossed * interleave<0, 2>(Lane(1), Lane(-1)))};
    } else {
      return reduce_add(direct);
    }
  }
};

/// Adds multiples of packs of entries to a pack.
template <class E>
struct LinearCombination {
  using Lane = Pack<LaneOf<E>>;
  Lane direct;
  Lane crossed;

  GRADKERN_LANE void add(Lane a, Packed<E> weight) {
    direct = mul_add(a, real(weight), direct);
    if constexpr (is_complex<E>) crossed = mul_add(a, weight.im, crossed);
  }
  GRADKERN_LANE Lane total() const {
    if constexpr (!is_complex<E>) return direct;
    return mul_add(swap_lanes<1>(crossed), interleave<0, 2>(Lane(-1), Lane(1)), direct);
  }
};

/// x -= columns * weights
template <class E>
[[gnu::noinline]] void subtract_combination(int rows, E* x, Columns<E> columns, const E* weights,
                                            int count) {
  for (int next = 0; next < count; next += column_group) {
    Packed<E> factors[column_group];
    const E* sources[column_group];
#pragma GCC unroll 4
    for (int k = 0; k < column_group; ++k) {
      factors[k] = broadcast_entry(next + k < count ? -weights[next + k] : zero_entry<E>());
      sources[k] = columns[min(next + k, count - 1)];
    }
    for (int row = 0; row < rows; row += entries_per_pack<E>) {
      LinearCombination<E> sum{load(as_parts(x + row)), 0};
#pragma GCC unroll 4
      for (int k = 0; k < column_group; ++k) sum.add(load(as_parts(sources[k] + row)), factors[k]);
      store(as_parts(x + row), sum.total());
    }
  }
}

/// products = columns^H x
template <class E>
[[gnu::noinline]] void project(int rows, E* products, Columns<E> columns, const E* x, int count) {
  for (int next = 0; next < count; next += column_group) {
    DotProduct<E> dots[column_group];
    const E* sources[column_group];
#pragma GCC unroll 4
    for (int k = 0; k < column_group; ++k) {
      dots[k] = {0, 0};
      sources[k] = columns[min(next + k, count - 1)];
    }
    for (int row = 0; row < rows; row += entries_per_pack<E>) {
#pragma GCC unroll 4
      for (int k = 0; k < column_group; ++k) {
        dots[k].add(load(as_parts(sources[k] + row)), load(as_parts(x + row)));
      }
    }
#pragma GCC unroll 4
    for (int k = 0; k < column_group; ++k) {
      if (next + k < count) products[next + k] = dots[k].total();
    }
  }
}

template <class E>
[[gnu::noinline]] void scale_vector(int rows, E* x, E factor) {
  for (int row = 0; row < rows; row += entries_per_pack<E>) {
    LinearCombination<E> product{0, 0};
    product.add(load(as_parts(x + row)), broadcast_entry(factor));
    store(as_parts(x + row), product.total());
  }
}

/// Adds to p the share in A u of a group of the upper triangle's columns, and of its mirror image.
template <class E>
GRADKERN_LANE void add_column_group(Columns<E> a, int first, const E* u, E* p) {
  using R = LaneOf<E>;
  Packed<E> weights[column_group];
  DotProduct<E> dots[column_group];
#pragma GCC unroll 4
  for (int k = 0; k < column_group; ++k) {
    weights[k] = broadcast_entry(u[first + k]);
    dots[k] = {0, 0};
  }
  int row = 0;
  for (; row + entries_per_pack<E> <= first; row += entries_per_pack<E>) {
    LinearCombination<E> sum{load(as_parts(p + row)), 0};
#pragma GCC unroll 4
    for (int k = 0; k < column_group; ++k) {
      const Pack<R> entries = load(as_parts(a[first + k] + row));
      dots[k].add(entries, load(as_parts(u + row)));
      sum.add(entries, weights[k]);
    }
    store(as_parts(p + row), sum.total());
  }
  // Where the diagonal crosses. Its entries count once, and only their real parts.
  for (; row < first + column_group; row += entries_per_pack<E>) {
    LinearCombination<E> sum{load(as_parts(p + row)), 0};
#pragma GCC unroll 4
    for (int k = 0; k < column_group; ++k) {
      const int above = (first + k - row) * parts_of<E>;
      const Pack<R> entries = load(as_parts(a[first + k] + row));
      dots[k].add(select(first_lanes<R>(above), entries, Pack<R>(0)), load(as_parts(u + row)));
      sum.add(select(first_lanes<R>(above + 1), entries, Pack<R>(0)), weights[k]);
    }
    store(as_parts(p + row), sum.total());
  }
#pragma GCC unroll 4
  for (int k = 0; k < column_group; ++k) p[first + k] = p[first + k] + dots[k].total();
}
