// clang-format off
#include "gradkern/backends/cpu/scan/math.inl"

namespace scan {

#include "gradkern/backends/cpu/scan/transpose.inl"
#include "gradkern/backends/cpu/scan/lookahead.inl"
#include "gradkern/backends/cpu/scan/bundle.inl"
#include "gradkern/backends/cpu/scan/block.inl"
#include "gradkern/backends/cpu/scan/pieces.inl"
#include "gradkern/backends/cpu/scan/workspace.inl"
// clang-format on

/// Adds one block to the totals.
template <class T>
void add_block(const Bundle<T>& bundle, std::int64_t index, const T* x, bool mask_row_ends,
               const ScanScratch<PackFor<T>>& scratch) {
  using Lane = PackFor<T>;
  const Block block = bundle.block(index);
  bundle.read(scan_x, x, block, scratch.values);
  if (mask_row_ends) bundle.mask_row_ends(block, scratch.values);
  const auto add = block.columns == 1 ? total_block<true, Lane> : total_block<false, Lane>;
  add(scratch.values, block, scratch.totals, {{bundle.stream(scan_x, x, index + 1)}});
}

/// Fills `table` with the total of everything before each piece.
template <class T, class Lane>
void total_pieces(const ScanPlan& plan, const ScanWorkspace<Lane>& workspace, const T* x,
                  ExpSum<Lane>* table) {
  workspace.for_each_bundle([&](std::int64_t index, Lane* memory) {
    const Bundle<T> bundle(plan, index);
    const ScanScratch<Lane> scratch(plan, memory);
    scratch.start(plan, nullptr, index);
    for (std::int64_t block = 0; block < plan.blocks; ++block) {
      add_block(bundle, block, x, false, scratch);
    }
    for (int column = 0; column < plan.columns; ++column) {
      table[index * plan.columns + column] = scratch.totals[column].total;
    }
  });
  join_pieces(plan, table, false);
}

template <class T>
void forward(const CpuContext& context, const LogcumsumexpProblem<T>& problem) {
  using Lane = PackFor<T>;
  const ScanPlan plan =
      plan_bundles(with_dy(problem), {Lane::width, vector_bytes, context.threads(), false});
  const ScanWorkspace<Lane> workspace(context, plan, plan.table_size() * packs_in<ExpSum<Lane>>,
                                      ScanScratch<Lane>::packs(plan));
  auto* before = plan.pieces > 1 ? reinterpret_cast<ExpSum<Lane>*>(workspace.tables()) : nullptr;
  if (before) total_pieces(plan, workspace, problem.x, before);

  workspace.for_each_bundle([&](std::int64_t index, Lane* memory) {
    const Bundle<T> bundle(plan, index);
    const ScanScratch<Lane> scratch(plan, memory);
    scratch.start(plan, before, index);
    const bool single = bundle.columns() == 1;
    const auto scan_next =
        problem.exclusive
            ? (single ? scan_block<true, true, Lane> : scan_block<false, true, Lane>)
            : (single ? scan_block<true, false, Lane> : scan_block<false, false, Lane>);
    for (std::int64_t place = 0; place < plan.blocks; ++place) {
      const Block block = bundle.block(place);
      bundle.read(scan_x, problem.x, block, scratch.values);
      scan_next(scratch.values, scratch.partners, block, scratch.totals,
                {{bundle.stream(scan_x, problem.x, place + 1),
                  bundle.stream(scan_output, problem.y, place)}});
      bundle.write(problem.y, block, scratch.values);
    }
  });
}

}  // namespace scan

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpProblem<T>& problem) {
  scan::forward(context, problem);
}
