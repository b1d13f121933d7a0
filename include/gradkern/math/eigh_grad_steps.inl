// The scalar steps of eigh_grad; ops/eigh_grad.hpp has the formula. Needs eigenbasis_steps.inl.

/// K[i][j] for i != j, from M[i][j] and M[j][i].
template <class E, class Lane>
GRADKERN_LANE E eigenvector_coupling(E m_ij, E m_ji, Lane half_gap, Scalar<Lane> half_broadening) {
  const Lane quarter(static_cast<Scalar<Lane>>(0.25));
  return over_gap(mul_add(m_ij, quarter, conj(m_ji) * -quarter), half_gap, half_broadening);
}

/// G[p][j] from dv[p][j], given the pivot V[p][j] and Im(v_j^H dv_j).
template <class Lane>
GRADKERN_LANE Complex<Lane> phase_corrected(Complex<Lane> dv, Complex<Lane> pivot, Lane turn) {
  // Dividing by the conjugate, not the real part, stays finite for a v with other phases.
  const Complex<Lane> inverse = pivot * (turn / squared_magnitude(pivot));
  return {dv.re + inverse.im, dv.im - inverse.re};
}
