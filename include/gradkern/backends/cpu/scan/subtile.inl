// A row is added up in registers, a *subtile* of consecutive steps at a time. The functions that
// loop over a tile are kept out of line, or their loops would run out of registers.

/// A sum in two parts. A subtile's terms go into `recent`, which is then added to `earlier` by
/// Kahan's compensated summation.
template <class Sum>
struct RunningSum {
  Sum earlier;
  Sum recent;

  GRADKERN_LANE Sum value() const { return earlier + recent; }

  template <class Lane>
  GRADKERN_LANE void scale(Lane weight) {
    earlier = earlier * weight;
    recent = recent * weight;
  }
  GRADKERN_LANE void compensate() {
    const Sum sum = value();
    recent = finite_or_zero(earlier + -sum + recent);
    earlier = sum;
  }
};

/// A row's carry. Unlike math/exp_sum.inl's Carry, it compensates only once in each subtile.
template <class Lane, class Sum = Lane>
struct RunningTotal {
  Lane shift;
  RunningSum<Sum> sum;

  GRADKERN_LANE static RunningTotal from(const ExpSum<Lane, Sum>& start) {
    return {start.shift, {start.sum, Sum{}}};
  }
  GRADKERN_LANE ExpSum<Lane, Sum> value() const { return {shift, sum.value()}; }
};

/// The packs of one row of a tile.
struct TileRow {
  std::int64_t first;
  std::int64_t spacing;
  std::int64_t steps;

  GRADKERN_LANE PackIndex at(std::int64_t step) const { return {first + step * spacing, step}; }
};

/// Adds exp(x) over a row to `total`. At each step, `terms.add(at, weight, sum)` returns `sum` plus
/// that term times `weight`, and then `terms.visit(at, rebase, total)` sees the result.
///
/// Most subtiles have a *fixed shift*: it moves in no lane. They have a faster loop, which gives
/// the same bits as the general one. Returns whether every subtile had a fixed shift.
template <class Lane, class Sum, class Terms>
GRADKERN_LANE bool add_row(RunningTotal<Lane, Sum>& total, const Lane* x, const TileRow& row,
                           Terms& terms) {
  bool fixed_shift = true;
  std::int64_t step = 0;
  do {
    const std::int64_t end = std::min(step + scan_tuning::subtile_steps, row.steps);
    const Lane first = x[row.at(step).pack];
    Lane largest = first;
    for (std::int64_t later = step + 1; later < end; ++later) {
      largest = max(x[row.at(later).pack], largest);
    }
    // An empty total takes its shift from the first element, which needn't count as a move.
    const Mask<Lane> empty = total.shift == -Limits<Scalar<Lane>>::infinity;
    const Lane shift = select(empty, first, total.shift);
    if (all(largest - shift <= Lane(shift_slack))) {
      total.shift = shift;
      total.sum.scale(select(empty, Lane(0), Lane(1)));
      do {
        const PackIndex at = row.at(step);
        const Rebase<Lane> no_move{Mask<Lane>(false), exp_of_gap(x[at.pack] - shift)};
        total.sum.recent = terms.add(at, no_move.factor, total.sum.recent);
        terms.visit(at, no_move, total.value());
      } while (++step < end);
    } else {
      fixed_shift = false;
      do {
        const PackIndex at = row.at(step);
        const Rebase<Lane> move = rebase(total.shift, x[at.pack]);
        total.sum.scale(move.own_weight());
        total.sum.recent = terms.add(at, move.other_weight(), total.sum.recent);
        terms.visit(at, move, total.value());
      } while (++step < end);
    }
    total.sum.compensate();
  } while (step < row.steps);
  return fixed_shift;
}

/// The terms of a plain sum of exp(x).
struct Exponentials {
  template <class Lane>
  GRADKERN_LANE static Lane add(PackIndex /*at*/, Lane weight, Lane sum) {
    return sum + weight;
  }
};

/// Calls `rows.process(state, row)` for each row of a tile, with the state of its column. Whole
/// rows all start from the first state, and leave it as it is.
template <class State, class Rows>
GRADKERN_LANE void for_each_row(const ScanTile tile, State* states, Rows& rows) {
  const std::int64_t line_packs = std::int64_t{tile.steps} * tile.columns;
  for (std::int64_t first = 0; first < tile.packs(); first += line_packs) {
    for (int column = 0; column < tile.columns; ++column) {
      State state = states[tile.whole_rows ? 0 : column];
      rows.process(state, {first + column, tile.columns, tile.steps});
      if (!tile.whole_rows) states[column] = state;
    }
  }
}
