// The steps of eigh_grad that serve both a matrix in each lane and a single matrix.

/// A power of two by which K and the partial sums can exceed the largest entry of da. A matrix
/// that overflows is done again with dw and dv divided by this. Doing so always would cost digits
/// near underflow.
template <class R>
GRADKERN_LANE R gradient_headroom(int n) {
  return static_cast<R>(4 * std::bit_ceil(static_cast<unsigned>(n)));
}

/// Turns a column of dv into that of G, given the same column of V.
template <class E>
GRADKERN_LANE void correct_for_phase(int n, const E* v, std::int64_t v_stride, E* dv,
                                     std::int64_t dv_stride) {
  using Lane = LaneOf<E>;
  const Lane threshold = pivot_threshold(n, v, v_stride);
  Lane turn(0);
  for (int row = 0; row < n; ++row) turn += imag(conj(v[row * v_stride]) * dv[row * dv_stride]);
  Mask<Lane> searching = turn != Lane(0);
  for (int row = 0; row < n && any(searching); ++row) {
    const E entry = v[row * v_stride];
    const Mask<Lane> pivot = searching && squared_magnitude(entry) >= threshold;
    E& target = dv[row * dv_stride];
    if (any(pivot)) target = select(pivot, phase_corrected(target, entry, turn), target);
    searching = searching && !pivot;
  }
}
