// Puts the eigenpairs of one matrix per lane in their final order and form.

template <class E>
GRADKERN_LANE void swap_where(Mask<LaneOf<E>> mask, E& a, E& b) {
  const E old_a = a;
  const E old_b = b;
  a = select(mask, old_b, old_a);
  b = select(mask, old_a, old_b);
}

/// Sorts `w`, and with it the columns of `v`, which have `rows` entries: 0 if there is no `v`.
/// The network is Batcher's merge exchange, which serves any n.
template <class E>
GRADKERN_LANE void sort_eigenpairs(int n, LaneOf<E>* w, int rows, E* v) {
  const auto top_bit = static_cast<int>(std::bit_floor(static_cast<unsigned>(n - 1)));
  for (int bit = top_bit; bit > 0; bit /= 2) {
    for (int reach = 2 * top_bit; reach > bit; reach /= 2) {
      const bool first_round = reach > top_bit;
      const int distance = first_round ? bit : reach - bit;
      for (int low = 0, high = distance; high < n; ++low, ++high) {
        if (((low & bit) == 0) != first_round) continue;
        const Mask<LaneOf<E>> misplaced = w[high] < w[low];
        swap_where(misplaced, w[low], w[high]);
        for (int row = 0; row < rows; ++row) {
          swap_where(misplaced, v[low * rows + row], v[high * rows + row]);
        }
      }
    }
  }
}

/// Makes the eigenvector's pivot real and positive where `ok`, and every entry NaN elsewhere.
template <class E>
GRADKERN_LANE void finish_eigenvector(int n, E* vector, Mask<LaneOf<E>> ok) {
  using Lane = LaneOf<E>;
  const Lane threshold = pivot_threshold(n, vector);
  E pivot = vector[n - 1];
  for (int row = n - 2; row >= 0; --row) {
    pivot = select(squared_magnitude(vector[row]) >= threshold, vector[row], pivot);
  }
  const E phase = pivot_phase(pivot);
  const Lane nan(Limits<Scalar<Lane>>::nan);
  Mask<Lane> before_pivot(true);
  for (int row = 0; row < n; ++row) {
    E entry = mul_add(vector[row], phase, make_entry<E>(Lane(0)));
    if constexpr (is_complex<E>) {
      const Mask<Lane> candidate = squared_magnitude(vector[row]) >= threshold;
      entry.im = select(before_pivot && candidate, Lane(0), entry.im);
      before_pivot = before_pivot && !candidate;
    }
    vector[row] = select(ok, entry, make_entry<E>(nan, nan));
  }
}

/// Undoes the scaling where `ok`, and writes NaN elsewhere.
template <class Lane>
GRADKERN_LANE void finish_eigenvalues(int n, Lane* w, Lane unit, Mask<Lane> ok) {
  for (int i = 0; i < n; ++i) {
    w[i] = select(ok, (w[i] + Lane(0)) * unit, Lane(Limits<Scalar<Lane>>::nan));
  }
}
