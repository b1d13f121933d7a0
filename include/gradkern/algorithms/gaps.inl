// The rule for close and repeated eigenvalues, which eigh's gradient and its forward mode share.

/// Where a pair of eigenvectors has no derivative, because their eigenvalue is repeated.
template <class Lane>
GRADKERN_LANE Mask<Lane> is_repeat(Lane half_gap, Scalar<Lane> half_broadening) {
  return Mask<Lane>(half_broadening == 0) && half_gap == Lane(0);
}

/// Whether the eigenvalues strictly ascend, which rules out a repeat in one pass.
template <class Lane>
GRADKERN_LANE bool ascends(int n, const Lane* w) {
  for (int j = 1; j < n; ++j) {
    if (!all(half_gap(w[j - 1], w[j]) > Lane(0))) return false;
  }
  return true;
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
