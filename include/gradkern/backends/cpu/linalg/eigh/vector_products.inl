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
  /// Lanes that add up to the real (0) or the imaginary part.
  GRADKERN_LANE Lane part(int index) const {
    return index == 0 ? direct : crossed * interleave<0, 2>(Lane(1), Lane(-1));
  }
  GRADKERN_LANE E total() const {
    if constexpr (is_complex<E>) {
      return {reduce_add(part(0)), reduce_add(part(1))};
    } else {
      return reduce_add(direct);
    }
  }
};

/// One entry, ready to multiply packs of entries.
template <class E>
struct Factor {
  using Lane = Pack<LaneOf<E>>;
  Lane direct;
  Lane crossed;

  GRADKERN_LANE void set(E entry) {
    direct = real(entry);
    if constexpr (is_complex<E>) crossed = interleave<0, 2>(Lane(-1), Lane(1)) * entry.im;
  }
  GRADKERN_LANE Lane times(Lane x) const {
    if constexpr (!is_complex<E>) return x * direct;
    return mul_add(swap_lanes<1>(x), crossed, x * direct);
  }
  /// from - this * x
  GRADKERN_LANE Lane subtract_times(Lane x, Lane from) const {
    if constexpr (is_complex<E>) from = mul_add(-swap_lanes<1>(x), crossed, from);
    return mul_add(-x, direct, from);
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
  Factor<E> scale;
  scale.set(factor);
  for (int row = 0; row < rows; row += entries_per_pack<E>) {
    store(as_parts(x + row), scale.times(load(as_parts(x + row))));
  }
}

/// The first `count` entries of a pack, which may be none or all, and zeros after them.
template <class E, class R>
GRADKERN_LANE Pack<R> keep_first(int count, Pack<R> entries) {
  return select(first_lanes<R>(count * parts_of<E>), entries, Pack<R>(0));
}
