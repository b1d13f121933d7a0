namespace scan {

#include "gradkern/backends/cpu/scan/block_grad.inl"

template <class Lane>
struct GradientScratch : ScanScratch<Lane> {
  RunningAdjoint<Lane>* adjoints;
  /// The total before each block, for each column.
  ExpSum<Lane>* checkpoints;
  Lane* shifts;

  static std::int64_t packs(const ScanPlan& plan) {
    const std::int64_t marks = ceil_div(plan.block_steps, scan_tuning::stretch_steps) + 1;
    return ScanScratch<Lane>::packs(plan) +
           plan.columns *
               (packs_in<RunningAdjoint<Lane>> + plan.blocks * packs_in<ExpSum<Lane>> + marks);
  }
  GradientScratch(const ScanPlan& plan, Lane* memory)
      : ScanScratch<Lane>(plan, memory),
        adjoints(reinterpret_cast<RunningAdjoint<Lane>*>(memory + ScanScratch<Lane>::packs(plan))),
        checkpoints(reinterpret_cast<ExpSum<Lane>*>(adjoints + plan.columns)),
        shifts(reinterpret_cast<Lane*>(checkpoints + plan.blocks * plan.columns)) {}
};

/// Walks a bundle forwards for its checkpoints, and then takes its blocks from the last to the
/// first. With no `dx`, it only leaves the bundle's adjoints in the scratch.
template <class T>
void retrace_bundle(const ScanPlan& plan, const Bundle<T>& bundle,
                    const LogcumsumexpGradProblem<T>& problem, T* dx,
                    const GradientScratch<PackFor<T>>& scratch) {
  const std::int64_t blocks = plan.blocks;
  for (std::int64_t place = 0; place < blocks; ++place) {
    if (place > 0) add_block(bundle, place - 1, problem.x, problem.exclusive, scratch);
    for (int column = 0; column < plan.columns; ++column) {
      scratch.checkpoints[place * plan.columns + column] = scratch.totals[column].total;
    }
  }
  using Lane = PackFor<T>;
  const auto gradient =
      bundle.columns() == 1 ? gradient_block<true, Lane> : gradient_block<false, Lane>;
  for (std::int64_t place = blocks - 1; place >= 0; --place) {
    const Block block = bundle.block(place);
    bundle.read(scan_x, problem.x, block, scratch.values);
    bundle.read(scan_seed, problem.dy, block, scratch.partners);
    if (problem.exclusive) bundle.mask_row_ends(block, scratch.values);
    const Stream<Lane::width> next_x = bundle.stream(scan_x, problem.x, place - 1);
    gradient({scratch.values, scratch.partners, scratch.shifts,
              scratch.checkpoints + place * plan.columns, scratch.totals, scratch.adjoints},
             block, problem.exclusive, place > 0 || !dx,
             {{next_x, bundle.stream(scan_seed, problem.dy, place - 1, blocks - 1),
               dx ? bundle.stream(scan_output, dx, place) : next_x}});
    if (dx) bundle.write(dx, block, scratch.partners);
  }
}

template <class T>
void backward(const CpuContext& context, const LogcumsumexpGradProblem<T>& problem) {
  using Lane = PackFor<T>;
  const ScanPlan plan = plan_bundles(problem, {Lane::width, vector_bytes, context.threads(), true});
  const ScanWorkspace<Lane> workspace(
      context, plan, plan.table_size() * (packs_in<ExpSum<Lane>> + packs_in<Adjoint<Lane>>),
      GradientScratch<Lane>::packs(plan));
  ExpSum<Lane>* before = nullptr;
  Adjoint<Lane>* after = nullptr;

  const auto walk = [&](T* dx) {
    workspace.for_each_bundle([&](std::int64_t index, Lane* memory) {
      const GradientScratch<Lane> scratch(plan, memory);
      const std::int64_t entry = index * plan.columns;
      scratch.start(plan, before, index);
      for (int column = 0; column < plan.columns; ++column) {
        scratch.adjoints[column].restart(dx && after ? after[entry + column]
                                                     : Adjoint<Lane>::empty());
        scratch.adjoints[column].overhang = 0;
      }
      retrace_bundle(plan, Bundle<T>(plan, index), problem, dx, scratch);
      for (int column = 0; !dx && column < plan.columns; ++column) {
        after[entry + column] = scratch.adjoints[column].carry.total;
      }
    });
  };
  if (plan.pieces > 1) {
    before = reinterpret_cast<ExpSum<Lane>*>(workspace.tables());
    after = reinterpret_cast<Adjoint<Lane>*>(before + plan.table_size());
    walk_bundles<T>(
        plan, workspace, before, false,
        [&](const Bundle<T>& bundle, std::int64_t place, const ScanScratch<Lane>& scratch,
            bool /*writes*/) { add_block(bundle, place, problem.x, false, scratch); });
    walk(nullptr);
    join_pieces(plan, after, true);
  }
  walk(problem.dx);
}

}  // namespace scan

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpGradProblem<T>& problem) {
  scan::backward(context, problem);
}
