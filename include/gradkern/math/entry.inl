// Arithmetic on matrix entries, so that one algorithm serves real and complex matrices.
// Like every .inl here, this is included inside the namespace of each lane vocabulary.

template <class Lane>
GRADKERN_LANE Complex<Lane> operator+(Complex<Lane> a, Complex<Lane> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class Lane>
GRADKERN_LANE Complex<Lane> operator-(Complex<Lane> a, Complex<Lane> b) {
  return {a.re - b.re, a.im - b.im};
}
template <class Lane>
GRADKERN_LANE Complex<Lane> operator-(Complex<Lane> a) {
  return {-a.re, -a.im};
}
template <class Lane>
GRADKERN_LANE Complex<Lane> operator*(Complex<Lane> a, Lane b) {
  return {a.re * b, a.im * b};
}
template <class Lane>
GRADKERN_LANE Complex<Lane> operator*(Complex<Lane> a, Complex<Lane> b) {
  return {mul_add(a.re, b.re, -(a.im * b.im)), mul_add(a.re, b.im, a.im * b.re)};
}
template <class Lane>
GRADKERN_LANE Complex<Lane> mul_add(Complex<Lane> a, Lane b, Complex<Lane> c) {
  return {mul_add(a.re, b, c.re), mul_add(a.im, b, c.im)};
}
template <class Lane>
GRADKERN_LANE Complex<Lane> mul_add(Complex<Lane> a, Complex<Lane> b, Complex<Lane> c) {
  return {mul_add(a.re, b.re, mul_add(-a.im, b.im, c.re)),
          mul_add(a.re, b.im, mul_add(a.im, b.re, c.im))};
}
template <class Lane>
GRADKERN_LANE Complex<Lane> select(Mask<Lane> mask, Complex<Lane> a, Complex<Lane> b) {
  return {select(mask, a.re, b.re), select(mask, a.im, b.im)};
}

template <class E>
GRADKERN_LANE E conj(E z) {
  if constexpr (is_complex<E>) z.im = -z.im;
  return z;
}

template <class E>
GRADKERN_LANE LaneOf<E> real(E z) {
  if constexpr (is_complex<E>) {
    return z.re;
  } else {
    return z;
  }
}

template <class E>
GRADKERN_LANE LaneOf<E> imag(E z) {
  if constexpr (is_complex<E>) {
    return z.im;
  } else {
    return E(0);
  }
}

/// re + i im, or just re where entries are real.
template <class E>
GRADKERN_LANE E make_entry(LaneOf<E> re, [[maybe_unused]] LaneOf<E> im = LaneOf<E>(0)) {
  if constexpr (is_complex<E>) {
    return {re, im};
  } else {
    return re;
  }
}

template <class E>
GRADKERN_LANE E zero_entry() {
  return make_entry<E>(LaneOf<E>(0));
}

template <class E>
GRADKERN_LANE E not_a_number() {
  return make_entry<E>(quiet_nan<LaneOf<E>>(), quiet_nan<LaneOf<E>>());
}

/// The imaginary part on a Hermitian matrix's diagonal: 0, unless the real part is NaN.
template <class Lane>
GRADKERN_LANE Lane imag_on_diagonal(Lane re) {
  return select(is_nan(re), re, Lane(0));
}

/// An entry of factor (X + X^H) / 2, from X[i][j] and X[j][i].
template <class E>
GRADKERN_LANE E hermitian_part(E x_ij, E x_ji, Scalar<LaneOf<E>> factor) {
  const LaneOf<E> half(factor / 2);
  return x_ij * half + conj(x_ji) * half;
}

/// sum + Re(conj(a) b)
template <class E>
GRADKERN_LANE LaneOf<E> add_real_dot(LaneOf<E> sum, E a, E b) {
  if constexpr (is_complex<E>) sum = mul_add(a.im, b.im, sum);
  return mul_add(real(a), real(b), sum);
}

/// sum + |z|^2
template <class E>
GRADKERN_LANE LaneOf<E> add_squared_magnitude(LaneOf<E> sum, E z) {
  return add_real_dot(sum, z, z);
}

template <class E>
GRADKERN_LANE LaneOf<E> squared_magnitude(E z) {
  if constexpr (is_complex<E>) {
    return mul_add(z.re, z.re, z.im * z.im);
  } else {
    return z * z;
  }
}
