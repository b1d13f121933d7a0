// The scalar steps of eigh_grad; ops/eigh_grad.hpp has the formula. Needs entry.inl.

/// Half of w[j] - w[i], which can't overflow. Where it is 0, the eigenvalue is repeated.
template <class Lane>
GRADKERN_LANE Lane half_gap(Lane w_i, Lane w_j) {
  const Lane half(static_cast<Scalar<Lane>>(0.5));
  return mul_add(w_j, half, w_i * -half);
}

/// K[i][j] for i != j, from M[i][j] and M[j][i]. It is 0 at a repeated eigenvalue.
template <class E, class Lane>
GRADKERN_LANE E eigenvector_coupling(E m_ij, E m_ji, Lane half_gap, Scalar<Lane> half_broadening) {
  const Lane quarter(static_cast<Scalar<Lane>>(0.25));
  E numerator = mul_add(m_ij, quarter, conj(m_ji) * -quarter);
  Lane denominator = select(half_gap == Lane(0), Lane(1), half_gap);
  Lane weight = select(half_gap == Lane(0), Lane(0), Lane(1));
  if (half_broadening > 0) {
    // gap / (gap^2 + b^2), with both divided by the larger so that no square overflows.
    denominator = max(abs(half_gap), Lane(half_broadening));
    const Lane gap = half_gap / denominator;
    const Lane broadening = Lane(half_broadening) / denominator;
    weight = gap / mul_add(gap, gap, broadening * broadening);
  }
  numerator = numerator * weight;
  if constexpr (is_complex<E>) {
    return {numerator.re / denominator, numerator.im / denominator};
  } else {
    return numerator / denominator;
  }
}

/// G[p][j] from dv[p][j], given the pivot V[p][j] and Im(v_j^H dv_j).
template <class Lane>
GRADKERN_LANE Complex<Lane> phase_corrected(Complex<Lane> dv, Complex<Lane> pivot, Lane turn) {
  // Dividing by the conjugate, not the real part, stays finite for a v with other phases.
  const Complex<Lane> inverse = pivot * (turn / squared_magnitude(pivot));
  return {dv.re + inverse.im, dv.im - inverse.re};
}
