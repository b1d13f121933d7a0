// clang-format off
#include "gradkern/backends/cpu/scan/math.inl"

namespace scan {

#include "gradkern/backends/cpu/scan/transpose.inl"
#include "gradkern/backends/cpu/scan/nested.inl"
#include "gradkern/backends/cpu/scan/prefetcher.inl"
#include "gradkern/backends/cpu/scan/task.inl"
#include "gradkern/backends/cpu/scan/subtile.inl"
#include "gradkern/backends/cpu/scan/workspace.inl"
#include "gradkern/backends/cpu/scan/tile.inl"
#include "gradkern/backends/cpu/scan/chunks.inl"
// clang-format on

/// Adds one tile to the carries.
template <class T>
void add_tile(const ScanTask<T>& task, std::int64_t index, const T* x, bool mask_row_ends,
              const ScanScratch<PackFor<T>>& scratch) {
  const ScanTile tile = task.tile(index);
  task.read(scan_x, x, tile, scratch.x);
  if (mask_row_ends) task.mask_row_ends(tile, scratch.x);
  reduce_tile(tile, scratch, task.prefetcher(scan_x, x, index + 1));
}

/// Calls `add(task, tile_index, scratch, writes_output)` on every tile of every task, in order. If
/// the pass writes output, the carries start from the prefixes in `table`, where there is a table.
/// Otherwise `add` only updates the carries, and the pass fills `table` with each chunk's prefix.
template <class T, class Lane, class Sum, class Add>
void forward_pass(const ScanPlan& plan, const ScanWorkspace<Lane>& workspace,
                  ExpSum<Lane, Sum>* table, bool writes_output, const Add& add) {
  workspace.for_each_task(!writes_output, [&](std::int64_t index, Lane* memory) {
    const ScanTask<T> task(plan, index);
    const ScanScratch<Lane, Sum> scratch(plan, memory);
    scratch.start(plan, writes_output ? table : nullptr, index);
    for (std::int64_t tile = 0; tile < plan.tiles; ++tile) add(task, tile, scratch, writes_output);
    for (int column = 0; !writes_output && column < plan.columns; ++column) {
      table[index * plan.columns + column] = scratch.carries[column].value();
    }
  });
  if (!writes_output) scan_partial_totals(plan, table, false);
}

/// A whole scan, with `add` as in `forward_pass`. Split rows take two passes: reduce, then scan.
template <class T, class Sum, class Add>
void scan_forwards(const CpuContext& context, const ScanLayout<3>& layout, const Add& add) {
  using Lane = PackFor<T>;
  using Total = ExpSum<Lane, Sum>;
  constexpr int inputs = std::is_same_v<Sum, Lane> ? 1 : 2;
  const ScanPlan plan = plan_scan(layout, {Lane::width, vector_bytes, context.threads(), inputs});
  const ScanWorkspace<Lane> workspace(context, plan, plan.table_size() * packs_in<Total>,
                                      ScanScratch<Lane, Sum>::packs(plan));
  auto* prefixes = plan.chunks > 1 ? reinterpret_cast<Total*>(workspace.tables()) : nullptr;
  if (prefixes) forward_pass<T>(plan, workspace, prefixes, false, add);
  forward_pass<T>(plan, workspace, prefixes, true, add);
}

}  // namespace scan

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpProblem<T>& problem) {
  using namespace scan;
  using Lane = PackFor<T>;
  const auto add = [&](const ScanTask<T>& task, std::int64_t tile_index,
                       const ScanScratch<Lane>& scratch, bool writes_output) {
    if (!writes_output) return add_tile(task, tile_index, problem.x, false, scratch);
    const ScanTile tile = task.tile(tile_index);
    task.read(scan_x, problem.x, tile, scratch.x);
    Lane* y = scan_tile(tile, scratch, problem.exclusive,
                        task.prefetcher(scan_x, problem.x, tile_index + 1),
                        task.prefetcher(scan_output, problem.y, tile_index));
    task.write(problem.y, tile, y);
  };
  scan_forwards<T, Lane>(context, with_seed(problem), add);
}
