// The forward passes over a tile of packs, in which every lane scans rows of its own.

template <class Lane>
struct ReduceRows : Exponentials {
  const Lane* x;
  const Prefetcher<Lane::width>& next;

  GRADKERN_LANE void process(RunningTotal<Lane>& total, const TileRow& row) {
    add_row(total, x, row, *this);
  }
  GRADKERN_LANE void visit(PackIndex at, const auto&... /*results*/) { next.fetch(at); }
};

/// Adds the tile's x to the carries.
template <class Lane>
[[gnu::noinline]] void reduce_tile(const ScanTile& tile, const ScanScratch<Lane>& scratch,
                                   const Prefetcher<Lane::width>& __restrict next) {
  ReduceRows<Lane> rows{{}, scratch.x, next};
  for_each_row(tile, scratch.carries, rows);
}

/// Leaves the sum of each step's total in place of x, and its shift in `shifts`.
template <class Lane>
struct ScanRows : Exponentials {
  Lane* x;
  Lane* shifts;
  bool exclusive;
  const Prefetcher<Lane::width>& next;

  GRADKERN_LANE void process(RunningTotal<Lane>& total, const TileRow& row) {
    if (exclusive) visit(row.at(-1), {}, total.value());
    add_row(total, x, row, *this);
  }
  GRADKERN_LANE void visit(PackIndex at, const Rebase<Lane>& /*move*/, const ExpSum<Lane>& total) {
    next.fetch(at);
    shifts[at.pack] = total.shift;
    x[at.pack] = total.sum;
  }
};

/// Turns x into y, and returns where y starts: a step before x in an exclusive scan. The logarithms
/// get a loop of their own, to shorten the chains of dependence.
template <class Lane>
[[gnu::noinline]] Lane* scan_tile(const ScanTile& tile, const ScanScratch<Lane>& scratch,
                                  bool exclusive, const Prefetcher<Lane::width>& __restrict next_x,
                                  const Prefetcher<Lane::width>& __restrict output) {
  ScanRows<Lane> rows{{}, scratch.x, scratch.extras, exclusive, next_x};
  for_each_row(tile, scratch.carries, rows);
  const int lag = exclusive ? tile.columns : 0;
  Lane* const y = scratch.x - lag;
  const Lane* const shifts = scratch.extras - lag;
  const std::int64_t packs = tile.packs();
  // Counting the steps is slower, so it is done only if the prefetcher needs them.
  const std::int64_t run = output.per_step != 0 ? tile.columns : packs;
  for (PackIndex at{}; at.pack < packs; ++at.step) {
    for (const std::int64_t end = at.pack + run; at.pack < end; ++at.pack) {
      output.fetch(at);
      y[at.pack] = logarithm(ExpSum<Lane>{shifts[at.pack], y[at.pack]});
    }
  }
  return y;
}
