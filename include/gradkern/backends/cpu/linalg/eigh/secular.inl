// The eigenpairs of diag(poles) + z z^T, for distinct poles and weights z that are not negligible.
// The eigenvalues are the roots of f(x) = 1 + sum of z[j]^2 / (poles[j] - x): one above each pole.

/// Every array has room for a pack past its `count` entries.
template <class R>
struct SecularEquation {
  int count;
  /// Ascending.
  R* poles;
  R* weights;
  /// A root is its nearer pole plus an offset, so that its distance to every pole keeps all digits.
  R* origins;
  R* offsets;
};

/// The terms of f from one side of a root, and their derivative.
template <class R>
struct SecularSide {
  Pack<R> value;
  Pack<R> slope;

  /// `ratio` is the weight over the distance to its pole.
  GRADKERN_LANE void add(Pack<R> weight, Pack<R> ratio) {
    value = mul_add(ratio, weight, value);
    slope = mul_add(ratio, ratio, slope);
  }
};

/// The root, as a share of the signed `gap` from the origin to the pole on its other side, of the
/// function with just those two poles that has the value `f` and both sides' slopes at `offset`.
template <class R>
GRADKERN_LANE Pack<R> two_pole_root(Pack<R> f, Pack<R> near_slope, Pack<R> far_slope,
                                    Pack<R> offset, Pack<R> gap) {
  const Pack<R> near_term = offset * near_slope;
  const Pack<R> far_term = (gap - offset) * far_slope;
  const Pack<R> near = offset * near_term;
  const Pack<R> far = (gap - offset) * far_term;
  const Pack<R> constant = (f + near_term - far_term) * gap;
  // constant x^2 - linear x + near = 0, by whichever formula doesn't cancel.
  const Pack<R> linear = constant + near + far;
  const Pack<R> difference = constant - near + far;
  const Pack<R> root = sqrt(mul_add(difference, difference, near * far * 4));
  return select(linear > 0, near + near, linear - root) /
         select(linear > 0, linear + root, constant + constant);
}

/// Finds one root in each lane, from root `first` on. `reach` is beyond the last root's offset.
/// Returns whether all converged.
template <class R>
bool find_secular_roots(const SecularEquation<R>& equation, int first, R reach) {
  constexpr R epsilon = Limits<R>::epsilon;
  // Five steps are usual. This many would do even if each only halved the offset.
  constexpr int max_steps = 6 * Limits<R>::mantissa_width;
  const R* const poles = equation.poles;
  const R* const weights = equation.weights;
  const int count = equation.count;
  const Pack<R> index = lane_indices<R>() + first;
  const Mask<Pack<R>> interior = index < count - 1;
  const Pack<R> pole_above = load(poles + first + 1);
  Pack<R> origin = load(poles + first);
  Pack<R> gap = select(interior, pole_above - origin, Pack<R>(2 * reach));
  Pack<R> offset = gap * R{0.5};
  Pack<R> low(0);
  Pack<R> high = offset;
  Mask<Pack<R>> done = index >= count;

  for (int step = 0; step < max_steps && !all(done); ++step) {
    // Each side is summed towards the roots, small terms first.
    SecularSide<R> below{0, 0};
    SecularSide<R> above{0, 0};
    const int end = min(first + Pack<R>::width, count);
    for (int j = 0; j < first; ++j)
      below.add(weights[j], weights[j] / ((poles[j] - origin) - offset));
    for (int j = count - 1; j >= end; --j)
      above.add(weights[j], weights[j] / ((poles[j] - origin) - offset));
    Pack<R> place(first);
    for (int j = first; j < end; ++j, place += 1) {
      const Pack<R> ratio = weights[j] / ((poles[j] - origin) - offset);
      below.add(weights[j], select(place <= index, ratio, Pack<R>(0)));
      above.add(weights[j], select(place > index, ratio, Pack<R>(0)));
    }
    const Pack<R> f = below.value + above.value + 1;
    if (step == 0) {
      const Mask<Pack<R>> nearer_above = interior && f < 0;
      origin = select(nearer_above, pole_above, origin);
      gap = select(nearer_above, -gap, gap);
      offset = select(nearer_above, -offset, offset);
      high = select(nearer_above, Pack<R>(0), high);
    }
    low = select(f < 0, offset, low);
    high = select(f < 0, high, offset);
    // Either f is within its own rounding error of 0, or no number is left between the bounds.
    done = done || abs(f) <= (above.value - below.value + 1) * (2 * epsilon) ||
           high - low <= abs(offset) * (2 * epsilon);

    const Pack<R> next =
        gap * two_pole_root(f, select(gap > 0, below.slope, above.slope),
                            select(gap > 0, above.slope, below.slope), offset, gap);
    const Pack<R> change = abs((next - offset) / offset);
    const Mask<Pack<R>> inside = low < next && next < high;
    done = done || change <= epsilon;
    offset = select(done, offset, select(inside, next, (low + high) * R{0.5}));
    // The model is off by the square of the change, times the terms of f.
    done = done || (inside && change * change <= epsilon / 2);
  }
  const int lanes = min(Pack<R>::width, count - first);
  store_first(equation.origins + first, lanes, origin);
  store_first(equation.offsets + first, lanes, offset);
  return all(done);
}

/// The weights, of the given `poles` and `signs`, for which the computed roots are exact. With
/// those the eigenvectors are orthogonal however close the roots are (Gu and Eisenstat).
template <class R>
GRADKERN_LANE Pack<R> exact_weights(const SecularEquation<R>& equation, Pack<R> poles,
                                    Pack<R> signs) {
  // A pole's own root comes in last: it may be so near that the product would underflow.
  Pack<R> own(0);
  Pack<R> product(1);
  for (int j = 0; j < equation.count; ++j) {
    const Pack<R> to_root = (equation.origins[j] - poles) + equation.offsets[j];
    const Pack<R> to_pole = equation.poles[j] - poles;
    own = select(to_pole == 0, to_root, own);
    product *= select(to_pole == 0, Pack<R>(1), to_root / to_pole);
  }
  return copysign(sqrt(abs(product * own)), signs);
}

/// Writes the unit eigenvector of root `index`, with its entries in the order of `poles`.
template <class R>
GRADKERN_LANE void secular_eigenvector(const SecularEquation<R>& equation, int index,
                                       const R* poles, const R* weights, R* vector) {
  constexpr int width = Pack<R>::width;
  const Pack<R> origin(equation.origins[index]);
  const Pack<R> offset(equation.offsets[index]);
  Pack<R> squared(0);
  for (int row = 0; row < equation.count; row += width) {
    const Pack<R> entries =
        select(first_lanes<R>(equation.count - row),
               load(weights + row) / ((load(poles + row) - origin) - offset), Pack<R>(0));
    store(vector + row, entries);
    squared = mul_add(entries, entries, squared);
  }
  scale_vector(equation.count, vector, inverse_sqrt(reduce_add(squared)));
}
