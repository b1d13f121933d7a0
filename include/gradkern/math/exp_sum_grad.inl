// The gradient of a running sum of exponentials. With exp(y[j]) = sum[j] * exp(shift[j]),
//
//     dx[i] = exp(x[i]) * (the sum over j >= i of dy[j] / sum[j] * exp(-shift[j]))
//
// and the second factor, the adjoint, is one more ExpSum. A walk forwards records a `Footprint` for
// each element, and a walk back over them needs no further exponential.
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

/// What the walk back needs of one element, packed into two numbers to save registers.
template <class Lane>
struct Footprint {
  /// No factor is this large.
  static constexpr float masked = 0x1p20F;
  /// The factor of the element's Rebase, negated if the shift moved; or `masked`.
  Lane link;
  /// dy / sum
  Lane quotient;

  GRADKERN_LANE Rebase<Lane> step() const { return {has_sign_bit(link), abs(link)}; }
};

/// The footprint of an element `x` that came into `total` by `step`. `dy` belongs to that total.
template <class Lane>
GRADKERN_LANE Footprint<Lane> footprint(ExpSum<Lane> total, Rebase<Lane> step, Lane x, Lane dy) {
  return {select(identical(x, -infinity<Lane>()), Lane(Footprint<Lane>::masked),
                 select(step.moved, -step.factor, step.factor)),
          select(identical(total.shift, infinity<Lane>()), quiet_nan<Lane>(),
                 divide_by_sum(dy, total.sum))};
}

/// dx for an element whose term is `share`, given the adjoint at its total's shift.
template <bool Wide, class Lane>
GRADKERN_LANE Lane gradient_of(Footprint<Lane> element, Lane share, WideSum<Lane> adjoint) {
  Lane dx = adjoint.small * share;
  if constexpr (Wide) {
    dx = select(adjoint.huge == Lane(0), dx, mul_add(adjoint.huge, share * Lane(adjoint.unit), dx));
  }
  return select(identical(element.link, Lane(element.masked)), Lane(0), dx);
}

/// The adjoint during a walk back, which is sum * weight at the shift before the element last seen.
/// Unless `Wide`, no term may need a WideSum; where none does, both forms give the same bits.
template <class Lane>
struct WalkBack {
  WideSum<Lane> sum;
  Lane weight;

  /// Starts from the adjoint of the elements after one whose total has `shift`.
  GRADKERN_LANE static WalkBack from(Adjoint<Lane> later, Lane shift) {
    return {later.sum, exp_of_gap(gap(later.shift, -shift))};
  }

  /// Steps over one element, which may be the last of its row.
  template <bool Wide>
  GRADKERN_LANE void pass(Footprint<Lane> element, Mask<Lane> last = {}) {
    if constexpr (Wide) {
      const WideSum<Lane> term = WideSum<Lane>::of(element.quotient);
      sum = select(last, term, mul_add(sum, weight, term));
    } else {
      sum.small = select(last, element.quotient, mul_add(sum.small, weight, element.quotient));
    }
    weight = element.step().own_weight();
  }

  /// dx for the element just passed.
  template <bool Wide>
  GRADKERN_LANE Lane gradient(Footprint<Lane> element) const {
    return gradient_of<Wide>(element, element.step().other_weight(), sum);
  }

  /// The adjoint, with one more term at its shift.
  GRADKERN_LANE WideSum<Lane> total(Lane quotient = Lane(0)) const {
    return mul_add(sum, weight, WideSum<Lane>::of(quotient));
  }
};
