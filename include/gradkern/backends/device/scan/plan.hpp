#pragma once

// What a kernel is told of its tiles and work-groups, and the rules that all kinds of tile share.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/scan/direct_tiles.hpp"
#include "gradkern/backends/device/scan/staged_tiles.hpp"
#include "gradkern/backends/device/scan/tuning.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/scan_operands.hpp"

namespace gradkern::detail::device::scan {

/// What the plan depends on, apart from the layout.
struct Job {
  DeviceLimits limits;
  int element_bytes;
  /// Of the type computed in.
  int value_bytes;
  /// 1, or 2 for a derivative.
  int inputs;
  /// Local memory for the scan across threads, for each column and level.
  int board_bytes;
};

template <class Layout>
struct Plan {
  Layout layout;
  Seating seating;
  Schedule schedule;
  /// The tiles' buffers come first in local memory, and then the boards.
  int buffer_bytes;
  /// No row goes on from one segment to another.
  bool segments_stand_alone;

  // A stub's kernels lose their loops and scans at compile time, and half their registers.
  static constexpr bool stub = std::is_same_v<Layout, DirectLayout<stub_steps>>;
  GRADKERN_DEVICE bool needs_scans() const { return !stub && !segments_stand_alone; }
  GRADKERN_DEVICE Chunk chunk(std::int64_t group) const {
    return stub ? Chunk{group, 0, 0, 1} : schedule.chunk(group);
  }

  LaunchShape shape(const Job& job) const {
    const int boards = job.board_bytes * (seating.levels + 1) * seating.columns();
    return {schedule.strips * schedule.chunks,
            seating.levels * seating.teams * job.limits.sub_group_width,
            static_cast<std::size_t>(buffer_bytes + boards)};
  }
};

inline Seating make_seating(const Job& job, int lanes, int teams, int levels) {
  return {lanes,
          job.limits.sub_group_width / lanes,
          teams,
          levels,
          SmallDivisor::of(lanes),
          SmallDivisor::of(teams)};
}

/// Whether there are too few strips to keep the device busy with a work-group on each.
inline bool too_few(const Job& job, std::int64_t strips) {
  return strips * units_per_split_strip <= job.limits.compute_units;
}

inline Schedule make_schedule(const Job& job, const Seating& seating, std::int64_t strips,
                              std::int64_t tiles) {
  std::int64_t chunks = 1;
  if (too_few(job, strips) && tiles >= fewest_split_tiles) {
    // A thread adds up its share of the other chunks' totals with no compensation.
    constexpr std::int64_t longest_share = 32;
    chunks = std::min(ceil_div(std::int64_t{job.limits.compute_units} * chunks_per_unit, strips),
                      longest_share * seating.segments());
  }
  const std::int64_t tiles_per_chunk = ceil_div(tiles, chunks);
  return {strips, static_cast<int>(tiles), static_cast<int>(ceil_div(tiles, tiles_per_chunk)),
          static_cast<int>(tiles_per_chunk)};
}

/// The number of levels, at most `most`, that covers `needed` in equal tiles with the least waste.
inline int even_levels(std::int64_t needed, int most) {
  return static_cast<int>(ceil_div(needed, ceil_div(needed, most)));
}

/// The threads of a work-group that walks a strip: more than `fewest` if the device has them spare.
inline int walking_threads(const Job& job, std::int64_t strips, int fewest) {
  if (too_few(job, strips)) return chunk_threads;
  const std::int64_t spare = std::int64_t{job.limits.compute_units} * resident_threads / strips;
  return static_cast<int>(std::clamp<std::int64_t>(spare, fewest, max_group_threads));
}

/// The parts of a StagedLayout that don't depend on the size of a tile.
inline StagedLayout staged_view(const Job& job, const ScanLayout<3>& scan, int lanes) {
  StagedLayout layout{};
  layout.lines = lanes > 1 ? scan.rows.outer() : scan.rows;
  layout.elements = scan.steps;
  layout.steps = scan.steps.count;
  if (scan.steps.rank > 1) return layout;

  Loop<3>& along = layout.elements.loops[0];
  layout.reverse = along.stride[scan_output] < 0;
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    if (layout.reverse) layout.origin[operand] = (layout.steps - 1) * along.stride[operand];
    along.stride[operand] /= layout.reverse ? -lanes : lanes;
    if (layout.steps == 1) along.stride[operand] = 1;
  }
  layout.elements.count = along.extent *= lanes;
  const std::int64_t line_steps = layout.lines.loops[0].stride[scan_output] / lanes;
  layout.drift = static_cast<int>(line_steps & (vector_bytes / job.element_bytes - 1));
  for (std::int64_t step = 0; step < staged_segment_bytes / job.value_bytes; step += layout.steps) {
    layout.row_pattern |= 1U << step;
  }
  return layout;
}

/// The steps of a strip of `lines`, with room for its lead if strips don't all start alike.
inline std::int64_t strip_steps(const Job& job, const StagedLayout& layout, std::int64_t lines) {
  const int vector_width = vector_bytes / job.element_bytes;
  const bool drifts =
      lines < layout.lines.loops[0].extent && lines * layout.drift % vector_width != 0;
  return lines * layout.steps + (drifts ? vector_width - 1 : 0);
}

struct Packing {
  int levels;
  int lines;
};

/// The smallest tile, of `fewest` to `most` levels, that whole lines fill well; or else the
/// fullest.
inline Packing pack_lines(const Job& job, const StagedLayout& layout, std::int64_t level_steps,
                          int fewest, int most) {
  constexpr double well_filled = 0.85;
  const std::int64_t most_lines = layout.elements.rank == 1 ? layout.lines.loops[0].extent : 1;
  const std::int64_t for_one = ceil_div(strip_steps(job, layout, 1), level_steps);
  const std::int64_t for_all = ceil_div(strip_steps(job, layout, most_lines), level_steps);
  Packing best{};
  double best_fill = 0;
  for (auto levels = std::max(for_one, std::min<std::int64_t>(fewest, for_all));
       levels <= most && best_fill < well_filled; ++levels) {
    const std::int64_t room = levels * level_steps;
    std::int64_t lines = std::min(room / layout.steps, most_lines);
    while (strip_steps(job, layout, lines) > room) --lines;
    const double fill = static_cast<double>(lines * layout.steps) / static_cast<double>(room);
    if (fill <= best_fill) continue;
    best_fill = fill;
    best = {static_cast<int>(levels), static_cast<int>(lines)};
  }
  return best;
}

inline void set_lines_per_strip(StagedLayout& layout, int lines) {
  layout.lines_per_strip = lines;
  layout.strips_per_loop = ceil_div(layout.lines.loops[0].extent, lines);
  layout.by_line = Divisor(lines > 1 ? layout.elements.count : 1);
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    const std::int64_t stride = layout.elements.loops[0].stride[operand];
    layout.line_gap[operand] =
        lines > 1 ? layout.lines.loops[0].stride[operand] - layout.elements.count * stride : 0;
    layout.contiguous[operand] =
        layout.elements.rank == 1 && stride == 1 && layout.line_gap[operand] == 0;
  }
}

inline Plan<StagedLayout> plan_staged(const Job& job, const ScanLayout<3>& scan, int lanes) {
  StagedLayout layout = staged_view(job, scan, lanes);
  const int width = job.limits.sub_group_width;
  const int segment_steps = staged_segment_bytes / job.value_bytes;
  const int ranks = width / lanes;
  const std::int64_t level_steps = std::int64_t{ranks} * segment_steps;
  layout.buffer_bytes = ranks * (segment_steps * lanes * job.element_bytes + vector_bytes);
  layout.buffers = job.inputs;
  layout.by_rank = SmallDivisor::of(segment_steps * lanes);
  layout.first_element = layout.reverse ? (segment_steps - 1) * lanes : 0;
  layout.element_step = layout.reverse ? -lanes : lanes;

  const auto levels_within = [&](int threads) {
    const int board = job.board_bytes * lanes;
    const int room = static_cast<int>(job.limits.local_bytes) - board;
    return std::max(
        std::min(threads / width, room / (layout.buffers * layout.buffer_bytes + board)), 1);
  };
  const std::int64_t needed = ceil_div(strip_steps(job, layout, 1), level_steps);
  Packing tile{};
  if (const int most = levels_within(max_group_threads); needed <= most) {
    tile = pack_lines(job, layout, level_steps, levels_within(packed_threads), most);
  } else {
    // The next tile arrives while this one is worked on, so the output needs a buffer of its own.
    layout.output_buffer = layout.buffers++;
    const int threads = walking_threads(job, layout.lines.count, staged_threads);
    tile = {even_levels(needed, levels_within(threads)), 1};
  }
  set_lines_per_strip(layout, tile.lines);

  const Seating seating = make_seating(job, lanes, 1, tile.levels);
  const std::int64_t loops = layout.lines.count / layout.lines.loops[0].extent;
  const Schedule schedule =
      make_schedule(job, seating, loops * layout.strips_per_loop, ceil_div(needed, tile.levels));
  layout.tiles = schedule.tiles;
  return {layout, seating, schedule, tile.levels * layout.buffers * layout.buffer_bytes,
          segment_steps % layout.steps == 0 && layout.drift % layout.steps == 0};
}

template <int Steps>
Plan<DirectLayout<Steps>> plan_direct(const Job& job, const ScanLayout<3>& scan) {
  const int width = job.limits.sub_group_width;
  const int lanes = static_cast<int>(std::min<std::int64_t>(scan.rows.count, direct_lanes));
  const std::int64_t needed = ceil_div(scan.steps.count, std::int64_t{width} / lanes * Steps);
  const int boards = static_cast<int>(job.limits.local_bytes) / (job.board_bytes * lanes);
  const int threads = walking_threads(job, ceil_div(scan.rows.count, lanes), direct_threads);
  const int levels = even_levels(needed, std::min(threads / width, boards - 1));
  const int teams = std::max(std::min(direct_threads / width / levels, boards / (levels + 1)), 1);
  const Seating seating = make_seating(job, lanes, teams, levels);
  const std::int64_t strips = ceil_div(scan.rows.count, seating.columns());
  return {{scan.rows, scan.steps.loops[0]},
          seating,
          make_schedule(job, seating, strips, ceil_div(needed, levels)),
          0,
          scan.steps.count <= Steps};
}

/// Calls `launch` with the plan that suits the layout.
template <class Value, class Launch>
void with_plan(const Job& job, ScanLayout<3> scan, Launch launch) {
  scan.rows.sort_by_stride(scan_output);
  const std::int64_t inner = scan.rows.loops[0].extent;
  const std::int64_t direction = scan.steps.loops[0].stride[scan_output] < 0 ? -1 : 1;
  const bool interleave = inner <= most_interleaved && rows_interleave(scan, direction);
  const int lanes = interleave ? static_cast<int>(inner) : 1;
  const bool across = !interleave && rows_side_by_side(scan);
  // A staged tile takes its lines from one loop, and that may have only a few elements a thread.
  const LoopNest<3> lines = lanes > 1 ? scan.rows.outer() : scan.rows;
  const std::int64_t run = lines.loops[0].extent * lanes * scan.steps.count;
  const bool scraps = lines.rank > 1 && run < job.limits.sub_group_width * 4;
  if (scan.steps.rank > 1 || !(across || scraps)) {
    launch(plan_staged(job, scan, lanes));
  } else if (scan.steps.count <= stub_steps) {
    launch(plan_direct<stub_steps>(job, scan));
  } else {
    launch(plan_direct<direct_segment_bytes / int{sizeof(Value)}>(job, scan));
  }
}

}  // namespace gradkern::detail::device::scan
