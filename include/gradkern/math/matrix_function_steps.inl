// The values and divided differences of matrix_function. Besides the common vocabulary this needs
// exp_log.inl, eigh_steps.inl, and `exp`, `log` and `pow` of single numbers.

/// An eigenvalue, and the function there. The value is NaN outside the domain.
template <class Lane>
struct Sample {
  Lane at;
  Lane value;
};

template <class R>
GRADKERN_LANE R value_at(const BuiltInFunction<R>& f, R x) {
  if (f.kind == FunctionKind::exp) return exp(x);
  const bool whole = f.kind == FunctionKind::even_power || f.kind == FunctionKind::odd_power;
  if (x < 0 && !whole) return quiet_nan<R>();
  if (f.kind == FunctionKind::sqrt) return sqrt(x);
  if (f.kind == FunctionKind::inverse_sqrt) return 1 / sqrt(x);
  if (f.kind == FunctionKind::log) return log(x);
  const R power = pow(abs(x), f.exponent);
  return f.kind == FunctionKind::odd_power ? copysign(power, x) : power;
}

/// For differences, both numbers of a matrix's samples may be in a unit of their own.
enum class SampleFor { values, differences };

/// `largest` is the greatest magnitude among the matrix's n eigenvalues.
template <SampleFor Use, class R>
GRADKERN_LANE Sample<R> sample_finite(const BuiltInFunction<R>& f, R w, int n, R largest) {
  // A singular matrix's zeros come out on either side of the end of these domains, by up to eigh's
  // error bound.
  const bool from_zero = f.kind == FunctionKind::sqrt || f.kind == FunctionKind::fractional_power;
  const R noise = 8 * static_cast<R>(n) * Limits<R>::epsilon * largest;
  w = select(from_zero && w < 0 && w >= -noise, R{0}, w);
  // A small number's power underflows long before its slope does.
  if (Use == SampleFor::differences && f.exponent > 1 && largest < 1) {
    const R at = w / scaling_unit(largest);
    const BuiltInFunction<R> lower{f.kind, f.exponent - 1};  // the kind keeps the sign of f
    return {at, value_at(lower, w) * abs(at)};
  }
  return {w, value_at(f, w)};
}

template <SampleFor Use, class R, ScalarFunction<R> F>
GRADKERN_LANE Sample<R> sample_finite(const F& f, R w, int /*n*/, R /*largest*/) {
  return {w, static_cast<R>(f(w))};
}

template <SampleFor Use, class F, class R>
GRADKERN_LANE Sample<R> sample(const F& f, R w, int n, R largest) {
  if (!is_finite(w)) return {w, quiet_nan<R>()};
  const Sample<R> found = sample_finite<Use>(f, w, n, largest);
  return {found.at, select(is_finite(found.value), found.value, quiet_nan<R>())};
}

/// (exp(t) - 1) / t for |t| <= 1, by its series: 1 + t/2 (1 + t/3 (1 + ...)).
template <int Term = 2, class Lane>
GRADKERN_LANE Lane exp_slope(Lane t) {
  using R = Scalar<Lane>;
  // The next factorial exceeds 4 / eps.
  if constexpr (Term > (sizeof(R) == 4 ? 10 : 18)) {
    return Lane(1);
  } else {
    return mul_add(t * Lane(R{1} / Term), exp_slope<Term + 1>(t), Lane(1));
  }
}

/// For log and the powers. With q the ratio of the eigenvalue nearer 0 to the other, log(q) / (q -
/// 1) varies slowly, so the rounding of q does no harm. A power is then exp(p log x), by the chain
/// rule.
template <class R, class Lane>
GRADKERN_LANE Lane difference_by_ratio(const BuiltInFunction<R>& f, Sample<Lane> a, Sample<Lane> b,
                                       Lane quotient) {
  const Mask<Lane> a_is_far = abs(a.at) > abs(b.at);
  const Lane far = select(a_is_far, a.at, b.at);
  const Lane ratio = divide(select(a_is_far, b.at, a.at), far);
  const Mask<Lane> comparable = ratio >= Lane(Limits<R>::smallest_normal);
  const Lane log_ratio = log_polynomial(select(comparable, ratio, Lane(1)));
  const Lane log_slope = select(ratio == Lane(1), Lane(1), log_ratio / (ratio - Lane(1)));
  if (f.kind == FunctionKind::log) return select(comparable, divide(log_slope, far), quotient);

  const Lane step = log_ratio * Lane(abs(f.exponent));
  const Lane larger = select(abs(a.value) > abs(b.value), a.value, b.value);
  const Lane chained = divide(larger, far) * (Lane(f.exponent) * log_slope * exp_slope(step));
  const Lane at_zero(f.exponent == 1 ? R{1} : R{0});
  return select(far == Lane(0), at_zero, select(comparable && step > Lane(-1), chained, quotient));
}

/// (f(b) - f(a)) / (b - a), or f' where they are equal. At two zeros, a root's infinite slope
/// counts as 0: among semidefinite matrices of one rank, that entry of the change is 0.
template <class R, class Lane>
GRADKERN_LANE Lane divided_difference(const BuiltInFunction<R>& f, Sample<Lane> a, Sample<Lane> b) {
  const Lane sum = a.value + b.value;
  if (f.kind == FunctionKind::sqrt) return select(sum == Lane(0), Lane(0), Lane(1) / sum);
  if (f.kind == FunctionKind::inverse_sqrt) return -(a.value * b.value / sum) * a.value * b.value;
  // It is used only where the values differ by a factor of e, or as much, so it doesn't cancel.
  const Lane quotient = divide(half_gap(a.value, b.value), half_gap(a.at, b.at));
  if (f.kind != FunctionKind::exp) return difference_by_ratio(f, a, b, quotient);
  const Lane step = -abs(b.at - a.at);
  return select(step > Lane(-1), max(a.value, b.value) * exp_slope(step), quotient);
}

/// A user's function never sees a number outside its domain.
template <class R, ScalarFunction<R> F, class Lane>
GRADKERN_LANE Lane divided_difference(const F& f, Sample<Lane> a, Sample<Lane> b) {
  const Lane low = select(is_nan(a.value) || is_nan(b.value), quiet_nan<Lane>(), min(a.at, b.at));
  const Lane high = max(a.at, b.at);
  Lane slope = low;
  for (int lane = 0; lane < lanes_in<Lane>; ++lane) {
    const R x = get_lane(low, lane);
    if (is_nan(x)) continue;
    set_lane(slope, lane, static_cast<R>(f.divided_difference(x, get_lane(high, lane))));
  }
  return slope;
}
