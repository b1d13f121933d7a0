// A *total* is a sum of exponentials, held as sum * exp(shift) so that neither part can overflow.
// An element of -inf adds nothing, and is called *masked*.
//
// Besides the usual lane functions this needs `identical`, `is_below`, `exp_of_gap`, `log_of_sum`
// and `shift_slack`. A shift moves only to one that is larger by `shift_slack`. Every move then
// shrinks the errors of the earlier moves, which would otherwise pile up as x slowly rises.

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

/// a - b, but 0 where both are the same infinity.
template <class Lane>
GRADKERN_LANE Lane gap(Lane a, Lane b) {
  return select(identical(a, b), Lane(0), a - b);
}

/// The weights that bring two sums to a common shift, so that they can be added.
template <class Lane>
struct Rebase {
  /// Whether the sum adopts the other's shift.
  Mask<Lane> moved;
  /// Scales whichever of the two sums gives up its shift.
  Lane factor;

  GRADKERN_LANE Lane own_weight() const { return select(moved, factor, Lane(1)); }
  GRADKERN_LANE Lane other_weight() const { return select(moved, Lane(1), factor); }
};

/// Updates `shift` so that it also serves a sum whose shift is `other`.
template <class Lane>
GRADKERN_LANE Rebase<Lane> rebase(Lane& shift, Lane other) {
  const Lane rise = gap(other, shift);
  const Mask<Lane> moved = is_below(Lane(shift_slack), rise);
  shift = select(moved, other, shift);
  return {moved, exp_of_gap(select(moved, -rise, rise))};
}

template <class Lane, class Sum>
GRADKERN_LANE ExpSum<Lane, Sum> combine(ExpSum<Lane, Sum> a, ExpSum<Lane, Sum> b) {
  const Rebase<Lane> change = rebase(a.shift, b.shift);
  return {a.shift, mul_add(a.sum, change.own_weight(), b.sum * change.other_weight())};
}

/// Adds exp(x).
template <class Lane>
GRADKERN_LANE Rebase<Lane> append(ExpSum<Lane>& total, Lane x) {
  const Rebase<Lane> change = rebase(total.shift, x);
  total.sum = mul_add(total.sum, change.own_weight(), change.other_weight());
  return change;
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

/// The total so far along a row. It takes any number of terms, by Kahan's compensated summation.
template <class Lane, class Sum = Lane>
struct Carry {
  ExpSum<Lane, Sum> total;
  Sum lost;

  GRADKERN_LANE static Carry from(ExpSum<Lane, Sum> start) { return {start, Sum{}}; }

  GRADKERN_LANE void add(ExpSum<Lane, Sum> term) {
    const Rebase<Lane> change = rebase(total.shift, term.shift);
    const Lane weight = change.own_weight();
    const Sum added = mul_add(lost, weight, term.sum * change.other_weight());
    const Sum sum = mul_add(total.sum, weight, added);
    lost = finite_or_zero(mul_add(total.sum, weight, -sum) + added);
    total.sum = sum;
  }
};
