// The scalar steps that the derivatives of eigh and of matrix functions share. Needs entry.inl.

/// An entry of (X + X^H) / (2 headroom), from X[i][j] and X[j][i].
template <class E>
GRADKERN_LANE E hermitian_part(E x_ij, E x_ji, Scalar<LaneOf<E>> headroom) {
  const LaneOf<E> factor(1 / (2 * headroom));
  return x_ij * factor + conj(x_ji) * factor;
}

/// Half of w[j] - w[i], which can't overflow. Where it is 0, the eigenvalue is repeated.
template <class Lane>
GRADKERN_LANE Lane half_gap(Lane w_i, Lane w_j) {
  const Lane half(static_cast<Scalar<Lane>>(0.5));
  return mul_add(w_j, half, w_i * -half);
}

/// numerator / half_gap, broadened. It is 0 at a repeated eigenvalue.
template <class E, class Lane>
GRADKERN_LANE E over_gap(E numerator, Lane half_gap, Scalar<Lane> half_broadening) {
  Lane denominator = select(half_gap == Lane(0), Lane(1), half_gap);
  Lane weight = select(half_gap == Lane(0), Lane(0), Lane(1));
  if (half_broadening > 0) {
    // gap / (gap^2 + b^2), with both divided by the larger so that no square overflows.
    denominator = max(abs(half_gap), Lane(half_broadening));
    const Lane gap = divide(half_gap, denominator);
    const Lane broadening = divide(Lane(half_broadening), denominator);
    weight = gap / mul_add(gap, gap, broadening * broadening);
  }
  numerator = numerator * weight;
  if constexpr (is_complex<E>) {
    return {divide(numerator.re, denominator), divide(numerator.im, denominator)};
  } else {
    return divide(numerator, denominator);
  }
}
