// Infinity and NaN. With fast math, clang takes either constant for a sign of dead code, so they
// pass through `hidden`, which the vocabulary supplies.

template <class Lane>
GRADKERN_LANE Lane infinity() {
  using Number = Limits<Scalar<Lane>>;
  return Lane(bit_cast<Scalar<Lane>>(hidden(Number::exponent_bits)));
}

template <class Lane>
GRADKERN_LANE Lane quiet_nan() {
  using Number = Limits<Scalar<Lane>>;
  return Lane(bit_cast<Scalar<Lane>>(hidden(Number::exponent_bits | Number::exponent_bits >> 1)));
}
