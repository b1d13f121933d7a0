namespace scan {

/// Adds a block of x and tx to the totals, and turns x into ty.
template <class Lane>
void tangent_block(const ScanScratch<Lane, DualSum<Lane>> scratch, const Block block,
                   bool exclusive, const Lookahead<Lane::width, 3>& ahead) {
  using Total = RunningTotal<Lane, DualSum<Lane>>;
  ColumnStates<false, Total> totals(scratch.totals, block);
  walk_lines(block, totals, ahead, [&](int index, Total& running) {
    const DualTotal<Lane> before = running.total;
    running.add(dual_term(scratch.values[index], scratch.partners[index]));
    scratch.values[index] = tangent_of_logarithm(exclusive ? before : running.total);
  });
}

template <class T>
void forward(const CpuContext& context, const LogcumsumexpJvpProblem<T>& problem) {
  using Sum = DualSum<PackFor<T>>;
  const auto add = [&](const Bundle<T>& bundle, std::int64_t place,
                       const ScanScratch<PackFor<T>, Sum>& scratch, bool writes) {
    const Block block = bundle.block(place);
    bundle.read(scan_x, problem.x, block, scratch.values);
    bundle.read(scan_seed, problem.tx, block, scratch.partners);
    const auto next_x = bundle.stream(scan_x, problem.x, place + 1);
    tangent_block(scratch, block, problem.exclusive,
                  {{next_x, bundle.stream(scan_seed, problem.tx, place + 1),
                    writes ? bundle.stream(scan_output, problem.ty, place) : next_x}});
    if (writes) bundle.write(problem.ty, block, scratch.values);
  };
  scan_forwards<T, Sum>(context, problem, add);
}

}  // namespace scan

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpJvpProblem<T>& problem) {
  scan::forward(context, problem);
}
