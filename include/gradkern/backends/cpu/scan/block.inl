// The arithmetic on a block of packs, in which every lane scans rows of its own.
//
// `Single` says that a block has one column, whose state then stays in registers.

/// A total that takes one element at a time, and goes into its carry after each stretch of them.
template <class Lane, class Sum = Lane>
struct RunningTotal {
  ExpSum<Lane, Sum> total;
  Sum stretch_sum;
  Carry<Lane, Sum> carry;

  GRADKERN_LANE static RunningTotal from(const ExpSum<Lane, Sum>& start) {
    return {start, Sum{}, Carry<Lane, Sum>::from(start)};
  }

  GRADKERN_LANE Rebase<Lane> add(const ExpSum<Lane, Sum>& term) {
    const Rebase<Lane> step = rebase(total.shift, term.shift);
    const Sum added = term.sum * step.other_weight();
    total.sum = mul_add(total.sum, step.own_weight(), added);
    stretch_sum = mul_add(stretch_sum, step.own_weight(), added);
    return step;
  }

  /// Adds exp(x), and calls `visit(before, step, after)`. Both branches give the same bits where
  /// the shift stays.
  template <class Visit>
  GRADKERN_LANE void add(Lane x, const Visit& visit) {
    const ExpSum<Lane> before = total;
    const Lane rise = x - total.shift;
    if (__builtin_expect(all(rise <= Lane(shift_slack)), 1)) {
      const Rebase<Lane> step{Mask<Lane>(false), exp_of_gap(rise)};
      total.sum += step.factor;
      stretch_sum += step.factor;
      visit(before, step, total);
    } else {
      const Rebase<Lane> step = add({x, Lane(1)});
      visit(before, step, total);
    }
  }

  GRADKERN_LANE void end_stretch() {
    carry.add({total.shift, stretch_sum});
    total.sum = carry.total.sum;
    stretch_sum = Sum{};
  }
};

/// The states of a block's columns.
template <bool Single, class State>
class ColumnStates {
 public:
  GRADKERN_LANE ColumnStates(State* states, const Block& block)
      : states_(states), count_(block.columns), only_(*states) {}

  GRADKERN_LANE int count() const { return Single ? 1 : count_; }
  GRADKERN_LANE State& operator[](int column) {
    if constexpr (Single) return only_;
    return states_[column];
  }
  GRADKERN_LANE void save() const {
    if constexpr (Single) *states_ = only_;
  }

 private:
  State* states_;
  int count_;
  State only_;
};

/// Walks one line of a block, from pack `index` on. Calls `add(index, its column's RunningTotal)`
/// for each pack and `mark(column, total)` at the end of each stretch.
template <bool Single, class Total, class Ahead, class Add, class Mark>
GRADKERN_LANE void walk_forwards(int index, const Block& block, ColumnStates<Single, Total>& totals,
                                 const Ahead& ahead, const Add& add, const Mark& mark) {
  constexpr int stretch_steps = scan_tuning::stretch_steps;
  const int phase = static_cast<int>(block.first_step % stretch_steps);
  for (int step = 0; step < block.steps;) {
    for (const int end = std::min(block.steps, step + stretch_steps - phase); step < end; ++step) {
      for (int column = 0; column < totals.count(); ++column, ++index) {
        ahead.fetch(index, Single ? 0 : step);
        add(index, totals[column]);
      }
    }
    for (int column = 0; column < totals.count(); ++column) {
      mark(column, totals[column].total);
      if ((step + phase) % stretch_steps == 0) totals[column].end_stretch();
    }
  }
}

/// Walks every line of a block. The totals go on into the first, and start anew for the others.
template <bool Single, class Total, class Ahead, class Add>
GRADKERN_LANE void walk_lines(const Block& block, ColumnStates<Single, Total>& totals,
                              const Ahead& ahead, const Add& add) {
  for (int line = 0; line < block.lines; ++line) {
    for (int column = 0; line > 0 && column < totals.count(); ++column) {
      totals[column] = Total::from(decltype(Total::total)::empty());
    }
    walk_forwards(line * block.steps * totals.count(), block, totals, ahead, add,
                  [](const auto&...) {});
  }
  totals.save();
}

template <bool Single, class Lane>
void total_block(const Lane* x, const Block block, RunningTotal<Lane>* states,
                 const Lookahead<Lane::width, 1>& ahead) {
  ColumnStates<Single, RunningTotal<Lane>> totals(states, block);
  walk_lines(block, totals, ahead, [=](int index, RunningTotal<Lane>& running) {
    running.add(x[index], [](const auto&...) {});
  });
}

/// Turns x into y. The logarithms get a loop of their own, to shorten the chains of dependence.
template <bool Single, bool Exclusive, class Lane>
void scan_block(Lane* x, Lane* shifts, const Block block, RunningTotal<Lane>* states,
                const Lookahead<Lane::width, 2>& ahead) {
  ColumnStates<Single, RunningTotal<Lane>> totals(states, block);
  walk_lines(block, totals, ahead, [=](int index, RunningTotal<Lane>& running) {
    running.add(x[index], [=](const ExpSum<Lane>& before, const Rebase<Lane>& /*step*/,
                              const ExpSum<Lane>& after) {
      shifts[index] = Exclusive ? before.shift : after.shift;
      x[index] = Exclusive ? before.sum : after.sum;
    });
  });
  for (int i = 0; i < block.packs(); ++i) x[i] = logarithm(ExpSum<Lane>{shifts[i], x[i]});
}
