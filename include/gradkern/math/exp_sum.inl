// Sums of exponentials, held as sum * exp(shift) so that neither part can overflow.
//
// Besides the common vocabulary this needs `identical`, `is_below`, `exp_of_gap`, `log_of_sum` and
// `shift_slack`. A shift moves only for one that is that much larger. Every move then shrinks the
// errors of the moves before it, which would otherwise pile up along a gentle ramp.

/// `Sum` is a lane, or several lanes that share the shift.
///
/// The shift is that of one of the terms, so a sum of exp(x) is at least 1 unless it is empty. The
/// special values need no more rules than `gap`: -inf and +inf live in the shift, NaN in the sum.
template <class Lane, class Sum = Lane>
struct ExpSum {
  Lane shift;
  Sum sum;

  GRADKERN_LANE static ExpSum empty() { return {-infinity<Lane>(), Sum{}}; }
};

/// a - b, where an infinity is 0 away from itself.
template <class Lane>
GRADKERN_LANE Lane gap(Lane a, Lane b) {
  return select(identical(a, b), Lane(0), a - b);
}

/// How a sum takes in another one, whose shift differs.
template <class Lane>
struct Rebase {
  /// Whether the sum adopts the other's shift.
  Mask<Lane> moved;
  /// For whichever of the two loses its shift.
  Lane factor;

  GRADKERN_LANE Lane own_weight() const { return select(moved, factor, Lane(1)); }
  GRADKERN_LANE Lane other_weight() const { return select(moved, Lane(1), factor); }
};

/// Updates `shift` to serve for terms at `other` too.
template <class Lane>
GRADKERN_LANE Rebase<Lane> rebase(Lane& shift, Lane other) {
  const Lane rise = gap(other, shift);
  const Mask<Lane> moved = is_below(Lane(shift_slack), rise);
  shift = select(moved, other, shift);
  return {moved, exp_of_gap(select(moved, -rise, rise))};
}

template <class Lane, class Sum>
GRADKERN_LANE ExpSum<Lane, Sum> combine(ExpSum<Lane, Sum> a, ExpSum<Lane, Sum> b) {
  const Rebase<Lane> step = rebase(a.shift, b.shift);
  return {a.shift, mul_add(a.sum, step.own_weight(), b.sum * step.other_weight())};
}

/// Adds exp(x).
template <class Lane>
GRADKERN_LANE Rebase<Lane> append(ExpSum<Lane>& total, Lane x) {
  const Rebase<Lane> step = rebase(total.shift, x);
  total.sum = mul_add(total.sum, step.own_weight(), step.other_weight());
  return step;
}

template <class Lane>
GRADKERN_LANE Lane logarithm(ExpSum<Lane> total) {
  return total.shift + log_of_sum(total.sum);
}

template <class Lane, class Sum>
GRADKERN_LANE ExpSum<Lane, Sum> select(Mask<Lane> mask, ExpSum<Lane, Sum> a, ExpSum<Lane, Sum> b) {
  return {select(mask, a.shift, b.shift), select(mask, a.sum, b.sum)};
}

template <class Lane>
GRADKERN_LANE Lane finite_or_zero(Lane x) {
  return select(is_finite(x), x, Lane(0));
}

/// The total of any number of ExpSums in a row, by Kahan's compensated summation.
template <class Lane, class Sum = Lane>
struct Carry {
  ExpSum<Lane, Sum> total;
  Sum lost;

  GRADKERN_LANE static Carry from(ExpSum<Lane, Sum> start) { return {start, Sum{}}; }

  GRADKERN_LANE void add(ExpSum<Lane, Sum> term) {
    const Rebase<Lane> step = rebase(total.shift, term.shift);
    const Lane weight = step.own_weight();
    const Sum added = mul_add(lost, weight, term.sum * step.other_weight());
    const Sum sum = mul_add(total.sum, weight, added);
    lost = finite_or_zero(mul_add(total.sum, weight, -sum) + added);
    total.sum = sum;
  }
};
