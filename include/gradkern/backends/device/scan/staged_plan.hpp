#pragma once

#include <algorithm>
#include <cstdint>

#include "gradkern/backends/device/scan/plan.hpp"
#include "gradkern/backends/device/scan/staged_layout.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/ops/scan_operands.hpp"

namespace gradkern::detail::device::scan {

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

}  // namespace gradkern::detail::device::scan
