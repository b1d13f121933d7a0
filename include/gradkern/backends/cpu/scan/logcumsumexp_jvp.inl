namespace scan {

/// Leaves the tangent of each total in place of tx.
template <class Lane>
struct TangentRows {
  const Lane* x;
  Lane* tx;
  bool exclusive;
  const Prefetcher<Lane::width> (&next)[3];

  GRADKERN_LANE void process(RunningTotal<Lane, DualSum<Lane>>& total, const TileRow& row) {
    if (exclusive) visit(row.at(-1), {}, total.value());
    add_row(total, x, row, *this);
  }
  GRADKERN_LANE DualSum<Lane> add(PackIndex at, Lane weight, DualSum<Lane> sum) const {
    return mul_add(dual_term(x[at.pack], tx[at.pack]).sum, weight, sum);
  }
  GRADKERN_LANE void visit(PackIndex at, const Rebase<Lane>& /*move*/,
                           const DualTotal<Lane>& total) {
#pragma GCC unroll 3
    for (const auto& operand : next) operand.fetch(at);
    tx[at.pack] = tangent_of_logarithm(total);
  }
};

/// Turns tx into ty, and returns where ty starts, as `scan_tile` does.
template <class Lane>
[[gnu::noinline]] Lane* tangent_tile(const ScanTile& tile,
                                     const ScanScratch<Lane, DualSum<Lane>>& scratch,
                                     bool exclusive, const Prefetcher<Lane::width> (&next)[3]) {
  TangentRows<Lane> rows{scratch.x, scratch.extras, exclusive, next};
  for_each_row(tile, scratch.carries, rows);
  return scratch.extras - (exclusive ? tile.columns : 0);
}

}  // namespace scan

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpJvpProblem<T>& problem) {
  using namespace scan;
  using Sum = DualSum<PackFor<T>>;
  const auto add = [&](const ScanTask<T>& task, std::int64_t tile_index,
                       const ScanScratch<PackFor<T>, Sum>& scratch, bool writes_output) {
    const ScanTile tile = task.tile(tile_index);
    task.read(scan_x, problem.x, tile, scratch.x);
    task.read(scan_seed, problem.tx, tile, scratch.extras);
    auto* ty = tangent_tile(tile, scratch, problem.exclusive,
                            {task.prefetcher(scan_x, problem.x, tile_index + 1),
                             task.prefetcher(scan_seed, problem.tx, tile_index + 1),
                             writes_output ? task.prefetcher(scan_output, problem.ty, tile_index)
                                           : task.prefetcher(scan_x, problem.x, tile_index)});
    if (writes_output) task.write(problem.ty, tile, ty);
  };
  scan_forwards<T, Sum>(context, problem, add);
}
