#pragma once

// How a scan is divided. A thread holds a *segment* of consecutive steps of one row. A work-group
// holds a *tile*: many segments in each of a few *columns*, which are rows side by side in memory.
// Tiles follow each other along a *strip*, and one work-group walks a *chunk* of those tiles.

#include <cstdint>

#include "gradkern/backends/device/simd/shuffle.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/scan_operands.hpp"

namespace gradkern::detail::device::scan {

/// Half the instructions of a Divisor, for dividends under 2^11 and divisors up to 2^9.
struct SmallDivisor {
  static constexpr int shift = 20;
  std::uint32_t multiplier;

  static SmallDivisor of(int divisor) {
    return {static_cast<std::uint32_t>(ceil_div(1 << shift, divisor))};
  }
  GRADKERN_DEVICE int divide(int dividend) const {
    return static_cast<int>(multiplier * static_cast<std::uint32_t>(dividend) >> shift);
  }
};

/// A thread's place in its tile.
struct Seat {
  /// False for the lanes left over when the columns don't divide the sub-group.
  bool active;
  /// Among the tile's columns.
  int column;
  /// The place of its segment in the sub-group, and of the sub-group along the tile.
  int rank;
  int level;
};

/// A tile is `levels` by `teams` sub-groups, and a sub-group is `ranks` by `lanes` threads.
struct Seating {
  int lanes;
  int ranks;
  int teams;
  int levels;
  SmallDivisor by_lanes;
  SmallDivisor by_teams;

  GRADKERN_HOST_DEVICE int columns() const { return lanes * teams; }
  GRADKERN_HOST_DEVICE int segments() const { return ranks * levels; }

  template <class Thread>
  GRADKERN_DEVICE Seat seat(const Thread& thread) const {
    const int lane = lane_of(thread);
    const int sub_group = static_cast<int>(static_cast<unsigned>(thread.index()) / Thread::width);
    const int rank = by_lanes.divide(lane);
    const int level = by_teams.divide(sub_group);
    return {rank < ranks, (sub_group - level * teams) * lanes + lane - rank * lanes, rank, level};
  }
};

/// The tiles of one work-group.
struct Chunk {
  std::int64_t strip;
  int index;
  int first_tile;
  int end_tile;
};

struct Schedule {
  std::int64_t strips;
  /// In each strip.
  int tiles;
  int chunks;
  int tiles_per_chunk;

  /// Neighbouring strips go first, since they may share cache lines and memory pages.
  GRADKERN_DEVICE Chunk chunk(std::int64_t group) const {
    if (chunks == 1) return {group, 0, 0, tiles};
    // Only a few strips are ever split.
    const int index = static_cast<int>(group) / static_cast<int>(strips);
    const int first = index * tiles_per_chunk;
    return {group - index * strips, index, first,
            index + 1 < chunks ? first + tiles_per_chunk : tiles};
  }
};

/// Bit k is set where step k of a segment is the last of its row.
using RowEnds = std::uint32_t;

}  // namespace gradkern::detail::device::scan
