// The scalar steps of eigh_jvp; ops/eigh_jvp.hpp has the formula. Needs eigenbasis_steps.inl.

/// Where K[i][j] doesn't exist for i != j: the tangent mixes the vectors of a repeated eigenvalue.
template <class E, class Lane>
GRADKERN_LANE Mask<Lane> splits_repeat(E m_ij, Lane half_gap, Scalar<Lane> half_broadening) {
  return Mask<Lane>(half_broadening == 0) && half_gap == Lane(0) && largest_part(m_ij) != Lane(0);
}

/// K[i][j], which is 0 at equal eigenvalues.
template <class E, class Lane>
GRADKERN_LANE E tangent_coupling(E m_ij, Lane half_gap, Scalar<Lane> half_broadening) {
  return over_gap(m_ij * Lane(static_cast<Scalar<Lane>>(0.5)), half_gap, half_broadening);
}

/// K[j][j], given the pivot V[p][j] and the same entry of V K without K's diagonal.
template <class Lane>
GRADKERN_LANE Complex<Lane> phase_tangent(Complex<Lane> pivot, Complex<Lane> tangent) {
  return {Lane(0), -imag(conj(pivot) * tangent) / squared_magnitude(pivot)};
}
