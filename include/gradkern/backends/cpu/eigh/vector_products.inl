// Products of matrices and vectors. Vectors are padded with zeros to whole packs, so that loops
// need no tails.

/// Columns that a matrix-vector product reads side by side.
inline constexpr int column_group = 4;

/// x -= columns * weights, over `rows` rounded up to whole packs.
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
    for (int row = 0; row < rows; row += width_of<E>) {
      Packed<E> sum = load_entries(x + row);
#pragma GCC unroll 4
      for (int k = 0; k < column_group; ++k) {
        sum = mul_add(load_entries(sources[k] + row), factors[k], sum);
      }
      store_entries(x + row, sum);
    }
  }
}

/// products = columns^H x
template <class E>
[[gnu::noinline]] void project(int rows, E* products, Columns<E> columns, const E* x, int count) {
  for (int next = 0; next < count; next += column_group) {
    Packed<E> sums[column_group];
    const E* sources[column_group];
#pragma GCC unroll 4
    for (int k = 0; k < column_group; ++k) {
      sums[k] = zero_entry<Packed<E>>();
      sources[k] = columns[min(next + k, count - 1)];
    }
    for (int row = 0; row < rows; row += width_of<E>) {
      const Packed<E> entries = load_entries(x + row);
#pragma GCC unroll 4
      for (int k = 0; k < column_group; ++k) {
        sums[k] = mul_add(conj(load_entries(sources[k] + row)), entries, sums[k]);
      }
    }
#pragma GCC unroll 4
    for (int k = 0; k < column_group; ++k) {
      if (next + k < count) products[next + k] = sum_of_lanes(sums[k]);
    }
  }
}

template <class E>
[[gnu::noinline]] void scale_vector(int rows, E* x, E factor) {
  for (int row = 0; row < rows; row += width_of<E>) {
    store_entries(x + row, load_entries(x + row) * broadcast_entry(factor));
  }
}

/// Adds to p the share in A u of the group of columns from `first`, and of their mirror image.
template <class E>
GRADKERN_LANE void add_column_group(Columns<E> a, int first, const E* u, E* p) {
  constexpr int width = width_of<E>;
  const Packed<E> zero = zero_entry<Packed<E>>();
  Packed<E> weights[column_group];
  Packed<E> sums[column_group];
#pragma GCC unroll 4
  for (int k = 0; k < column_group; ++k) {
    weights[k] = broadcast_entry(u[first + k]);
    sums[k] = zero;
  }
  int row = 0;
  for (; row + width <= first; row += width) {
    const Packed<E> along = load_entries(u + row);
    Packed<E> sum = load_entries(p + row);
#pragma GCC unroll 4
    for (int k = 0; k < column_group; ++k) {
      const Packed<E> entries = load_entries(a[first + k] + row);
      sums[k] = mul_add(conj(entries), along, sums[k]);
      sum = mul_add(entries, weights[k], sum);
    }
    store_entries(p + row, sum);
  }
  // Where the diagonal crosses. Its entries count once, and only their real parts.
  for (; row < first + column_group; row += width) {
    const Packed<E> along = load_entries(u + row);
    Packed<E> sum = load_entries(p + row);
#pragma GCC unroll 4
    for (int k = 0; k < column_group; ++k) {
      const int above = first + k - row;
      const Packed<E> stored = load_entries(a[first + k] + row);
      const Packed<E> entries = select(first_lanes<LaneOf<E>>(above), stored, zero);
      const auto with_diagonal =
          select(first_lanes<LaneOf<E>>(above + 1), real(stored), real(zero));
      sums[k] = mul_add(conj(entries), along, sums[k]);
      sum = mul_add(make_entry<Packed<E>>(with_diagonal, imag(entries)), weights[k], sum);
    }
    store_entries(p + row, sum);
  }
#pragma GCC unroll 4
  for (int k = 0; k < column_group; ++k) p[first + k] = p[first + k] + sum_of_lanes(sums[k]);
}
