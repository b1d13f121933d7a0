// The arithmetic on a block of packs, in which every lane scans rows of its own.

/// Calls `visit(index, before, step, after)` for each step of the column that starts at `index`,
/// and `rest(total)` after each stretch. The carry goes on to the end of the block only if `more`
/// follows.
template <class Lane, class Visit, class Rest>
GRADKERN_LANE void walk_forwards(const Lane* x, std::int64_t index, const Block& block,
                                 Carry<Lane>& carry, bool more, const Visit& visit,
                                 const Rest& rest) {
  const std::int64_t columns = block.columns;
  for (int left = block.steps; left > 0; left -= scan_tuning::stretch_steps) {
    ExpSum<Lane> total = carry.total;
    Lane own_sum(0);
    const std::int64_t end = index + std::min(left, scan_tuning::stretch_steps) * columns;
    for (; index != end; index += columns) {
      const ExpSum<Lane> before = total;
      const Rebase<Lane> step = append(total, x[index]);
      own_sum = mul_add(own_sum, step.own_weight(), step.other_weight());
      visit(index, before, step, total);
    }
    rest(total);
    if (more || left > scan_tuning::stretch_steps) carry.add({total.shift, own_sum});
  }
}

/// Adds each column of `x` to its carry.
template <class Lane>
void total_block(const Lane* x, const Block& block, Carry<Lane>* carries) {
  const std::int64_t columns = block.columns;
  for (int column = 0; column < block.columns; ++column) {
    for (int first = 0; first < block.steps; first += scan_tuning::stretch_steps) {
      const Lane* stretch = x + (first * columns + column);
      const int steps = std::min(block.steps - first, scan_tuning::stretch_steps);
      Lane peak(-Limits<Scalar<Lane>>::infinity);
      for (int step = 0; step < steps; ++step) peak = max(stretch[step * columns], peak);
      ExpSum<Lane> total{peak, 0};
      for (int step = 0; step < steps; ++step) append_below(total, stretch[step * columns]);
      carries[column].add(total);
    }
  }
}

/// Turns x into y. The logarithms get a loop of their own, to shorten the chains of dependence.
template <bool Exclusive, class Lane>
void scan_block(Lane* x, Lane* shifts, const Block block, Carry<Lane>* carries, bool more) {
  for (int line = 0; line < block.lines; ++line) {
    for (int column = 0; column < block.columns; ++column) {
      Carry<Lane> carry = carries[column];
      walk_forwards(
          x, line * block.steps * block.columns + column, block, carry, more,
          [=](std::int64_t index, const ExpSum<Lane>& before, const Rebase<Lane>& /*step*/,
              const ExpSum<Lane>& after) {
            shifts[index] = Exclusive ? before.shift : after.shift;
            x[index] = Exclusive ? before.sum : after.sum;
          },
          [](const ExpSum<Lane>& /*total*/) {});
      if (more) carries[column] = carry;
    }
  }
  for (int i = 0; i < block.packs(); ++i) x[i] = logarithm(ExpSum<Lane>{shifts[i], x[i]});
}
