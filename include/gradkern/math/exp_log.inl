// exp and log to about an ulp, on narrow domains that need no branches.
// The coefficients are near-minimax fits. Besides the common vocabulary this needs `reinterpret`,
// `divide_by_sum`, `has_fused_mul_add`, and `at_least`, a maximum that keeps NaN.

/// c0 + c1 x + c2 x^2 + ..., in pairs of terms, which halves the chain of dependence.
template <class Lane, class... Rest>
GRADKERN_LANE Lane polynomial(Lane x, Scalar<Lane> c0, Scalar<Lane> c1, Rest... rest) {
  static_assert((std::is_same_v<Rest, Scalar<Lane>> && ...), "a device may have no double");
  const Lane pair = mul_add(x, Lane(c1), Lane(c0));
  if constexpr (sizeof...(Rest) == 0) {
    return pair;
  } else if constexpr (sizeof...(Rest) == 1) {
    return mul_add(Lane(rest...), x * x, pair);
  } else {
    return mul_add(polynomial(x, rest...), x * x, pair);
  }
}

template <class T>
struct Exponents {
  static constexpr bool single = std::is_same_v<T, float>;
  using Bits = typename Limits<T>::Bits;
  static constexpr int shift = Limits<T>::mantissa_width;
  static constexpr T bias = single ? 127 : 1023;
  /// Adding this leaves a small integer in the lowest bits of the mantissa.
  static constexpr T integer_unit = 1 / Limits<T>::epsilon;
  static constexpr Bits one_bits = static_cast<Bits>(bias) << shift;
  static constexpr Bits integer_unit_bits = one_bits + (Bits{shift} << shift);
  static constexpr Bits root_half_bits = single ? 0x3f3504f3 : 0x3fe6a09e667f3bcd;

  static constexpr T log2_e = static_cast<T>(1.4426950408889634);
  static constexpr T ln_2 = static_cast<T>(0.6931471805599453);
  /// The first part is short enough for its product with any exponent to be exact.
  static constexpr T ln_2_high = static_cast<T>(single ? 0.693359375 : 0x1.62e42feep-1);
  static constexpr T ln_2_low = static_cast<T>(single ? -2.1219444e-4 : 1.9082149292705877e-10);
};

/// For x that can't overflow. It keeps NaN, gives exactly 1 at 0, and flushes to 0.
template <class Lane>
GRADKERN_LANE Lane exp_polynomial(Lane x) {
  using T = Scalar<Lane>;
  using E = Exponents<T>;
  // The exponent field that this gives is zero, and so is the result.
  x = at_least(Lane(-E::bias * E::ln_2), x);
  const Lane biased = mul_add(x, Lane(E::log2_e), Lane(E::integer_unit + E::bias));
  const Lane exponent = biased - Lane(E::integer_unit + E::bias);
  // A float's ln 2 happens to be good to 28 bits, which is enough if the product isn't rounded.
  const Lane r =
      E::single && has_fused_mul_add
          ? mul_add(exponent, Lane(-E::ln_2), x)
          : mul_add(exponent, Lane(-E::ln_2_low), mul_add(exponent, Lane(-E::ln_2_high), x));
  const Lane power = reinterpret<T>(reinterpret<typename E::Bits>(biased) << E::shift);
  if constexpr (E::single) {
    return power * polynomial(r, 1.0F, 1.0F, 0.49999232F, 0.16667114F, 0.041890115F, 0.0083125255F);
  } else {
    return power * polynomial(r, 1.0, 1.0, 0.5000000000000001, 0.16666666666666669,
                              0.041666666666624164, 0.008333333333330065, 0.0013888888917196719,
                              1.9841269863040545e-4, 2.4801521322368692e-5, 2.7557268480310024e-6,
                              2.7620075879983367e-7, 2.5100375832561234e-8);
  }
}

/// For a normal x > 0. It keeps NaN, gives exactly 0 at 1, and is finite at 0.
template <class Lane>
GRADKERN_LANE Lane log_polynomial(Lane x) {
  using T = Scalar<Lane>;
  using E = Exponents<T>;
  // x = 2^exponent * (1 + f), with 1 + f between the square roots of 1/2 and 2.
  const auto bits = reinterpret<typename E::Bits>(x) + (E::one_bits - E::root_half_bits);
  const Lane exponent =
      reinterpret<T>((bits >> E::shift) | E::integer_unit_bits) - Lane(E::integer_unit + E::bias);
  const Lane reduced =
      reinterpret<T>((bits & ((typename E::Bits{1} << E::shift) - 1)) + E::root_half_bits);
  const Lane f = reduced - mul_add(x, Lane(0), Lane(1));
  if constexpr (E::single) {
    const Lane slope = polynomial(f, 1.0F, -0.50000091F, 0.33334114F, -0.24982451F, 0.19929057F,
                                  -0.17132387F, 0.15984096F, -0.10188586F);
    return mul_add(exponent, Lane(E::ln_2), f * slope);
  } else {
    const Lane ratio = divide_by_sum(f, f + Lane(2));
    const Lane slope =
        polynomial(ratio * ratio, 2.0, 0.6666666666666208, 0.40000000011206505, 0.2857142413832416,
                   0.22222862280108716, 0.18140193802865992, 0.16621817152858928);
    return mul_add(exponent, Lane(E::ln_2), ratio * slope);
  }
}
