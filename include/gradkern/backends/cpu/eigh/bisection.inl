// The eigenvalues of one large tridiagonal matrix by bisection, with an eigenvalue in each lane.
// That is more arithmetic than QL sweeps, but those can use neither lanes nor threads.

/// Packs that are bisected side by side, to cover the latency of a division.
inline constexpr int bisected_packs = 4;

/// From 8 units down to half an ulp of one.
template <class R>
inline constexpr int bisection_steps = Limits<R>::mantissa_width + 5;

/// Finds eigenvalues `first` and up, all inside (-radius, radius), a power of two. The points tried
/// are then round numbers, so an eigenvalue such as 0 or 1 of a diagonal matrix comes out exactly.
template <class R>
void bisect_packs(int n, const R* diagonal, const R* off_diagonal, R radius, int first,
                  R* eigenvalues) {
  using Int = SignedBits<R>;
  constexpr int width = Pack<R>::width;
  Pack<R> lower[bisected_packs];
  for (Pack<R>& bound : lower) bound = 0 - radius;  // not -0 for a matrix of zeros
  R step = radius;
  for (int steps = 0; steps < bisection_steps<R>; ++steps, step /= 2) {
    // The negative pivots of T - x I count the eigenvalues below x.
    Pack<R> pivots[bisected_packs];
    Pack<Int> below[bisected_packs];
#pragma GCC unroll 4
    for (int k = 0; k < bisected_packs; ++k) {
      pivots[k] = 1;
      below[k] = 0;
    }
    for (int row = n - 1; row >= 0; --row) {
      const Pack<R> coupling(off_diagonal[row] * off_diagonal[row]);
#pragma GCC unroll 4
      for (int k = 0; k < bisected_packs; ++k) {
        const Pack<R> pivot = (diagonal[row] - (lower[k] + step)) - coupling / pivots[k];
        below[k] -= Pack<Int>((pivot < 0).raw);
        pivots[k] = select(pivot == 0, Pack<R>(negligible<R>), pivot);
      }
    }
#pragma GCC unroll 4
    for (int k = 0; k < bisected_packs; ++k) {
      const Pack<Int> index = lane_indices<Int>() + (first + k * width);
      lower[k] = select(below[k] <= index, lower[k] + step, lower[k]);
    }
  }
  for (int k = 0; k < bisected_packs && first + k * width < n; ++k) {
    store(eigenvalues + first + k * width, lower[k]);
  }
}

/// `eigenvalues` has room for whole packs. They ascend, because all lanes descend one tree.
template <class R>
void bisect_eigenvalues(const Team& team, int n, const R* diagonal, const R* off_diagonal,
                        R* eigenvalues) {
  // No eigenvalue exceeds three times the largest entry, and the largest is at least that entry.
  const R unit = floor_power_of_two(max(largest_in(diagonal, n), largest_in(off_diagonal, n)));
  constexpr int together = bisected_packs * Pack<R>::width;
  constexpr int cycles_per_row = 20 * bisection_steps<R>;
  team.for_each(static_cast<int>(ceil_div(n, together)), std::int64_t{n} * cycles_per_row,
                [&](int group, const Team& /*alone*/) {
                  bisect_packs(n, diagonal, off_diagonal, 8 * unit, group * together, eigenvalues);
                });
}
