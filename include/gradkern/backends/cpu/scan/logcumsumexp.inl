// clang-format off
#include "gradkern/backends/cpu/scan/math.inl"

namespace scan {

#include "gradkern/backends/cpu/scan/transpose.inl"
#include "gradkern/backends/cpu/scan/nested.inl"
#include "gradkern/backends/cpu/scan/lookahead.inl"
#include "gradkern/backends/cpu/scan/bundle.inl"
#include "gradkern/backends/cpu/scan/stretch.inl"
#include "gradkern/backends/cpu/scan/workspace.inl"
#include "gradkern/backends/cpu/scan/block.inl"
#include "gradkern/backends/cpu/scan/pieces.inl"
// clang-format on

/// Adds one block to the totals.
template <class T>
void add_block(const Bundle<T>& bundle, std::int64_t index, const T* x, bool mask_row_ends,
               const ScanScratch<PackFor<T>>& scratch) {
  const Block block = bundle.block(index);
  bundle.read(scan_x, x, block, scratch.values);
  if (mask_row_ends) bundle.mask_row_ends(block, scratch.values);
  total_block(block, scratch, bundle.lookahead(scan_x, x, index + 1));
}

/// Takes every bundle from its first block to its last, with `add(bundle, place, scratch, writes)`.
/// Unless it `writes`, that only adds a block to the totals, and `table` is filled with the total
/// before each piece. Otherwise the totals start from `table`, if there is one.
template <class T, class Lane, class Sum, class Add>
void walk_bundles(const ScanPlan& plan, const ScanWorkspace<Lane>& workspace,
                  ExpSum<Lane, Sum>* table, bool writes, const Add& add) {
  workspace.for_each_bundle(!writes, [&](std::int64_t index, Lane* memory) {
    const Bundle<T> bundle(plan, index);
    const ScanScratch<Lane, Sum> scratch(plan, memory);
    scratch.start(plan, writes ? table : nullptr, index);
    for (std::int64_t place = 0; place < plan.blocks; ++place) add(bundle, place, scratch, writes);
    for (int column = 0; !writes && column < plan.columns; ++column) {
      table[index * plan.columns + column] = scratch.totals[column].value();
    }
  });
  if (!writes) join_pieces(plan, table, false);
}

/// A whole scan, with `add` as in `walk_bundles`.
template <class T, class Sum, class Add>
void scan_forwards(const CpuContext& context, const ScanLayout<3>& layout, const Add& add) {
  using Lane = PackFor<T>;
  using Total = ExpSum<Lane, Sum>;
  constexpr int inputs = std::is_same_v<Sum, Lane> ? 1 : 2;
  const ScanPlan plan =
      plan_bundles(layout, {Lane::width, vector_bytes, context.threads(), inputs});
  const ScanWorkspace<Lane> workspace(context, plan, plan.table_size() * packs_in<Total>,
                                      ScanScratch<Lane, Sum>::packs(plan));
  auto* before = plan.pieces > 1 ? reinterpret_cast<Total*>(workspace.tables()) : nullptr;
  if (before) walk_bundles<T>(plan, workspace, before, false, add);
  walk_bundles<T>(plan, workspace, before, true, add);
}

}  // namespace scan

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpProblem<T>& problem) {
  using namespace scan;
  using Lane = PackFor<T>;
  const auto add = [&](const Bundle<T>& bundle, std::int64_t place,
                       const ScanScratch<Lane>& scratch, bool writes) {
    if (!writes) return add_block(bundle, place, problem.x, false, scratch);
    const Block block = bundle.block(place);
    bundle.read(scan_x, problem.x, block, scratch.values);
    Lane* y = scan_block(block, scratch, problem.exclusive,
                         bundle.lookahead(scan_x, problem.x, place + 1),
                         bundle.lookahead(scan_output, problem.y, place));
    bundle.write(problem.y, block, y);
  };
  scan_forwards<T, Lane>(context, with_seed(problem), add);
}
