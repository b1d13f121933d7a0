#pragma once

// How a scan is divided on the CPU; docs/architecture.md has a diagram. Every SIMD lane scans rows
// of its own, a *tile* of steps at a time, and a *carry* takes each row's total to the next tile.
// Where there are too few rows for the lanes and threads, each is split into *chunks*, whose
// carries start from the *prefix*: the total of the chunks before. A *task* is the chunks or whole
// rows that one thread scans together. The gradient saves a *checkpoint* of the carries at each
// *interval* of tiles.
//
// The lanes are filled in one of two ways. *Across*, rows lie side by side in memory, and a task
// has a *row set* of many packs of them. *Along*, each lane follows a *line* through memory: one
// row, or a few interleaved ones. Either way, a *column* of a tile is one row in each lane.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/scan_operands.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

namespace scan_tuning {
/// Steps between compensated additions. Each step may cost half an eps, of the 64 eps allowed.
inline constexpr int subtile_steps = 32;
/// Along, the packs in a tile. Two such buffers leave most of L1 to the tensors.
inline constexpr int tile_packs = 256;
/// An interval's tapes spill to L2, which is cheaper than a pass for checkpoints. For the same
/// reason, a chunk of up to twice this size is a single interval.
inline constexpr int interval_packs = 2048;
/// In steps. A checkpoint takes three packs, and all of them must be small beside the tensor.
inline constexpr int shortest_interval = 64;
/// Lines with more rows than this fill enough of their packs when taken across.
inline constexpr int most_interleaved = 31;
/// A line of up to this many elements would make a row set too small to repay its set-up.
inline constexpr int small_row_set = 512;
/// Along, a lane takes several lines of up to this many elements at once, even if they must be
/// copied an element at a time. One such line wouldn't repay setting up a task.
inline constexpr int short_line = 32;
/// Across, the inputs of one step of a row set, and of a tile, which then fits L1. A wider row set
/// reads longer runs of memory, unless an input is transposed: its runs then follow the steps.
inline constexpr int row_set_bytes = 2048;
inline constexpr int transposed_row_set_bytes = 256;
inline constexpr int across_tile_bytes = 16384;
/// Splitting rows costs another pass over x, so it is only for fewer packs of rows than these.
inline constexpr int few_packs_along = 8;
inline constexpr int few_packs_across = 16;
/// A chunk with fewer steps costs more to combine with the other chunks than it saves.
inline constexpr int shortest_chunk = 16;
/// Chunks of many columns are this long, so that their totals are small beside the tensor.
inline constexpr int wide_chunk_steps = 512;
/// Shorter rows would have too few such chunks to share out.
inline constexpr int fewest_steps_to_split_across = 4 * wide_chunk_steps;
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
  /// Along, whether a lane's part of a tile is one run at `element_stride`.
  bool evenly_spaced[3];
  /// From the problem's pointers to where the loops start.
  Offsets<3> origin{};

  std::int64_t steps;
  /// Along, the rows in a line. Across, the packs in a row set.
  int columns = 1;
  /// Whole lines that a lane takes at once, when they are short.
  int lines_per_lane = 1;
  std::int64_t row_sets = 1;
  std::int64_t chunks = 1;
  std::int64_t chunk_steps;
  int tile_steps;
  /// In each task.
  std::int64_t tiles;
  std::int64_t interval_tiles;
  std::int64_t tasks;
  /// How far the next task usually is in memory, for prefetching.
  Offsets<3> next_task;

  int tile_packs() const { return lines_per_lane * tile_steps * columns; }
  /// Whether every row begins and ends in one tile, so that all start from the same state.
  bool whole_rows() const { return tiles == 1 && chunks == 1; }
  int states() const { return whole_rows() ? 1 : columns; }
  std::int64_t intervals() const { return ceil_div(tiles, interval_tiles); }
  /// Entries in a table of the chunks' totals.
  std::int64_t table_size() const { return chunks > 1 ? tasks * columns : 0; }
  std::int64_t grain() const {
    return ceil_div(scan_tuning::grain_packs, chunk_steps * lines_per_lane * columns);
  }
};

/// What the plan depends on, apart from the layout. The results don't depend on `threads`.
struct ScanParams {
  int lanes;
  int pack_bytes;
  int threads;
  /// 1, or 2 for a derivative.
  int inputs;
};

/// Rows are independent, so their loops may run either way.
inline void orient_rows(ScanLayout<3>& layout, Offsets<3>& origin, bool downwards) {
  for (int level = 0; level < layout.rows.rank; ++level) {
    Loop<3>& loop = layout.rows.loops[level];
    if ((loop.stride[scan_output] < 0) == downwards) continue;
    for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
      origin[operand] += (loop.extent - 1) * loop.stride[operand];
      loop.stride[operand] = -loop.stride[operand];
    }
  }
}

/// `columns` is the most that a task may have, whatever the number of threads.
inline void set_tiles(ScanPlan& plan, std::int64_t tile_steps, std::int64_t columns) {
  using namespace scan_tuning;
  plan.tile_steps = static_cast<int>(std::min(plan.chunk_steps, tile_steps));
  plan.tiles = ceil_div(plan.chunk_steps, plan.tile_steps);
  plan.interval_tiles = plan.tiles;
  if (plan.chunk_steps * columns > std::int64_t{2} * interval_packs) {
    const auto steps = std::max<std::int64_t>(interval_packs / columns, shortest_interval);
    plan.interval_tiles = std::min(plan.tiles, ceil_div(steps, plan.tile_steps));
  }
}

inline void plan_across(ScanPlan& plan, const ScanLayout<3>& layout, const ScanParams& params) {
  using namespace scan_tuning;
  plan.side = layout.rows.loops[0];
  plan.lines = layout.rows.outer();
  const std::int64_t packs = ceil_div(plan.side.extent, params.lanes);
  if (plan.lines.count * packs < few_packs_across && plan.steps >= fewest_steps_to_split_across) {
    plan.chunk_steps = wide_chunk_steps;
    plan.chunks = ceil_div(plan.steps, plan.chunk_steps);
  }
  const bool transposed =
      std::abs(plan.side.stride[scan_x]) > 1 || std::abs(plan.side.stride[scan_seed]) > 1;
  const int input_bytes = params.inputs * params.pack_bytes;
  const std::int64_t usual =
      transposed ? transposed_row_set_bytes / params.pack_bytes : row_set_bytes / input_bytes;
  // Short rows fill a tile with more columns instead.
  const std::int64_t widest =
      std::min(packs, std::max(usual, across_tile_bytes / input_bytes / plan.steps));
  // A transposed input is read in whole squares of lanes x lanes elements.
  set_tiles(plan, round_up(across_tile_bytes / input_bytes / widest, transposed ? params.lanes : 1),
            widest);

  // Threads get equal numbers of row sets, and row sets share few cache lines.
  constexpr int column_multiple = 4;
  const std::int64_t independent = plan.lines.count * plan.chunks;
  const std::int64_t row_sets =
      round_up(ceil_div(packs, widest), ceil_div(params.threads, independent));
  plan.columns =
      static_cast<int>(std::min(round_up(ceil_div(packs, row_sets), column_multiple), packs));
  plan.row_sets = ceil_div(packs, plan.columns);
  plan.tasks = independent * plan.row_sets;
}

inline std::int64_t steps_in(int packs, int columns) {
  using scan_tuning::subtile_steps;
  return std::int64_t{std::max(packs / columns / subtile_steps, 1)} * subtile_steps;
}

inline void split_lines(ScanPlan& plan, const ScanParams& params) {
  using namespace scan_tuning;
  const std::int64_t longest =
      std::max<std::int64_t>(steps_in(interval_packs, plan.columns), wide_chunk_steps) -
      shortest_chunk;
  std::int64_t tasks = ceil_div(plan.lines.count * ceil_div(plan.steps, longest), params.lanes);
  // Two threads or four then get equal shares.
  if (plan.lines.count * plan.steps * plan.columns >=
      std::int64_t{2} * grain_packs * params.lanes) {
    tasks = round_up(tasks, 4);
  }
  const std::int64_t chunks =
      std::max(tasks * params.lanes / plan.lines.count, ceil_div(plan.steps, longest));
  if (chunks == 1) return;
  // An odd multiple of a cache line, so that the lanes' chunks don't share cache sets.
  plan.chunk_steps = (ceil_div(ceil_div(plan.steps, chunks), shortest_chunk) | 1) * shortest_chunk;
  plan.chunks = ceil_div(plan.steps, plan.chunk_steps);
}

/// Returns whether each line starts where the one before it ends, in every operand.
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

inline void plan_along(ScanPlan& plan, const ScanLayout<3>& layout, const ScanParams& params) {
  using namespace scan_tuning;
  plan.lines = plan.columns > 1 ? layout.rows.outer() : layout.rows;
  if (plan.lines.count < std::int64_t{few_packs_along} * params.lanes &&
      plan.steps >= std::int64_t{4} * shortest_chunk) {
    split_lines(plan, params);
  }
  set_tiles(plan, steps_in(tile_packs, plan.columns), plan.columns);

  const std::int64_t length = plan.steps * plan.columns;
  if (const bool adjoin = order_elements(plan, layout);
      plan.chunks == 1 && (adjoin || length <= short_line)) {
    plan.lines_per_lane = static_cast<int>(
        std::clamp<std::int64_t>(tile_packs / length, 1, ceil_div(plan.lines.count, params.lanes)));
  }
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    if (plan.lines_per_lane > 1) plan.evenly_spaced[operand] = plan.order[operand].rank == 1;
  }
  plan.tasks =
      ceil_div(ceil_div(plan.lines.count, plan.lines_per_lane) * plan.chunks, params.lanes);
}

/// Whether the innermost loop of rows is best taken as the columns of a line.
inline bool takes_interleaved(const ScanLayout<3>& layout, const ScanParams& params) {
  using namespace scan_tuning;
  const Loop<3>& inner = layout.rows.loops[0];
  if (layout.steps.rank > 1 ||
      layout.steps.loops[0].stride[scan_output] != inner.stride[scan_output] * inner.extent) {
    return false;
  }
  if (inner.extent < params.lanes) return true;
  // Along, so few lines would be split into chunks. Across, only long rows are split.
  if (layout.rows.count < inner.extent * params.lanes) {
    if (layout.steps.count < fewest_steps_to_split_across) return false;
  } else if (layout.steps.count * inner.extent <= small_row_set) {
    return true;
  }
  return inner.extent <= most_interleaved && rows_interleave(layout, 1);
}

inline ScanPlan plan_scan(ScanLayout<3> layout, const ScanParams& params) {
  ScanPlan plan;
  plan.step_stride = layout.steps.loops[0].stride;
  plan.steps = plan.chunk_steps = layout.steps.count;
  layout.rows.sort_by_stride(scan_output);
  orient_rows(layout, plan.origin, layout.steps.loops[0].stride[scan_output] < 0);

  const std::int64_t inner = layout.rows.loops[0].extent;
  if (takes_interleaved(layout, params)) plan.columns = static_cast<int>(inner);
  plan.across = plan.columns == 1 && rows_side_by_side(layout) && inner >= params.lanes;
  if (plan.across) {
    orient_rows(layout, plan.origin, false);
    plan_across(plan, layout, params);
  } else {
    plan_along(plan, layout, params);
  }
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    const std::int64_t chunk = plan.chunk_steps * plan.step_stride[operand];
    const std::int64_t lines = plan.lines_per_lane * plan.lines.loops[0].stride[operand];
    const std::int64_t next = plan.chunks > 1 ? chunk : lines;
    plan.next_task[operand] = !plan.across ? next * params.lanes
                              : plan.row_sets > 1
                                  ? plan.side.stride[operand] * plan.columns * params.lanes
                                  : next;
  }
  return plan;
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
