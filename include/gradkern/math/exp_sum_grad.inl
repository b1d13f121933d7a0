// The gradient of a running sum of exponentials. With exp(y[j]) = sum[j] * exp(shift[j]),
//
//     dx[i] = exp(x[i]) * (the sum over j >= i of dy[j] / sum[j] * exp(-shift[j]))
//
// and the second factor, the *adjoint*, is one more ExpSum. The forward pass records a *tape* with
// an entry for each element, so that the backward pass needs no further exponential.
//
// This builds on exp_sum.inl, and needs `has_sign_bit` and `divide_by_sum`.

/// A sum of terms that may be near overflow: small + huge * unit. The terms are kept apart, rather
/// than all scaled down, so that a huge dy doesn't make a tiny one elsewhere underflow.
template <class Lane>
struct WideSum {
  /// Leaves room for more terms than fit in memory, in either part.
  static constexpr float unit = 0x1p64F;
  Lane small;
  Lane huge;

  GRADKERN_LANE static Mask<Lane> needed_for(Lane term) { return is_below(Lane(unit), abs(term)); }

  GRADKERN_LANE static WideSum of(Lane term) {
    return {select(needed_for(term), Lane(0), term),
            select(needed_for(term), term * Lane(1 / unit), Lane(0))};
  }
  GRADKERN_LANE WideSum operator+(WideSum b) const { return {small + b.small, huge + b.huge}; }
  GRADKERN_LANE WideSum operator-() const { return {-small, -huge}; }
  GRADKERN_LANE WideSum operator*(Lane b) const { return {small * b, huge * b}; }
};

template <class Lane>
GRADKERN_LANE WideSum<Lane> mul_add(WideSum<Lane> a, Lane b, WideSum<Lane> c) {
  return {mul_add(a.small, b, c.small), mul_add(a.huge, b, c.huge)};
}
template <class Lane>
GRADKERN_LANE WideSum<Lane> select(Mask<Lane> mask, WideSum<Lane> a, WideSum<Lane> b) {
  return {select(mask, a.small, b.small), select(mask, a.huge, b.huge)};
}
template <class Lane>
GRADKERN_LANE WideSum<Lane> finite_or_zero(WideSum<Lane> x) {
  return {finite_or_zero(x.small), finite_or_zero(x.huge)};
}

template <class Lane>
using Adjoint = ExpSum<Lane, WideSum<Lane>>;

/// What the backward pass needs of one element, packed into two numbers to save registers.
template <class Lane>
struct TapeEntry {
  /// Marks a masked element. No real factor is this large.
  static constexpr float masked = 0x1p20F;
  /// The factor of the element's Rebase, negated if the shift moved; or `masked`.
  Lane signed_factor;
  /// dy / sum
  Lane quotient;

  GRADKERN_LANE Rebase<Lane> rebasing() const {
    return {has_sign_bit(signed_factor), abs(signed_factor)};
  }
};

/// The entry of an element `x` that was added to `total` with `change`. `dy` belongs to that total.
template <class Lane>
GRADKERN_LANE TapeEntry<Lane> tape_entry(ExpSum<Lane> total, Rebase<Lane> change, Lane x, Lane dy) {
  return {select(identical(x, -infinity<Lane>()), Lane(TapeEntry<Lane>::masked),
                 select(change.moved, -change.factor, change.factor)),
          select(identical(total.shift, infinity<Lane>()), quiet_nan<Lane>(),
                 divide_by_sum(dy, total.sum))};
}

/// dx for an element. `term` is exp(x - shift), and `adjoint` is at the same shift.
template <bool Wide, class Lane>
GRADKERN_LANE Lane gradient_of(TapeEntry<Lane> entry, Lane term, WideSum<Lane> adjoint) {
  Lane dx = adjoint.small * term;
  if constexpr (Wide) {
    dx = select(adjoint.huge == Lane(0), dx, mul_add(adjoint.huge, term * Lane(adjoint.unit), dx));
  }
  return select(identical(entry.signed_factor, Lane(entry.masked)), Lane(0), dx);
}

/// The adjoint during a backward pass: sum * weight, at the shift before the element last seen.
/// Unless `Wide`, no term may need a WideSum. Where no term does, both forms give the same bits.
template <class Lane>
struct BackwardPass {
  WideSum<Lane> sum;
  Lane weight;

  /// Starts at an element whose total has `shift`. Its *suffix* is the adjoint of all later ones.
  GRADKERN_LANE static BackwardPass from(Adjoint<Lane> suffix, Lane shift) {
    return {suffix.sum, exp_of_gap(gap(suffix.shift, -shift))};
  }

  /// Steps over one element, which may be the last of its row.
  template <bool Wide>
  GRADKERN_LANE void step_over(TapeEntry<Lane> entry, Mask<Lane> last = {}) {
    if constexpr (Wide) {
      const WideSum<Lane> term = WideSum<Lane>::of(entry.quotient);
      sum = select(last, term, mul_add(sum, weight, term));
    } else {
      sum.small = select(last, entry.quotient, mul_add(sum.small, weight, entry.quotient));
    }
    weight = entry.rebasing().own_weight();
  }

  /// dx for the element just stepped over.
  template <bool Wide>
  GRADKERN_LANE Lane gradient(TapeEntry<Lane> entry) const {
    return gradient_of<Wide>(entry, entry.rebasing().other_weight(), sum);
  }

  /// The adjoint, with one more term at its shift.
  GRADKERN_LANE WideSum<Lane> total(Lane quotient = Lane(0)) const {
    return mul_add(sum, weight, WideSum<Lane>::of(quotient));
  }
};
