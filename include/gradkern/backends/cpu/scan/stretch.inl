// A row is added up a *stretch* of steps at a time, with its state in registers.
//
// The functions that walk a block are kept out of line, or their loops would run out of registers.

/// A sum in two parts. The terms of a stretch go into the second, and the first takes them over at
/// its end, by Kahan's compensated summation.
template <class Sum>
struct RunningSum {
  Sum settled;
  Sum recent;

  GRADKERN_LANE Sum value() const { return settled + recent; }

  template <class Lane>
  GRADKERN_LANE void scale(Lane weight) {
    settled = settled * weight;
    recent = recent * weight;
  }
  GRADKERN_LANE void settle() {
    const Sum sum = value();
    recent = finite_or_zero(settled + -sum + recent);
    settled = sum;
  }
};

template <class Lane, class Sum = Lane>
struct RunningTotal {
  Lane shift;
  RunningSum<Sum> sum;

  GRADKERN_LANE static RunningTotal from(const ExpSum<Lane, Sum>& start) {
    return {start.shift, {start.sum, Sum{}}};
  }
  GRADKERN_LANE ExpSum<Lane, Sum> value() const { return {shift, sum.value()}; }
};

/// The packs of one row of a block.
struct Row {
  std::int64_t first;
  std::int64_t spacing;
  std::int64_t steps;

  GRADKERN_LANE Place at(std::int64_t step) const { return {first + step * spacing, step}; }
};

/// Adds exp(x) over a row to `total`. At each place, `terms.add(place, weight, sum)` returns `sum`
/// plus that term times `weight`, and then `terms.visit(place, rebase, total)` sees the result.
///
/// Most stretches move the shift of no lane, and have a loop of their own. It gives such lanes the
/// same bits as the general one. Returns whether every stretch was that *calm*.
template <class Lane, class Sum, class Terms>
GRADKERN_LANE bool add_row(RunningTotal<Lane, Sum>& total, const Lane* x, const Row& row,
                           Terms& terms) {
  bool calm = true;
  std::int64_t step = 0;
  do {
    const std::int64_t end = std::min(step + scan_tuning::stretch_steps, row.steps);
    const Lane first = x[row.at(step).pack];
    Lane peak = first;
    for (std::int64_t later = step + 1; later < end; ++later) {
      peak = max(x[row.at(later).pack], peak);
    }
    // An empty total takes its shift from the first element, which needn't count as a move.
    const Mask<Lane> empty = total.shift == -Limits<Scalar<Lane>>::infinity;
    const Lane shift = select(empty, first, total.shift);
    if (all(peak - shift <= Lane(shift_slack))) {
      total.shift = shift;
      total.sum.scale(select(empty, Lane(0), Lane(1)));
      do {
        const Place place = row.at(step);
        const Rebase<Lane> still{Mask<Lane>(false), exp_of_gap(x[place.pack] - shift)};
        total.sum.recent = terms.add(place, still.factor, total.sum.recent);
        terms.visit(place, still, total.value());
      } while (++step < end);
    } else {
      calm = false;
      do {
        const Place place = row.at(step);
        const Rebase<Lane> move = rebase(total.shift, x[place.pack]);
        total.sum.scale(move.own_weight());
        total.sum.recent = terms.add(place, move.other_weight(), total.sum.recent);
        terms.visit(place, move, total.value());
      } while (++step < end);
    }
    total.sum.settle();
  } while (step < row.steps);
  return calm;
}

/// The terms of a plain sum of exp(x).
struct Exponentials {
  template <class Lane>
  GRADKERN_LANE static Lane add(Place /*place*/, Lane weight, Lane sum) {
    return sum + weight;
  }
};

/// Calls `walk.take(state, row)` for each row of a block, with the state of its column. Whole rows
/// all start from the first state, and leave it as it is.
template <class State, class Walk>
GRADKERN_LANE void for_each_row(const Block block, State* states, Walk& walk) {
  const std::int64_t line_packs = std::int64_t{block.steps} * block.columns;
  for (std::int64_t first = 0; first < block.packs(); first += line_packs) {
    for (int column = 0; column < block.columns; ++column) {
      State state = states[block.whole_rows ? 0 : column];
      walk.take(state, {first + column, block.columns, block.steps});
      if (!block.whole_rows) states[column] = state;
    }
  }
}
