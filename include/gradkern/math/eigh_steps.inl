// The scalar steps of a Hermitian eigensolver: scale, reduce to a real tridiagonal matrix with
// Householder reflectors, then diagonalise that with implicit QL sweeps. Needs entry.inl.

/// Far below one ulp of any scaled matrix, yet its square still has all its digits.
template <class Real>
inline constexpr Real negligible = static_cast<Real>(sizeof(Real) == 4 ? 0x1p-48 : 0x1p-480);

/// An eigenvalue takes two sweeps on average. LAPACK gives up at the same multiple.
inline constexpr int max_sweeps_per_eigenvalue = 30;

/// An entry whose squared magnitude reaches this share of its column's largest may be the pivot.
template <class Real>
inline constexpr Real pivot_share = static_cast<Real>((1 - 0x1p-10) * (1 - 0x1p-10));

template <class E>
GRADKERN_LANE LaneOf<E> largest_part(E z) {
  if constexpr (is_complex<E>) {
    return max(abs(z.re), abs(z.im));
  } else {
    return abs(z);
  }
}

template <class Lane>
GRADKERN_LANE Mask<Lane> is_finite(Complex<Lane> z) {
  return is_finite(z.re) && is_finite(z.im);
}

/// Half of w[j] - w[i], which can't overflow.
template <class Lane>
GRADKERN_LANE Lane half_gap(Lane w_i, Lane w_j) {
  const Lane half(static_cast<Scalar<Lane>>(0.5));
  return mul_add(w_j, half, w_i * -half);
}

/// The power of two to divide a matrix by, given its `largest_part`. That puts its entries under
/// 4, so no square overflows. Both the unit and its inverse are normal numbers.
template <class Lane>
GRADKERN_LANE Lane scaling_unit(Lane largest) {
  constexpr auto smallest = Limits<Scalar<Lane>>::smallest_normal;
  return min(max(floor_power_of_two(largest), Lane(smallest)), Lane(1 / smallest));
}

/// H = I - tau u u^H with u = (1, tail * tail_scale), such that H^H (head, tail) = (beta, 0).
template <class E>
struct Reflector {
  LaneOf<E> beta;
  E tau;
  E tail_scale;
};

template <class E>
GRADKERN_LANE Reflector<E> make_reflector(E head, LaneOf<E> tail_squared) {
  using Lane = LaneOf<E>;
  constexpr auto floor = negligible<Scalar<Lane>>;
  Lane to_remove = tail_squared;
  if constexpr (is_complex<E>) to_remove = mul_add(head.im, head.im, to_remove);
  const Mask<Lane> needed = to_remove > Lane(floor * floor);
  const Lane squared = select(needed, mul_add(real(head), real(head), to_remove), Lane(1));
  // The sign opposite to head's keeps head - beta from cancelling.
  const Lane beta = -copysign(sqrt(squared), real(head));
  const E pivot = head - make_entry<E>(beta);
  const Lane keep = select(needed, Lane(1), Lane(0));
  if constexpr (is_complex<E>) {
    return {select(needed, beta, head.re), pivot * (-keep / beta),
            conj(pivot) * (keep / squared_magnitude(pivot))};
  } else {
    return {select(needed, beta, head), -keep * pivot / beta, keep / pivot};
  }
}

/// H^H A H = A - u q^H - q u^H, where p = tau A u and q = p + u * this.
template <class E>
GRADKERN_LANE LaneOf<E> reflection_correction(E tau, E p_dot_u) {
  return LaneOf<E>(static_cast<Scalar<LaneOf<E>>>(-0.5)) * real(tau * p_dot_u);
}

/// An off-diagonal entry up to this size counts as zero, given the tridiagonal matrix's largest
/// magnitude. A bound relative to the neighbours would let the sweeps underflow and stall.
template <class Lane>
GRADKERN_LANE Lane deflation_threshold(Lane largest) {
  return largest * Lane(Limits<Scalar<Lane>>::epsilon / 2);
}

/// Turns eigenvector columns i and i + 1.
template <class Lane>
struct Rotation {
  Lane cosine;
  Lane sine;

  template <class E>
  GRADKERN_LANE void apply(E& left, E& right) const {
    const E turned = mul_add(left, sine, right * cosine);
    left = mul_add(left, cosine, right * -sine);
    right = turned;
  }
};

/// One implicit QL sweep over an unreduced block, rows `first` to `last` of a tridiagonal matrix
/// with diagonal d and off-diagonal e, where e[i] joins rows i and i + 1:
///
///     sweep = QlSweep::start(d[first], d[first + 1], e[first], d[last]);
///     for i from last - 1 down to first:
///       (d[i + 1], e[i + 1]) = sweep.step(d[i], e[i]);  // but e[last] stays 0
///       sweep.rotation.apply(column i, column i + 1);
///     d[first] = sweep.diagonal; e[first] = sweep.off_diagonal;
template <class Lane>
struct QlSweep {
  Rotation<Lane> rotation;
  /// The entries of the row that the sweep has reached.
  Lane diagonal;
  Lane off_diagonal;

  struct Row {
    Lane diagonal;
    Lane off_diagonal;
  };

  /// Shifts by the eigenvalue of the leading 2x2 block that is nearer to `top` (Wilkinson).
  GRADKERN_LANE static QlSweep start(Lane top, Lane second, Lane coupling, Lane bottom) {
    const Lane half_gap = (second - top) * Lane(static_cast<Scalar<Lane>>(0.5));
    const Lane squared = coupling * coupling;
    const Lane radius = sqrt(mul_add(half_gap, half_gap, squared));
    // Subtracting `top` first keeps the small part of the shift inside a tight cluster.
    const Lane shifted = (bottom - top) + squared / (half_gap + copysign(radius, half_gap));
    return {{Lane(1), Lane(1)}, bottom, shifted};
  }

  /// Moves up one row, and returns the finished row below it.
  GRADKERN_LANE Row step(Lane next_diagonal, Lane next_off_diagonal) {
    const Lane bulge = rotation.sine * next_off_diagonal;
    const Lane coupling = rotation.cosine * next_off_diagonal;
    // Both could underflow when squared; the nudge keeps the rotation orthogonal.
    const Lane kept = off_diagonal + copysign(Lane(negligible<Scalar<Lane>>), off_diagonal);
    const Lane squared = mul_add(kept, kept, bulge * bulge);
    const Lane inverse = inverse_sqrt(squared);
    rotation = {kept * inverse, bulge * inverse};

    const Lane mixed =
        mul_add(next_diagonal - diagonal, rotation.sine, rotation.cosine * (coupling + coupling));
    const Row finished{mul_add(rotation.sine, mixed, diagonal), squared * inverse};
    diagonal = mul_add(-rotation.sine, mixed, next_diagonal);
    off_diagonal = mul_add(rotation.cosine, mixed, -coupling);
    return finished;
  }
};

/// The unit factor that makes an eigenvector's `pivot` real and positive.
template <class E>
GRADKERN_LANE E pivot_phase(E pivot) {
  if constexpr (is_complex<E>) {
    return conj(pivot) * inverse_sqrt(squared_magnitude(pivot));
  } else {
    return copysign(E(1), pivot);
  }
}
