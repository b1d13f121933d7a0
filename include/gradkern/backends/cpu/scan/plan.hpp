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
#include <cstdlib>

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
/// The elements of a line that would make a panel too small to pay for setting it up.
inline constexpr int short_panel = 512;
/// The same for a bundle of one line in each lane. Up to this length several lines are worth taking
/// together, even if they must be copied an element at a time.
inline constexpr int short_line = 32;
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
/// The steps of a panel that has enough of those pieces to share out.
inline constexpr int long_panel = 4 * wide_piece_steps;
/// Packs of work that pay for waking a thread: about 20 microseconds.
inline constexpr int grain_packs = 4096;
}  // namespace scan_tuning

struct ScanPlan {
  bool across;
  /// Across, these are the loops around `side`.
  LoopNest<3> lines;
  Loop<3> side;
  Offsets<3> step_stride;
  /// Along, from the first element of a line to the second.
  Offsets<3> element_stride;
  /// Along, each operand's elements in the order of the packs, line after line.
  LoopNest<1> order[3];
  /// Along, whether a lane's part of a block is one run at `element_stride`.
  bool evenly_spaced[3];
  /// From the problem's pointers to where the loops start.
  Offsets<3> origin{};

  std::int64_t steps;
  /// The rows in a line, or the packs in a panel.
  int columns = 1;
  /// Whole lines that a lane takes at once, when they are short.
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
  /// Whether every row begins and ends in one block, so that all start from the same state.
  bool whole_rows() const { return blocks == 1 && pieces == 1; }
  int states() const { return whole_rows() ? 1 : columns; }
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
  if (plan.piece_steps * columns > std::int64_t{2} * span_packs) {
    const auto steps = std::max<std::int64_t>(span_packs / columns, shortest_span);
    plan.span_blocks = std::min(plan.blocks, ceil_div(steps, plan.block_steps));
  }
}

inline void plan_across(ScanPlan& plan, const ScanLayout<3>& layout, const ScanJob& job) {
  using namespace scan_tuning;
  plan.side = layout.rows.loops[0];
  plan.lines = layout.rows.outer();
  const std::int64_t packs = ceil_div(plan.side.extent, job.lanes);
  if (plan.lines.count * packs < few_packs_across && plan.steps >= long_panel) {
    plan.piece_steps = wide_piece_steps;
    plan.pieces = ceil_div(plan.steps, plan.piece_steps);
  }
  const bool transposed =
      std::abs(plan.side.stride[scan_x]) > 1 || std::abs(plan.side.stride[scan_seed]) > 1;
  const int input_bytes = job.inputs * job.pack_bytes;
  const std::int64_t usual =
      transposed ? transposed_panel_bytes / job.pack_bytes : panel_bytes / input_bytes;
  // Short rows fill a block with more columns instead.
  const std::int64_t widest =
      std::min(packs, std::max(usual, panel_block_bytes / input_bytes / plan.steps));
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

inline std::int64_t steps_in(int packs, int columns) {
  using scan_tuning::stretch_steps;
  return std::int64_t{std::max(packs / columns / stretch_steps, 1)} * stretch_steps;
}

inline void cut_lines(ScanPlan& plan, const ScanJob& job) {
  using namespace scan_tuning;
  const std::int64_t longest =
      std::max<std::int64_t>(steps_in(span_packs, plan.columns), wide_piece_steps) - shortest_piece;
  std::int64_t bundles = ceil_div(plan.lines.count * ceil_div(plan.steps, longest), job.lanes);
  // Two threads or four then get equal shares.
  if (plan.lines.count * plan.steps * plan.columns >= std::int64_t{2} * grain_packs * job.lanes) {
    bundles = round_up(bundles, 4);
  }
  const std::int64_t pieces =
      std::max(bundles * job.lanes / plan.lines.count, ceil_div(plan.steps, longest));
  if (pieces == 1) return;
  // An odd multiple of a cache line, so that the lanes' streams don't share cache sets.
  plan.piece_steps = (ceil_div(ceil_div(plan.steps, pieces), shortest_piece) | 1) * shortest_piece;
  plan.pieces = ceil_div(plan.steps, plan.piece_steps);
}

/// Returns whether each line follows on the last in every operand.
inline bool order_elements(ScanPlan& plan, const ScanLayout<3>& layout) {
  bool adjoin = true;
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    LoopNest<1>& order = plan.order[operand];
    const auto wrap = [&](const LoopNest<3>& nest) {
      for (int level = 0; level < nest.rank; ++level) {
        order.wrap({nest.loops[level].extent, {nest.loops[level].stride[operand]}});
      }
    };
    order.wrap({plan.columns, {layout.rows.loops[0].stride[operand]}});
    wrap(layout.steps);
    plan.evenly_spaced[operand] = order.rank == 1;
    wrap(plan.lines);
    plan.element_stride[operand] = order.loops[0].stride[0];
    adjoin &= order.rank == 1;
  }
  return adjoin;
}

inline void plan_along(ScanPlan& plan, const ScanLayout<3>& layout, const ScanJob& job) {
  using namespace scan_tuning;
  plan.lines = plan.columns > 1 ? layout.rows.outer() : layout.rows;
  if (plan.lines.count < std::int64_t{few_packs_along} * job.lanes &&
      plan.steps >= std::int64_t{4} * shortest_piece) {
    cut_lines(plan, job);
  }
  set_blocks(plan, steps_in(block_packs, plan.columns), plan.columns);

  const std::int64_t length = plan.steps * plan.columns;
  if (const bool adjoin = order_elements(plan, layout);
      plan.pieces == 1 && (adjoin || length <= short_line)) {
    plan.lines_per_lane = static_cast<int>(
        std::clamp<std::int64_t>(block_packs / length, 1, ceil_div(plan.lines.count, job.lanes)));
  }
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    if (plan.lines_per_lane > 1) plan.evenly_spaced[operand] = plan.order[operand].rank == 1;
  }
  plan.bundles = ceil_div(ceil_div(plan.lines.count, plan.lines_per_lane) * plan.pieces, job.lanes);
}

/// Whether the innermost loop of rows is best taken as the columns of a line.
inline bool takes_interleaved(const ScanLayout<3>& layout, const ScanJob& job) {
  using namespace scan_tuning;
  const Loop<3>& inner = layout.rows.loops[0];
  if (layout.steps.rank > 1 ||
      layout.steps.loops[0].stride[scan_output] != inner.stride[scan_output] * inner.extent) {
    return false;
  }
  if (inner.extent < job.lanes) return true;
  // With fewer lines than lanes the rows would be cut, which a panel's are only when they are long.
  if (layout.rows.count < inner.extent * job.lanes) {
    if (layout.steps.count < long_panel) return false;
  } else if (layout.steps.count * inner.extent <= short_panel) {
    return true;
  }
  return inner.extent <= most_interleaved && rows_interleave(layout, 1);
}

inline ScanPlan plan_bundles(ScanLayout<3> layout, const ScanJob& job) {
  ScanPlan plan;
  plan.step_stride = layout.steps.loops[0].stride;
  plan.steps = plan.piece_steps = layout.steps.count;
  layout.rows.sort_by_stride(scan_output);
  turn_rows(layout, plan.origin, layout.steps.loops[0].stride[scan_output] < 0);

  const std::int64_t inner = layout.rows.loops[0].extent;
  if (takes_interleaved(layout, job)) plan.columns = static_cast<int>(inner);
  plan.across = plan.columns == 1 && rows_side_by_side(layout) && inner >= job.lanes;
  if (plan.across) {
    turn_rows(layout, plan.origin, false);
    plan_across(plan, layout, job);
  } else {
    plan_along(plan, layout, job);
  }
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    const std::int64_t piece = plan.piece_steps * plan.step_stride[operand];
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
