#pragma once

// The view of memory for tiles that pass through local memory.

#include <cstdint>

#include "gradkern/backends/device/runtime/divisor.hpp"
#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/core/loop_nest.hpp"

namespace gradkern::detail::device::scan {

template <class T>
class StagedTiles;

/// A *line* is one row, or a few whose steps interleave in memory. A strip is one long line, or as
/// many short ones as fit a tile, end to end. Its elements are numbered by *position*, in the order
/// of the output's addresses, whichever way the scan runs.
struct StagedLayout {
  template <class T>
  using Tiles = StagedTiles<T>;

  LoopNest<3> lines;
  /// The elements of one line. Only a flattened view has more than one loop.
  LoopNest<3> elements;
  /// From the problem's pointers to the first line's position 0.
  Offsets<3> origin;
  /// The length of a row.
  std::int64_t steps;
  /// The scan runs towards lower positions.
  bool reverse;
  int tiles;

  /// Above 1, a strip is a single tile. It never leaves the innermost loop of `lines`.
  int lines_per_strip;
  std::int64_t strips_per_loop;
  /// From a position to its line in the strip.
  Divisor by_line;
  /// From where a line would go on to where the next one in the strip starts.
  Offsets<3> line_gap;
  /// A bit at every multiple of `steps`.
  RowEnds row_pattern;

  /// A strip's first tile starts (line * drift) % (vector width) steps early, on a 16-byte edge if
  /// the output starts on one. Going by the address would make the bits depend on it.
  int drift;
  /// The strip is one ascending run of this operand's memory.
  bool contiguous[3];

  /// From a position in a sub-group's window to the rank that holds it.
  SmallDivisor by_rank;
  /// A segment's first step is this far past its lowest position, and the rest this far apart.
  int first_element;
  int element_step;
  /// Bytes in one sub-group's buffer, how many it has, and which of them the output goes through.
  int buffer_bytes;
  int buffers;
  int output_buffer;
};

}  // namespace gradkern::detail::device::scan
