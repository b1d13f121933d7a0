// The numerics of the scans, for packs and for single numbers.

template <RealLane Lane>
GRADKERN_LANE Mask<Lane> identical(Lane a, Lane b) {
  return a == b;
}
template <RealLane Lane>
GRADKERN_LANE Mask<Lane> is_below(Lane a, Lane b) {
  return a < b;
}
template <RealLane Lane>
GRADKERN_LANE Mask<Lane> has_sign_bit(Lane x) {
  return reinterpret<SignedBits<Scalar<Lane>>>(x) < 0;
}

template <RealLane Lane>
GRADKERN_LANE Lane exp_of_gap(Lane x) {
  return exp_polynomial(x);
}
template <RealLane Lane>
GRADKERN_LANE Lane log_of_sum(Lane sum) {
  return log_polynomial(sum);
}

/// Large, so that a step seldom moves the shift of any lane. A logarithm this far from its shift
/// costs 4 eps.
inline constexpr float shift_slack = 7;

#include "gradkern/math/exp_sum.inl"
#include "gradkern/math/exp_sum_grad.inl"
#include "gradkern/math/exp_sum_jvp.inl"
