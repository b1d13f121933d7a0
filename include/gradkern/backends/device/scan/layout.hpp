#pragma once

// How a scan is divided on a device; docs/architecture.md has a diagram. A thread holds a *subtile*
// of consecutive steps of one row, and needs its *prefix*: the total of the steps before. A
// work-group holds a *tile*: many subtiles *along* each of a few *columns*, which are rows that lie
// side by side *across* memory. A sub-group's part of a tile is its *window*. Tiles follow each
// other along a *row set*, the rows that are scanned together. One work-group scans a *chunk* of
// those tiles, and a *carry* takes each column's total from one tile to the next.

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

/// Where a thread is in its tile.
struct ThreadCoords {
  /// False for the lanes left over when the columns don't divide the sub-group.
  bool active;
  /// Among the tile's columns.
  int column;
  /// Its subtile's index along the window, and the window's index along the tile.
  int lane_along;
  int sub_group_along;
};

/// A sub-group is a grid of lanes, and a tile is a grid of sub-groups.
struct TileShape {
  int lanes_across;
  int lanes_along;
  int sub_groups_across;
  int sub_groups_along;
  SmallDivisor by_lanes_across;
  SmallDivisor by_sub_groups_across;

  GRADKERN_HOST_DEVICE int columns() const { return lanes_across * sub_groups_across; }
  GRADKERN_HOST_DEVICE int subtiles() const { return lanes_along * sub_groups_along; }

  template <class Thread>
  GRADKERN_DEVICE ThreadCoords coords(const Thread& thread) const {
    const int lane = lane_of(thread);
    const int sub_group = static_cast<int>(static_cast<unsigned>(thread.index()) / Thread::width);
    const int lane_along = by_lanes_across.divide(lane);
    const int sub_group_along = by_sub_groups_across.divide(sub_group);
    return {lane_along < lanes_along,
            (sub_group - sub_group_along * sub_groups_across) * lanes_across + lane -
                lane_along * lanes_across,
            lane_along, sub_group_along};
  }
};

/// The tiles of one work-group.
struct Chunk {
  std::int64_t row_set;
  int index;
  int first_tile;
  int end_tile;
};

struct Schedule {
  std::int64_t row_sets;
  /// In each row set.
  int tiles;
  int chunks;
  int tiles_per_chunk;

  /// Neighbouring row sets go first, since they may share cache lines and memory pages.
  GRADKERN_DEVICE Chunk chunk(std::int64_t group) const {
    if (chunks == 1) return {group, 0, 0, tiles};
    // Row sets are split only when they are few, so 32 bits will do.
    const int index = static_cast<int>(group) / static_cast<int>(row_sets);
    const int first = index * tiles_per_chunk;
    return {group - index * row_sets, index, first,
            index + 1 < chunks ? first + tiles_per_chunk : tiles};
  }
};

/// CUB's tail flags: bit k is set where step k of a subtile is the last of its row.
using RowEnds = std::uint32_t;

}  // namespace gradkern::detail::device::scan
