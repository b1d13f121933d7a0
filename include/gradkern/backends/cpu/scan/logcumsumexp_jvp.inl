namespace scan {

/// Leaves the tangent of each total in place of tx.
template <class Lane>
struct PushingForward {
  const Lane* x;
  Lane* tx;
  bool exclusive;
  const Lookahead<Lane::width> (&ahead)[3];

  GRADKERN_LANE void take(RunningTotal<Lane, DualSum<Lane>>& total, const Row& row) {
    if (exclusive) visit(row.at(-1), {}, total.value());
    add_row(total, x, row, *this);
  }
  GRADKERN_LANE DualSum<Lane> add(Place place, Lane weight, DualSum<Lane> sum) const {
    return mul_add(dual_term(x[place.pack], tx[place.pack]).sum, weight, sum);
  }
  GRADKERN_LANE void visit(Place place, const Rebase<Lane>& /*move*/,
                           const DualTotal<Lane>& total) {
#pragma GCC unroll 3
    for (const auto& operand : ahead) operand.fetch(place);
    tx[place.pack] = tangent_of_logarithm(total);
  }
};

/// Turns tx into ty, and returns where that starts, as `scan_block` does.
template <class Lane>
[[gnu::noinline]] Lane* tangent_block(const Block& block,
                                      const ScanScratch<Lane, DualSum<Lane>>& scratch,
                                      bool exclusive, const Lookahead<Lane::width> (&ahead)[3]) {
  PushingForward<Lane> walk{scratch.values, scratch.partners, exclusive, ahead};
  for_each_row(block, scratch.totals, walk);
  return scratch.partners - (exclusive ? block.columns : 0);
}

}  // namespace scan

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpJvpProblem<T>& problem) {
  using namespace scan;
  using Sum = DualSum<PackFor<T>>;
  const auto add = [&](const Bundle<T>& bundle, std::int64_t place,
                       const ScanScratch<PackFor<T>, Sum>& scratch, bool writes) {
    const Block block = bundle.block(place);
    bundle.read(scan_x, problem.x, block, scratch.values);
    bundle.read(scan_seed, problem.tx, block, scratch.partners);
    auto* ty = tangent_block(block, scratch, problem.exclusive,
                             {bundle.lookahead(scan_x, problem.x, place + 1),
                              bundle.lookahead(scan_seed, problem.tx, place + 1),
                              writes ? bundle.lookahead(scan_output, problem.ty, place)
                                     : bundle.lookahead(scan_x, problem.x, place)});
    if (writes) bundle.write(problem.ty, block, ty);
  };
  scan_forwards<T, Sum>(context, problem, add);
}
