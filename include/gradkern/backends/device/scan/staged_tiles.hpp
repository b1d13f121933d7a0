#pragma once

// Tiles for rows that run along memory. Each sub-group *stages* its window: it copies the window to
// local memory with coalesced accesses, and its threads pick their subtiles from there.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/backends/device/runtime/divisor.hpp"
#include "gradkern/backends/device/scan/intrinsics.hpp"
#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/backends/device/scan/tuning.hpp"
#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

template <class T>
class StagedTiles;

/// A *line* is one row, or a few whose steps interleave in memory. A row set is one long line, or
/// as many short ones as fit a tile, end to end. Its elements are numbered by *position*, in the
/// order of the output's addresses, whichever way the scan runs.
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

  /// Above 1, a row set is a single tile. It never leaves the innermost loop of `lines`.
  int lines_per_row_set;
  std::int64_t row_sets_per_loop;
  /// From a position to its line in the row set.
  Divisor by_line;
  /// From the end of a line to the start of the next line in the row set.
  Offsets<3> line_gap;
  /// A bit at every multiple of `steps`.
  RowEnds row_pattern;

  /// A row set starts with (line * this) % (vector width) steps of *padding*, so that its tiles are
  /// aligned to 16 bytes if the output is. Padding by the address would make the bits depend on it.
  int misalignment_per_line;
  /// The row set is one ascending run of this operand's memory.
  bool contiguous[3];

  /// From a position in a window to the `lane_along` that holds it.
  SmallDivisor by_subtile_positions;
  /// A subtile's first step is this far past its lowest position, and the rest this far apart.
  int first_element;
  int element_step;
  /// Bytes in one sub-group's buffer, how many it has, and which of them the output goes through.
  int buffer_bytes;
  int buffers;
  int output_buffer;
};

/// Positions outside the row set hold garbage. Totals restart at row ends, so it reaches no result.
template <class T>
class StagedTiles {
 public:
  using Layout = StagedLayout;
  using Value = Real<T>;
  static constexpr int steps = staged_subtile_bytes / static_cast<int>(sizeof(Value));
  using Values = Vector<Value, steps>;
  static constexpr bool has_row_ends = true;

  GRADKERN_DEVICE StagedTiles(const Layout& layout, const TileShape& shape,
                              const ThreadCoords& coords, std::int64_t row_set, std::byte* local)
      : layout_(layout), shape_(shape), coords_(coords) {
    const std::int64_t extent = layout.lines.loops[0].extent;
    const std::int64_t loop = layout.lines.rank == 1 ? 0 : row_set / layout.row_sets_per_loop;
    const std::int64_t line =
        (row_set - loop * layout.row_sets_per_loop) * layout.lines_per_row_set;
    start_ = layout.lines.offsets(loop * extent + line);
    positions_ = min<std::int64_t>(extent - line, layout.lines_per_row_set) * layout.elements.count;

    const int sub_group_along = layout.reverse ? shape.sub_groups_along - 1 - coords.sub_group_along
                                               : coords.sub_group_along;
    padding_steps_ =
        static_cast<int>(line % vector_width) * layout.misalignment_per_line % vector_width;
    first_step_ = sub_group_along * shape.lanes_along * steps - padding_steps_;
    lane_along_ = !coords.active   ? 0
                  : layout.reverse ? shape.lanes_along - 1 - coords.lane_along
                                   : coords.lane_along;
    local_ = local + sub_group_along * layout.buffers * layout.buffer_bytes;
  }

  /// Drops a tile that only row sets with more padding need. No row end would stop its garbage.
  GRADKERN_DEVICE void drop_empty_tile(Chunk& chunk) const {
    if (layout_.steps + padding_steps_ > std::int64_t{layout_.tiles - 1} * tile_steps()) return;
    if (layout_.reverse) {
      chunk.first_tile = max(chunk.first_tile, 1);
    } else {
      chunk.end_tile = min(chunk.end_tile, layout_.tiles - 1);
    }
  }

  /// Starts the copy that `load` waits for.
  template <class Thread>
  GRADKERN_DEVICE void start_load(const Thread& thread, ScanOperand operand, const T* data,
                                  int tile) const {
    transfer(thread, operand, data, buffer(operand), tile,
             [](const auto* global, auto* local) { start_copy(local, global); });
  }

  template <class Thread>
  GRADKERN_DEVICE Values load(const Thread& thread, ScanOperand operand, const T* /*data*/,
                              int /*tile*/) const {
    finish_copies();
    thread.sub_group_barrier();
    const T* first = own_subtile(buffer(operand));
    Values subtile;
    if (shape_.lanes_across > 1) {
      first += layout_.first_element;
      GRADKERN_UNROLL
      for (int step = 0; step < steps; ++step) subtile[step] = first[step * layout_.element_step];
    } else if (layout_.reverse) {
      subtile = unpack<true>(first);
    } else {
      subtile = unpack<false>(first);
    }
    thread.sub_group_barrier();
    return subtile;
  }

  template <class Thread>
  GRADKERN_DEVICE void store(const Thread& thread, T* data, int tile, const Values& subtile) const {
    T* staged = buffer(layout_.output_buffer);
    T* first = own_subtile(staged);
    if (shape_.lanes_across > 1) {
      first += layout_.first_element;
      GRADKERN_UNROLL
      for (int step = 0; step < steps; ++step) {
        if (coords_.active) first[step * layout_.element_step] = T(subtile[step]);
      }
    } else if (layout_.reverse) {
      pack<true>(first, subtile);
    } else {
      pack<false>(first, subtile);
    }
    thread.sub_group_barrier();
    transfer(thread, scan_output, data, staged, tile,
             [](auto* global, const auto* local) { *global = *local; });
  }

  GRADKERN_DEVICE RowEnds row_ends(int tile) const {
    const std::int64_t lowest = window_step(tile) + lane_along_ * steps;
    // Along the scan, from the start of the row set's first row in memory.
    const std::int64_t first = layout_.reverse ? layout_.steps - steps - lowest : lowest;
    if (layout_.lines_per_row_set == 1) return bit(-1 - first) | bit(layout_.steps - 1 - first);
    const int length = static_cast<int>(layout_.steps);
    const int remainder = (-1 - static_cast<int>(first)) % length;
    return layout_.row_pattern * bit(remainder < 0 ? remainder + length : remainder) &
           (~0U >> (32 - steps));
  }

 private:
  static constexpr int vector_width = vector_size<T>;
  static constexpr int vectors = steps / vector_width;
  using Words = Access<vector_bytes>;

  GRADKERN_DEVICE static RowEnds bit(std::int64_t step) {
    return step >= 0 && step < steps ? 1U << step : 0U;
  }
  GRADKERN_DEVICE int tile_steps() const { return shape_.subtiles() * steps; }

  GRADKERN_DEVICE T* buffer(int index) const {
    return reinterpret_cast<T*>(local_ + index * layout_.buffer_bytes);
  }
  /// A gap of one vector after each `lane_along`'s subtiles spreads them over the memory banks.
  GRADKERN_DEVICE T* at(T* staged, int position) const {
    return staged + (position + layout_.by_subtile_positions.divide(position) * vector_width);
  }
  GRADKERN_DEVICE T* own_subtile(T* staged) const {
    return staged + (lane_along_ * (steps * shape_.lanes_across + vector_width) + coords_.column);
  }

  /// Where this sub-group's window starts in the row set.
  GRADKERN_DEVICE std::int64_t window_step(int tile) const {
    const std::int64_t in_memory = layout_.reverse ? layout_.tiles - 1 - tile : tile;
    return in_memory * tile_steps() + first_step_;
  }

  template <bool Reverse>
  GRADKERN_DEVICE static Values unpack(const T* first) {
    Values subtile;
    GRADKERN_UNROLL
    for (int vector = 0; vector < vectors; ++vector) {
      const auto elements = widen(load_vector(first + vector * vector_width));
      GRADKERN_UNROLL
      for (int i = 0; i < vector_width; ++i) {
        const int step = vector * vector_width + i;
        subtile[Reverse ? steps - 1 - step : step] = elements[i];
      }
    }
    return subtile;
  }

  template <bool Reverse>
  GRADKERN_DEVICE static void pack(T* first, const Values& subtile) {
    GRADKERN_UNROLL
    for (int vector = 0; vector < vectors; ++vector) {
      Vector<Value, vector_width> elements;
      GRADKERN_UNROLL
      for (int i = 0; i < vector_width; ++i) {
        const int step = vector * vector_width + i;
        elements[i] = subtile[Reverse ? steps - 1 - step : step];
      }
      store_vector(first + vector * vector_width, narrow<T>(elements));
    }
  }

  /// Calls `copy(global, local)` on elements and vectors that cover the window, within the row set.
  template <class Thread, class Element, class Copy>
  GRADKERN_DEVICE void transfer(const Thread& thread, ScanOperand operand, Element* data, T* staged,
                                int tile, Copy copy) const {
    const int size = shape_.lanes_along * shape_.lanes_across * steps;
    const std::int64_t first = window_step(tile) * shape_.lanes_across;
    const int begin = first < 0 ? -static_cast<int>(first) : 0;
    const int end = static_cast<int>(min<std::int64_t>(positions_ - first, size));
    const int lane = opaque(lane_of(thread));
    data += layout_.origin[operand] + start_[operand];

    if (layout_.contiguous[operand] && is_aligned(data + first)) {
      using GlobalWords = std::conditional_t<std::is_const_v<Element>, const Words, Words>;
      auto* global = reinterpret_cast<GlobalWords*>(data + first) + lane;
      if (shape_.lanes_across == 1 && begin == 0 && end == size) {
        // The commonest case, where every address is a constant away from the first.
        auto* local = reinterpret_cast<Words*>(at(staged, lane * vector_width));
        GRADKERN_UNROLL
        for (int vector = 0; vector < vectors * Thread::width; vector += Thread::width) {
          copy(global + vector, local + (vector + vector / vectors));
        }
        return;
      }
      const int inner_begin = min((begin + vector_width - 1) & -vector_width, end);
      const int inner_end = max(end & -vector_width, inner_begin);
      GRADKERN_UNROLL
      for (int pass = 0; pass < vectors; ++pass) {
        const int position = (pass * Thread::width + lane) * vector_width;
        auto* local = reinterpret_cast<Words*>(at(staged, position));
        if (static_cast<unsigned>(position - inner_begin) <
            static_cast<unsigned>(inner_end - inner_begin)) {
          copy(global + pass * Thread::width, local);
        }
      }
      const int edge = begin + lane + (begin + lane < inner_begin ? 0 : inner_end - inner_begin);
      if (edge < end) copy(data + (first + edge), at(staged, edge));
    } else if (layout_.elements.rank == 1) {
      const std::int64_t stride = layout_.elements.loops[0].stride[operand];
      data += (first + begin + lane) * stride;
      for (int position = begin + lane; position < end; position += Thread::width) {
        const auto line = layout_.by_line.quotient(static_cast<std::uint32_t>(first + position));
        copy(data + line * layout_.line_gap[operand], at(staged, position));
        data += Thread::width * stride;
      }
    } else {
      GRADKERN_UNROLL_BY(1)
      for (int position = begin + lane; position < end; position += Thread::width) {
        copy(data + layout_.elements.offsets(first + position)[operand], at(staged, position));
      }
    }
  }

  const Layout& layout_;
  const TileShape& shape_;
  ThreadCoords coords_;
  Offsets<3> start_;
  std::int64_t positions_;
  int padding_steps_;
  int first_step_;
  /// In the order of positions.
  int lane_along_;
  std::byte* local_;
};

}  // namespace gradkern::detail::device::scan
