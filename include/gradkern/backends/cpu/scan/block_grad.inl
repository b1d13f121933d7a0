// The gradient on a block of packs. The walk forwards turns x and dy into footprints, in place, and
// the walk back turns dy's buffer into dx.

template <class Lane>
using AdjointCarry = Carry<Lane, WideSum<Lane>>;

/// One column of one line of a block.
template <class Lane>
class Trail {
 public:
  GRADKERN_LANE Trail(Lane* x, Lane* dy, const Block& block) : x_(x), dy_(dy), block_(block) {}

  /// `start` is the total of the steps before the block.
  GRADKERN_LANE void lay(const ExpSum<Lane>& start, bool exclusive) {
    const std::int64_t columns = block_.columns;
    overhang_ = 0;
    if (exclusive) {
      // Each dy belongs to the total one step earlier.
      overhang_ = select(start.sum > 0, divide_by_sum(dy_[0], start.sum), Lane(0));
      for (int step = 1; step < block_.steps; ++step)
        dy_[(step - 1) * columns] = dy_[step * columns];
      dy_[(block_.steps - 1) * columns] = 0;
    }
    Lane largest(0);
    auto carry = Carry<Lane>::from(start);
    Lane* const x = x_;
    Lane* const dy = dy_;
    shifts_[0] = start.shift;
    Lane* shift = shifts_;
    walk_forwards(
        x, 0, block_, carry, false,
        [&](std::int64_t index, const ExpSum<Lane>& /*before*/, const Rebase<Lane>& step,
            const ExpSum<Lane>& after) {
          const Footprint<Lane> print = footprint(after, step, x[index], dy[index]);
          x[index] = print.link;
          dy[index] = print.quotient;
          largest = max(abs(print.quotient), largest);
        },
        [&](const ExpSum<Lane>& total) { *++shift = total.shift; });
    wide_ = any(WideSum<Lane>::needed_for(largest));
  }

  /// The adjoint goes on to the start of the block only if `more` precedes it.
  GRADKERN_LANE void retrace(AdjointCarry<Lane>& adjoint, bool more) {
    if (wide_ || any(adjoint.total.sum.huge != 0)) {
      walk_back<true>(adjoint, more);
    } else {
      walk_back<false>(adjoint, more);
    }
  }

 private:
  static constexpr int stretch_steps = scan_tuning::stretch_steps;

  template <bool Wide>
  GRADKERN_LANE void walk_back(AdjointCarry<Lane>& adjoint, bool more) {
    const std::int64_t columns = block_.columns;
    const Lane* const x = x_;
    Lane* const dy = dy_;
    std::int64_t index = block_.steps * columns;
    for (int stretch = (block_.steps - 1) / stretch_steps; stretch >= 0; --stretch) {
      auto walk = WalkBack<Lane, Wide>::from(adjoint.total, shifts_[stretch + 1]);
      WalkBack<Lane, Wide> own{};
      while (index != stretch * stretch_steps * columns) {
        index -= columns;
        const Footprint<Lane> print{x[index], dy[index]};
        walk.pass(print);
        own.pass(print);
        dy[index] = walk.gradient(print);
      }
      if (stretch > 0) {
        adjoint.add({-shifts_[stretch], own.total()});
      } else if (more) {
        adjoint.add({-shifts_[0], own.total() + WideSum<Lane>::of(overhang_)});
      }
    }
  }

  /// At the start of each stretch, and at the end of the last.
  Lane shifts_[scan_tuning::gradient_block_packs / stretch_steps + 1];
  Lane overhang_;
  Lane* x_;
  Lane* dy_;
  Block block_;
  bool wide_ = false;
};

/// `starts` and `adjoints` have an entry for each column.
template <class Lane>
void gradient_block(Lane* x, Lane* dy, const Block block, const ExpSum<Lane>* starts,
                    AdjointCarry<Lane>* adjoints, bool exclusive, bool more) {
  for (int line = 0; line < block.lines; ++line) {
    for (int column = 0; column < block.columns; ++column) {
      const int first = line * block.steps * block.columns + column;
      Trail<Lane> trail(x + first, dy + first, block);
      trail.lay(starts[column], exclusive);
      AdjointCarry<Lane> adjoint = adjoints[column];
      trail.retrace(adjoint, more);
      if (more) adjoints[column] = adjoint;
    }
  }
}
