// The gradient on a block of packs. The walk forwards turns x and dy into footprints, in place, and
// the walk back turns dy's buffer into dx.

/// The state of one column on the way back.
template <class Lane>
struct RunningAdjoint {
  Carry<Lane, WideSum<Lane>> carry;
  /// With the carry, and of the present stretch alone.
  WalkBack<Lane> walk;
  WalkBack<Lane> stretch;
  /// The quotient of an exclusive scan's first dy, which belongs to the block before.
  Lane overhang;

  GRADKERN_LANE void restart(const Adjoint<Lane>& later) {
    carry = Carry<Lane, WideSum<Lane>>::from(later);
  }
};

/// The buffers of one block. The last three have an entry for each column.
template <class Lane>
struct Trail {
  Lane* x;
  Lane* dy;
  /// Each column's shift at the start of the block, and then at the end of each stretch.
  Lane* shifts;
  const ExpSum<Lane>* starts;
  RunningTotal<Lane>* totals;
  RunningAdjoint<Lane>* adjoints;
};

/// Each dy of an exclusive scan belongs to the total one step earlier.
template <class Lane>
GRADKERN_LANE void make_inclusive(const Trail<Lane>& trail, int first, const Block& block) {
  Lane* const dy = trail.dy + first;
  for (int column = 0; column < block.columns; ++column) {
    const Lane sum = trail.starts[column].sum;
    trail.adjoints[column].overhang = select(sum > 0, divide_by_sum(dy[column], sum), Lane(0));
  }
  const int last_step = (block.steps - 1) * block.columns;
  for (int i = 0; i < last_step; ++i) dy[i] = dy[i + block.columns];
  for (int column = 0; column < block.columns; ++column) dy[last_step + column] = 0;
}

/// Returns whether the walk back needs wide sums.
template <bool Single, class Lane>
GRADKERN_LANE bool lay_trail(const Trail<Lane>& trail, int first, const Block& block,
                             const Lookahead<Lane::width, 3>& ahead) {
  ColumnStates<Single, RunningTotal<Lane>> totals(trail.totals, block);
  Lane* const x = trail.x;
  Lane* const dy = trail.dy;
  Lane* shift = trail.shifts;
  for (int column = 0; column < totals.count(); ++column) {
    totals[column] = RunningTotal<Lane>::from(trail.starts[column]);
    *shift++ = trail.starts[column].shift;
  }
  Lane largest(0);
  walk_forwards(
      first, block, totals, ahead,
      [&](int index, RunningTotal<Lane>& running) {
        running.add(x[index], [&](const ExpSum<Lane>& /*before*/, const Rebase<Lane>& step,
                                  const ExpSum<Lane>& after) {
          largest = max(abs(dy[index]), largest);
          const Footprint<Lane> print = footprint(after, step, x[index], dy[index]);
          x[index] = print.link;
          dy[index] = print.quotient;
        });
      },
      [&](int /*column*/, const ExpSum<Lane>& total) { *shift++ = total.shift; });
  return any(WideSum<Lane>::needed_for(largest));
}

/// The adjoints go on to the start of the block only if `more` precedes it.
template <bool Single, bool Wide, class Lane>
GRADKERN_LANE void retrace(const Trail<Lane>& trail, int first, const Block& block, bool more) {
  constexpr int stretch_steps = scan_tuning::stretch_steps;
  ColumnStates<Single, RunningAdjoint<Lane>> adjoints(trail.adjoints, block);
  const int columns = adjoints.count();
  const Lane* const x = trail.x + first;
  Lane* const dy = trail.dy + first;
  int index = block.steps * columns;
  for (int stretch = (block.steps - 1) / stretch_steps; stretch >= 0; --stretch) {
    const Lane* shifts = trail.shifts + stretch * columns;
    for (int column = 0; column < columns; ++column) {
      RunningAdjoint<Lane>& adjoint = adjoints[column];
      adjoint.walk = WalkBack<Lane>::from(adjoint.carry.total, shifts[columns + column]);
      adjoint.stretch = {};
    }
    while (index > stretch * stretch_steps * columns) {
      for (int column = columns - 1; column >= 0; --column) {
        --index;
        const Footprint<Lane> print{x[index], dy[index]};
        adjoints[column].walk.template pass<Wide>(print);
        adjoints[column].stretch.template pass<Wide>(print);
        dy[index] = adjoints[column].walk.template gradient<Wide>(print);
      }
    }
    for (int column = 0; (stretch > 0 || more) && column < columns; ++column) {
      RunningAdjoint<Lane>& adjoint = adjoints[column];
      const Lane overhang = stretch > 0 ? Lane(0) : adjoint.overhang;
      adjoint.carry.add({-shifts[column], adjoint.stretch.total(overhang)});
    }
  }
  if (more) adjoints.save();
}

template <bool Single, class Lane>
void gradient_block(const Trail<Lane> trail, const Block block, bool exclusive, bool more,
                    const Lookahead<Lane::width, 3>& ahead) {
  for (int line = 0; line < block.lines; ++line) {
    const int first = line * block.steps * block.columns;
    if (exclusive) make_inclusive(trail, first, block);
    bool wide = lay_trail<Single>(trail, first, block, ahead);
    for (int column = 0; column < (Single ? 1 : block.columns); ++column) {
      if (line > 0) trail.adjoints[column].restart(Adjoint<Lane>::empty());
      wide |= any(trail.adjoints[column].carry.total.sum.huge != 0);
    }
    if (wide) {
      retrace<false, true>(trail, first, block, more);
    } else {
      retrace<Single, false>(trail, first, block, more);
    }
  }
}
