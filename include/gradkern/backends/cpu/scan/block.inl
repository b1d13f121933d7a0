// The forward walks over a block of packs, in which every lane scans rows of its own.

template <class Lane>
struct Totalling : Exponentials {
  const Lane* x;
  const Lookahead<Lane::width>& ahead;

  GRADKERN_LANE void take(RunningTotal<Lane>& total, const Row& row) {
    add_row(total, x, row, *this);
  }
  GRADKERN_LANE void visit(Place place, const auto&... /*results*/) { ahead.fetch(place); }
};

/// Adds x to the totals.
template <class Lane>
[[gnu::noinline]] void total_block(const Block& block, const ScanScratch<Lane>& scratch,
                                   const Lookahead<Lane::width>& __restrict ahead) {
  Totalling<Lane> walk{{}, scratch.values, ahead};
  for_each_row(block, scratch.totals, walk);
}

/// Leaves the sum of each total in place of x.
template <class Lane>
struct Summing : Exponentials {
  Lane* x;
  Lane* shifts;
  bool exclusive;
  const Lookahead<Lane::width>& ahead;

  GRADKERN_LANE void take(RunningTotal<Lane>& total, const Row& row) {
    if (exclusive) visit(row.at(-1), {}, total.value());
    add_row(total, x, row, *this);
  }
  GRADKERN_LANE void visit(Place place, const Rebase<Lane>& /*move*/, const ExpSum<Lane>& total) {
    ahead.fetch(place);
    shifts[place.pack] = total.shift;
    x[place.pack] = total.sum;
  }
};

/// Turns x into y, and returns where that starts: a step before x in an exclusive scan. The
/// logarithms get a loop of their own, to shorten the chains of dependence.
template <class Lane>
[[gnu::noinline]] Lane* scan_block(const Block& block, const ScanScratch<Lane>& scratch,
                                   bool exclusive, const Lookahead<Lane::width>& __restrict next_x,
                                   const Lookahead<Lane::width>& __restrict output) {
  Summing<Lane> walk{{}, scratch.values, scratch.partners, exclusive, next_x};
  for_each_row(block, scratch.totals, walk);
  const int lag = exclusive ? block.columns : 0;
  Lane* const y = scratch.values - lag;
  const Lane* const shifts = scratch.partners - lag;
  const std::int64_t packs = block.packs();
  // Going step by step is slower, so it is only for a lookahead that needs it.
  const std::int64_t run = output.per_step != 0 ? block.columns : packs;
  for (Place place{}; place.pack < packs; ++place.step) {
    for (const std::int64_t end = place.pack + run; place.pack < end; ++place.pack) {
      output.fetch(place);
      y[place.pack] = logarithm(ExpSum<Lane>{shifts[place.pack], y[place.pack]});
    }
  }
  return y;
}
