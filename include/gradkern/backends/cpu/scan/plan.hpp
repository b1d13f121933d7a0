#pragma once

// How a scan is divided. Every SIMD lane scans rows of its own, one step at a time. A *bundle* is
// the work of one pack of lanes, which a thread takes a *block* of steps at a time. When there are
// too few rows for the lanes and the threads, they are cut into *pieces*. The gradient goes
// forwards and back over a *span* of blocks.
//
// Where rows lie side by side ("across"), a bundle is a panel of many packs of them. Otherwise each
// lane follows a *line* through memory: one row, or a few interleaved ones.

#include <algorithm>
#include <cstdint>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/scan_operands.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

namespace scan_tuning {
/// Steps between compensated additions. Each may cost half an eps of the 64 allowed.
inline constexpr int stretch_steps = 32;
/// Packs in a block: two such buffers leave most of L1 to the streams.
inline constexpr int block_packs = 256;
/// The gradient's spans spill to L2, which is cheaper than a second pass for their checkpoints. So
/// is a span of twice the size, if it is the only one.
inline constexpr int span_packs = 2048;
/// The checkpoints are three packs for each span, and must be small beside the tensor.
inline constexpr int shortest_span = 64;
/// Wider lines fill enough of their packs when taken across.
inline constexpr int most_interleaved = 31;
/// One step of a panel's inputs, and a block of them, which then fits L1. Wider panels have longer
/// runs of memory, unless an input is transposed: its runs are the steps of a block.
inline constexpr int panel_bytes = 2048;
inline constexpr int transposed_panel_bytes = 256;
inline constexpr int panel_block_bytes = 16384;
/// Cutting rows costs another pass over x, so it is for fewer packs of rows than these.
inline constexpr int few_packs_along = 8;
inline constexpr int few_packs_across = 16;
/// Below this a piece costs more to join to the others than it saves.
inline constexpr int shortest_piece = 16;
/// Pieces of many columns are this long, so that their totals are small beside the tensor.
inline constexpr int wide_piece_steps = 512;
/// Packs of work that pay for waking a thread: about 20 microseconds.
inline constexpr int grain_packs = 4096;
}  // namespace scan_tuning

struct ScanPlan {
  bool across;
  /// Across, these are the loops around `side`.
  LoopNest<3> lines;
  /// The elements of a line; across, the steps.
  LoopNest<3> elements;
  Loop<3> side;
  /// From the problem's pointers to where the loops start.
  Offsets<3> origin{};

  std::int64_t steps;
  /// The rows in a line, or the packs in a panel.
  int columns = 1;
  /// Whole lines that a lane takes at once, when they are short and adjoin.
  int lines_per_lane = 1;
  std::int64_t panels = 1;
  std::int64_t pieces = 1;
  std::int64_t piece_steps;
  int block_steps;
  /// In each bundle.
  std::int64_t blocks;
  std::int64_t span_blocks;
  std::int64_t bundles;
  /// How far the next bundle usually is, for prefetching.
  Offsets<3> next_bundle;

  int block_packs() const { return lines_per_lane * block_steps * columns; }
  std::int64_t spans() const { return ceil_div(blocks, span_blocks); }
  /// Entries in a table of the pieces' totals.
  std::int64_t table_size() const { return pieces > 1 ? bundles * columns : 0; }
  std::int64_t grain() const {
    return ceil_div(scan_tuning::grain_packs, piece_steps * lines_per_lane * columns);
  }
};

/// What the plan depends on, apart from the layout. The results don't depend on `threads`.
struct ScanJob {
  int lanes;
  int pack_bytes;
  int threads;
  /// 1, or 2 for a derivative.
  int inputs;
};

/// Rows are independent, so their loops may run either way.
inline void turn_rows(ScanLayout<3>& layout, Offsets<3>& origin, bool downwards) {
  for (int level = 0; level < layout.rows.rank; ++level) {
    Loop<3>& loop = layout.rows.loops[level];
    if ((loop.stride[scan_output] < 0) == downwards) continue;
    for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
      origin[operand] += (loop.extent - 1) * loop.stride[operand];
      loop.stride[operand] = -loop.stride[operand];
    }
  }
}

/// `columns` is the most that a bundle may have, whatever the number of threads.
inline void set_blocks(ScanPlan& plan, std::int64_t block_steps, std::int64_t columns) {
  using namespace scan_tuning;
  plan.block_steps = static_cast<int>(std::min(plan.piece_steps, block_steps));
  plan.blocks = ceil_div(plan.piece_steps, plan.block_steps);
  plan.span_blocks = plan.blocks;
  if (plan.piece_steps * columns > 2 * span_packs) {
    const auto steps = std::max<std::int64_t>(span_packs / columns, shortest_span);
    plan.span_blocks = std::min(plan.blocks, ceil_div(steps, plan.block_steps));
  }
}

inline void plan_across(ScanPlan& plan, const ScanLayout<3>& layout, const ScanJob& job) {
  using namespace scan_tuning;
  plan.side = layout.rows.loops[0];
  plan.lines = layout.rows.outer();
  const std::int64_t packs = ceil_div(plan.side.extent, job.lanes);
  if (plan.lines.count * packs < few_packs_across && plan.steps >= 4 * wide_piece_steps) {
    plan.piece_steps = wide_piece_steps;
    plan.pieces = ceil_div(plan.steps, plan.piece_steps);
  }
  const bool transposed =
      std::abs(plan.side.stride[scan_x]) > 1 || std::abs(plan.side.stride[scan_seed]) > 1;
  const int input_bytes = job.inputs * job.pack_bytes;
  const auto widest = std::min<std::int64_t>(
      packs, transposed ? transposed_panel_bytes / job.pack_bytes : panel_bytes / input_bytes);
  // Whole squares, for the transposes.
  set_blocks(plan, round_up(panel_block_bytes / input_bytes / widest, transposed ? job.lanes : 1),
             widest);

  // Threads get equal numbers of panels, and panels share few cache lines.
  constexpr int panel_multiple = 4;
  const std::int64_t others = plan.lines.count * plan.pieces;
  const std::int64_t panels = round_up(ceil_div(packs, widest), ceil_div(job.threads, others));
  plan.columns =
      static_cast<int>(std::min(round_up(ceil_div(packs, panels), panel_multiple), packs));
  plan.panels = ceil_div(packs, plan.columns);
  plan.bundles = others * plan.panels;
}

inline void plan_along(ScanPlan& plan, const ScanLayout<3>& layout, const ScanJob& job) {
  using namespace scan_tuning;
  plan.lines = plan.columns > 1 ? layout.rows.outer() : layout.rows;
  if (plan.columns > 1) plan.elements.loops[0] = layout.rows.loops[0];
  if (plan.steps == 1) plan.elements.loops[0].stride = layout.rows.loops[0].stride;
  if (plan.elements.rank == 1) {
    plan.elements.count = plan.elements.loops[0].extent = plan.steps * plan.columns;
  }

  const auto steps_in = [&](int packs) {
    return std::max(packs / plan.columns / stretch_steps, 1) * stretch_steps;
  };
  if (plan.lines.count < few_packs_along * job.lanes && plan.steps >= 4 * shortest_piece) {
    // An odd multiple of a cache line, so that the lanes' streams don't share cache sets.
    const int longest = std::max(steps_in(span_packs), wide_piece_steps) - shortest_piece;
    const std::int64_t bundles =
        ceil_div(plan.lines.count * ceil_div(plan.steps, longest), job.lanes);
    const std::int64_t pieces =
        std::max(bundles * job.lanes / plan.lines.count, ceil_div(plan.steps, longest));
    if (pieces > 1) {
      plan.piece_steps =
          (ceil_div(ceil_div(plan.steps, pieces), shortest_piece) | 1) * shortest_piece;
      plan.pieces = ceil_div(plan.steps, plan.piece_steps);
    }
  }
  set_blocks(plan, steps_in(block_packs), plan.columns);

  bool adjoin = plan.pieces == 1 && plan.lines.rank == 1 && plan.elements.rank == 1;
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    adjoin &= plan.lines.loops[0].stride[operand] ==
              plan.elements.count * plan.elements.loops[0].stride[operand];
  }
  if (adjoin) {
    plan.lines_per_lane = static_cast<int>(std::clamp<std::int64_t>(
        block_packs / plan.elements.count, 1, ceil_div(plan.lines.count, job.lanes)));
  }
  plan.bundles = ceil_div(ceil_div(plan.lines.count, plan.lines_per_lane) * plan.pieces, job.lanes);
}

inline ScanPlan plan_bundles(ScanLayout<3> layout, const ScanJob& job) {
  ScanPlan plan;
  plan.elements = layout.steps;
  plan.steps = plan.piece_steps = layout.steps.count;
  layout.rows.sort_by_stride(scan_output);
  turn_rows(layout, plan.origin, layout.steps.loops[0].stride[scan_output] < 0);

  const std::int64_t inner = layout.rows.loops[0].extent;
  if (inner <= scan_tuning::most_interleaved && rows_interleave(layout, 1)) {
    plan.columns = static_cast<int>(inner);
  }
  plan.across = plan.columns == 1 && rows_side_by_side(layout) && inner >= job.lanes;
  if (plan.across) {
    turn_rows(layout, plan.origin, false);
    plan_across(plan, layout, job);
  } else {
    plan_along(plan, layout, job);
  }
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    const std::int64_t piece = plan.piece_steps * layout.steps.loops[0].stride[operand];
    const std::int64_t lines = plan.lines_per_lane * plan.lines.loops[0].stride[operand];
    const std::int64_t next = plan.pieces > 1 ? piece : lines;
    plan.next_bundle[operand] = !plan.across ? next * job.lanes
                                : plan.panels > 1
                                    ? plan.side.stride[operand] * plan.columns * job.lanes
                                    : next;
  }
  return plan;
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
