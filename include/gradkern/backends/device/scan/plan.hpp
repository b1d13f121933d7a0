#pragma once

// What a kernel is told of its tiles and work-groups, and the rules that all kinds of tile share.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/scan/direct_tiles.hpp"
#include "gradkern/backends/device/scan/tuning.hpp"
#include "gradkern/core/macros.hpp"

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

}  // namespace gradkern::detail::device::scan
