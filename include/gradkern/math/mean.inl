// A sum that neither drifts nor overflows, however many terms it has.

/// A sum, and the same sum of terms scaled down. The scaled sum can't overflow, and is read only if
/// the plain sum did: by then, the tiny terms that scaling lost don't matter.
template <class Lane>
struct GuardedSum {
  static constexpr Scalar<Lane> scale = 0x1p-64F;
  Lane plain;
  Lane scaled;

  GRADKERN_LANE static GuardedSum of(Lane term) { return {term, term * Lane(scale)}; }
  GRADKERN_LANE GuardedSum operator+(GuardedSum other) const {
    return {plain + other.plain, scaled + other.scaled};
  }
};

/// Carries each addition's rounding error along (Knuth's two-sum), so the total is rounded once.
template <class Lane>
struct CompensatedSum {
  Lane rounded = Lane(0);
  Lane lost = Lane(0);

  GRADKERN_LANE void add(Lane term) {
    const Lane before = rounded;
    rounded = before + term;
    const Lane absorbed = rounded - before;
    lost = lost + ((before - (rounded - absorbed)) + (term - absorbed));
  }
  /// An infinity leaves NaN in `lost`.
  GRADKERN_LANE Lane total() const { return select(is_finite(rounded), rounded + lost, rounded); }
};
