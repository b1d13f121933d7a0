#pragma once

// Chooses the kind and shape of a scan's tiles, and its work-groups, from shapes and strides alone.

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
struct ScanParams {
  DeviceLimits limits;
  int element_bytes;
  /// Of the type computed in.
  int value_bytes;
  /// 1, or 2 for a derivative.
  int inputs;
  /// Local memory for TileScan, for each column of each sub-group.
  int partial_bytes;
};

template <class Layout>
struct ScanPlan {
  Layout layout;
  TileShape shape;
  Schedule schedule;
  /// The tiles' buffers come first in local memory, and then TileScan's partial totals.
  int buffer_bytes;
  /// No row goes on from one subtile to another.
  bool rows_fit_subtiles;

  // For tiny rows the loop over tiles and the scans compile away, which halves the registers.
  static constexpr bool tiny_rows = std::is_same_v<Layout, DirectLayout<tiny_row_steps>>;
  GRADKERN_DEVICE bool needs_scans() const { return !tiny_rows && !rows_fit_subtiles; }
  GRADKERN_DEVICE Chunk chunk(std::int64_t group) const {
    return tiny_rows ? Chunk{group, 0, 0, 1} : schedule.chunk(group);
  }

  LaunchShape launch_shape(const ScanParams& params) const {
    const int partials = params.partial_bytes * (shape.sub_groups_along + 1) * shape.columns();
    return {schedule.row_sets * schedule.chunks,
            shape.sub_groups_along * shape.sub_groups_across * params.limits.sub_group_width,
            static_cast<std::size_t>(buffer_bytes + partials)};
  }
};

inline TileShape make_tile_shape(const ScanParams& params, int lanes_across, int sub_groups_across,
                                 int sub_groups_along) {
  return {lanes_across,
          params.limits.sub_group_width / lanes_across,
          sub_groups_across,
          sub_groups_along,
          SmallDivisor::of(lanes_across),
          SmallDivisor::of(sub_groups_across)};
}

/// Whether there are too few row sets to keep the device busy with a work-group on each.
inline bool too_few(const ScanParams& params, std::int64_t row_sets) {
  return row_sets * units_per_split_row_set <= params.limits.compute_units;
}

inline Schedule make_schedule(const ScanParams& params, const TileShape& shape,
                              std::int64_t row_sets, std::int64_t tiles) {
  std::int64_t chunks = 1;
  if (too_few(params, row_sets) && tiles >= fewest_split_tiles) {
    // A thread adds up its part of the other chunks' totals with no compensation.
    constexpr std::int64_t most_totals_per_thread = 32;
    chunks =
        std::min(ceil_div(std::int64_t{params.limits.compute_units} * chunks_per_unit, row_sets),
                 most_totals_per_thread * shape.subtiles());
  }
  const std::int64_t tiles_per_chunk = ceil_div(tiles, chunks);
  return {row_sets, static_cast<int>(tiles), static_cast<int>(ceil_div(tiles, tiles_per_chunk)),
          static_cast<int>(tiles_per_chunk)};
}

/// The sub-groups along a tile, at most `most`, that cover `windows` with the least waste.
inline int even_sub_groups(std::int64_t windows, int most) {
  return static_cast<int>(ceil_div(windows, ceil_div(windows, most)));
}

/// The threads of a work-group whose rows take many tiles: over `fewest` if the device has spare.
inline int threads_for_long_rows(const ScanParams& params, std::int64_t row_sets, int fewest) {
  if (too_few(params, row_sets)) return chunk_threads;
  const std::int64_t spare =
      std::int64_t{params.limits.compute_units} * resident_threads / row_sets;
  return static_cast<int>(std::clamp<std::int64_t>(spare, fewest, max_group_threads));
}

/// The parts of a StagedLayout that don't depend on the size of a tile.
inline StagedLayout staged_view(const ScanParams& params, const ScanLayout<3>& scan,
                                int lanes_across) {
  StagedLayout layout{};
  layout.lines = lanes_across > 1 ? scan.rows.outer() : scan.rows;
  layout.elements = scan.steps;
  layout.steps = scan.steps.count;
  if (scan.steps.rank > 1) return layout;

  Loop<3>& along = layout.elements.loops[0];
  layout.reverse = along.stride[scan_output] < 0;
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    if (layout.reverse) layout.origin[operand] = (layout.steps - 1) * along.stride[operand];
    along.stride[operand] /= layout.reverse ? -lanes_across : lanes_across;
    if (layout.steps == 1) along.stride[operand] = 1;
  }
  layout.elements.count = along.extent *= lanes_across;
  const std::int64_t line_steps = layout.lines.loops[0].stride[scan_output] / lanes_across;
  layout.misalignment_per_line =
      static_cast<int>(line_steps & (vector_bytes / params.element_bytes - 1));
  for (std::int64_t step = 0; step < staged_subtile_bytes / params.value_bytes;
       step += layout.steps) {
    layout.row_pattern |= 1U << step;
  }
  return layout;
}

/// The steps of a row set of `lines`, and room for padding if row sets aren't all aligned alike.
inline std::int64_t row_set_steps(const ScanParams& params, const StagedLayout& layout,
                                  std::int64_t lines) {
  const int vector_width = vector_bytes / params.element_bytes;
  const bool needs_padding = lines < layout.lines.loops[0].extent &&
                             lines * layout.misalignment_per_line % vector_width != 0;
  return lines * layout.steps + (needs_padding ? vector_width - 1 : 0);
}

struct Packing {
  int sub_groups_along;
  int lines;
};

/// The smallest tile of `fewest` to `most` sub-groups that whole lines fill well, or the fullest.
inline Packing pack_lines(const ScanParams& params, const StagedLayout& layout,
                          std::int64_t window_steps, int fewest, int most) {
  constexpr double well_filled = 0.85;
  const std::int64_t most_lines = layout.elements.rank == 1 ? layout.lines.loops[0].extent : 1;
  const std::int64_t for_one = ceil_div(row_set_steps(params, layout, 1), window_steps);
  const std::int64_t for_all = ceil_div(row_set_steps(params, layout, most_lines), window_steps);
  Packing best{};
  double best_fill = 0;
  for (auto sub_groups_along = std::max(for_one, std::min<std::int64_t>(fewest, for_all));
       sub_groups_along <= most && best_fill < well_filled; ++sub_groups_along) {
    const std::int64_t room = sub_groups_along * window_steps;
    std::int64_t lines = std::min(room / layout.steps, most_lines);
    while (row_set_steps(params, layout, lines) > room) --lines;
    const double fill = static_cast<double>(lines * layout.steps) / static_cast<double>(room);
    if (fill <= best_fill) continue;
    best_fill = fill;
    best = {static_cast<int>(sub_groups_along), static_cast<int>(lines)};
  }
  return best;
}

inline void set_lines_per_row_set(StagedLayout& layout, int lines) {
  layout.lines_per_row_set = lines;
  layout.row_sets_per_loop = ceil_div(layout.lines.loops[0].extent, lines);
  layout.by_line = Divisor(lines > 1 ? layout.elements.count : 1);
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    const std::int64_t stride = layout.elements.loops[0].stride[operand];
    layout.line_gap[operand] =
        lines > 1 ? layout.lines.loops[0].stride[operand] - layout.elements.count * stride : 0;
    layout.contiguous[operand] =
        layout.elements.rank == 1 && stride == 1 && layout.line_gap[operand] == 0;
  }
}

inline ScanPlan<StagedLayout> plan_staged(const ScanParams& params, const ScanLayout<3>& scan,
                                          int lanes_across) {
  StagedLayout layout = staged_view(params, scan, lanes_across);
  const int width = params.limits.sub_group_width;
  const int subtile_steps = staged_subtile_bytes / params.value_bytes;
  const int lanes_along = width / lanes_across;
  const std::int64_t window_steps = std::int64_t{lanes_along} * subtile_steps;
  layout.buffer_bytes =
      lanes_along * (subtile_steps * lanes_across * params.element_bytes + vector_bytes);
  layout.buffers = params.inputs;
  layout.by_subtile_positions = SmallDivisor::of(subtile_steps * lanes_across);
  layout.first_element = layout.reverse ? (subtile_steps - 1) * lanes_across : 0;
  layout.element_step = layout.reverse ? -lanes_across : lanes_across;

  const auto most_sub_groups = [&](int threads) {
    const int partial_bytes = params.partial_bytes * lanes_across;
    const int room = static_cast<int>(params.limits.local_bytes) - partial_bytes;
    return std::max(
        std::min(threads / width, room / (layout.buffers * layout.buffer_bytes + partial_bytes)),
        1);
  };
  const std::int64_t windows = ceil_div(row_set_steps(params, layout, 1), window_steps);
  Packing tile{};
  if (const int most = most_sub_groups(max_group_threads); windows <= most) {
    tile = pack_lines(params, layout, window_steps, most_sub_groups(packed_threads), most);
  } else {
    // The next tile arrives while this one is worked on, so the output needs a buffer of its own.
    layout.output_buffer = layout.buffers++;
    const int threads = threads_for_long_rows(params, layout.lines.count, staged_threads);
    tile = {even_sub_groups(windows, most_sub_groups(threads)), 1};
  }
  set_lines_per_row_set(layout, tile.lines);

  const TileShape shape = make_tile_shape(params, lanes_across, 1, tile.sub_groups_along);
  const std::int64_t loops = layout.lines.count / layout.lines.loops[0].extent;
  const Schedule schedule = make_schedule(params, shape, loops * layout.row_sets_per_loop,
                                          ceil_div(windows, tile.sub_groups_along));
  layout.tiles = schedule.tiles;
  return {layout, shape, schedule, tile.sub_groups_along * layout.buffers * layout.buffer_bytes,
          subtile_steps % layout.steps == 0 && layout.misalignment_per_line % layout.steps == 0};
}

template <int Steps>
ScanPlan<DirectLayout<Steps>> plan_direct(const ScanParams& params, const ScanLayout<3>& scan) {
  const int width = params.limits.sub_group_width;
  const int lanes_across = static_cast<int>(std::min<std::int64_t>(scan.rows.count, direct_lanes));
  const std::int64_t windows =
      ceil_div(scan.steps.count, std::int64_t{width} / lanes_across * Steps);
  const int partials =
      static_cast<int>(params.limits.local_bytes) / (params.partial_bytes * lanes_across);
  const int threads =
      threads_for_long_rows(params, ceil_div(scan.rows.count, lanes_across), direct_threads);
  const int sub_groups_along = even_sub_groups(windows, std::min(threads / width, partials - 1));
  const int sub_groups_across = std::max(
      std::min(direct_threads / width / sub_groups_along, partials / (sub_groups_along + 1)), 1);
  const TileShape shape =
      make_tile_shape(params, lanes_across, sub_groups_across, sub_groups_along);
  const std::int64_t row_sets = ceil_div(scan.rows.count, shape.columns());
  return {{scan.rows, scan.steps.loops[0]},
          shape,
          make_schedule(params, shape, row_sets, ceil_div(windows, sub_groups_along)),
          0,
          scan.steps.count <= Steps};
}

/// Calls `launch` with the plan that suits the layout.
template <class Value, class Launch>
void with_plan(const ScanParams& params, ScanLayout<3> scan, Launch launch) {
  scan.rows.sort_by_stride(scan_output);
  const std::int64_t inner = scan.rows.loops[0].extent;
  const std::int64_t direction = scan.steps.loops[0].stride[scan_output] < 0 ? -1 : 1;
  const bool interleave = inner <= most_interleaved && rows_interleave(scan, direction);
  const int lanes_across = interleave ? static_cast<int>(inner) : 1;
  const bool across = !interleave && rows_side_by_side(scan);
  // A staged tile takes its lines from one loop, which may have too few elements for a sub-group.
  const LoopNest<3> lines = lanes_across > 1 ? scan.rows.outer() : scan.rows;
  const std::int64_t run = lines.loops[0].extent * lanes_across * scan.steps.count;
  const bool too_short_to_stage = lines.rank > 1 && run < params.limits.sub_group_width * 4;
  if (scan.steps.rank > 1 || !(across || too_short_to_stage)) {
    launch(plan_staged(params, scan, lanes_across));
  } else if (scan.steps.count <= tiny_row_steps) {
    launch(plan_direct<tiny_row_steps>(params, scan));
  } else {
    launch(plan_direct<direct_subtile_bytes / int{sizeof(Value)}>(params, scan));
  }
}

}  // namespace gradkern::detail::device::scan
