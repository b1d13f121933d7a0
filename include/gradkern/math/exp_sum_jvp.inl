// The forward-mode derivative of a running sum of exponentials,
//
//     ty[j] = (the sum over i <= j of tx[i] * exp(x[i])) / (the sum over i <= j of exp(x[i]))
//
// The two sums share a shift, which cancels. So this is the scan itself, on dual numbers.
//
// This builds on exp_sum_grad.inl, and needs `at_least`.

template <class Lane>
struct DualSum {
  Lane value;
  WideSum<Lane> tangent;

  GRADKERN_LANE DualSum operator+(DualSum b) const {
    return {value + b.value, tangent + b.tangent};
  }
  GRADKERN_LANE DualSum operator-() const { return {-value, -tangent}; }
  GRADKERN_LANE DualSum operator*(Lane b) const { return {value * b, tangent * b}; }
};

template <class Lane>
GRADKERN_LANE DualSum<Lane> mul_add(DualSum<Lane> a, Lane b, DualSum<Lane> c) {
  return {mul_add(a.value, b, c.value), mul_add(a.tangent, b, c.tangent)};
}
template <class Lane>
GRADKERN_LANE DualSum<Lane> select(Mask<Lane> mask, DualSum<Lane> a, DualSum<Lane> b) {
  return {select(mask, a.value, b.value), select(mask, a.tangent, b.tangent)};
}
template <class Lane>
GRADKERN_LANE DualSum<Lane> finite_or_zero(DualSum<Lane> x) {
  return {finite_or_zero(x.value), finite_or_zero(x.tangent)};
}

template <class Lane>
using DualTotal = ExpSum<Lane, DualSum<Lane>>;

/// exp(x) with its tangent. A masked element's is dropped: a weight of 0 wouldn't stop a NaN.
template <class Lane>
GRADKERN_LANE DualTotal<Lane> dual_term(Lane x, Lane tx) {
  const Mask<Lane> masked = identical(x, -infinity<Lane>());
  return {x, {Lane(1), WideSum<Lane>::of(select(masked, Lane(0), tx))}};
}

template <class Lane>
GRADKERN_LANE Lane tangent_of_logarithm(DualTotal<Lane> total) {
  using Number = Limits<Scalar<Lane>>;
  constexpr float unit = WideSum<Lane>::unit;
  // Only an empty sum is this small, and its tangent is 0.
  const Lane divisor = at_least(Lane(0.5F), total.sum.value);
  const WideSum<Lane> mean = total.sum.tangent * divide_by_sum(Lane(1), divisor);
  // A mean of finite numbers is finite, however it was rounded.
  const Lane most(Number::largest / unit);
  const Lane huge = select(is_finite(mean.huge), max(-most, min(most, mean.huge)), mean.huge);
  return select(identical(total.shift, infinity<Lane>()), quiet_nan<Lane>(),
                mul_add(huge, Lane(unit), mean.small));
}
