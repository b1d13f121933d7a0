#pragma once

// Tiles for a strided axis. Neighbouring threads have neighbouring rows, so their accesses coalesce
// as they are, and each thread moves its own subtile directly between memory and registers.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/scan/intrinsics.hpp"
#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

template <class T, int Steps>
class DirectTiles;

template <int Steps>
struct DirectLayout {
  template <class T>
  using Tiles = DirectTiles<T, Steps>;

  /// Each row set has the next `columns` of these.
  LoopNest<3> rows;
  Loop<3> steps;
};

template <class T, int Steps>
class DirectTiles {
 public:
  using Layout = DirectLayout<Steps>;
  using Value = Real<T>;
  static constexpr int steps = Steps;
  using Values = Vector<Value, steps>;
  static constexpr bool has_row_ends = false;

  GRADKERN_DEVICE DirectTiles(const Layout& layout, const TileShape& shape,
                              const ThreadCoords& coords, std::int64_t row_set,
                              std::byte* /*local*/)
      : steps_(layout.steps),
        tile_steps_(shape.subtiles() * steps),
        first_step_((coords.sub_group_along * shape.lanes_along + coords.lane_along) * steps) {
    const std::int64_t row = row_set * shape.columns() + coords.column;
    present_ = coords.active && row < layout.rows.count;
    row_ = layout.rows.offsets(present_ ? row : 0);
  }

  GRADKERN_DEVICE void drop_empty_tile(Chunk& /*chunk*/) const {}

  /// Prefetches. Neighbouring rows share cache lines, so each thread asks for a different step.
  template <class Thread>
  GRADKERN_DEVICE void start_load(const Thread& thread, ScanOperand operand, const T* data,
                                  int tile) const {
    if (steps_.extent <= tile_steps_) return;  // the loads themselves come next
    const std::int64_t step = start(tile) + lane_of(thread) % steps;
    if (step < steps_.extent) prefetch(data + (row_[operand] + step * steps_.stride[operand]));
  }

  /// The steps past the end of the row add nothing to any sum.
  template <class Thread>
  GRADKERN_DEVICE Values load(const Thread& /*thread*/, ScanOperand operand, const T* data,
                              int tile) const {
    const std::int64_t stride = steps_.stride[operand];
    data += row_[operand] + start(tile) * stride;
    const int count = steps_left(tile);
    const T padding(operand == scan_x ? -infinity<Value>() : 0);
    T elements[steps];
    if (count >= steps) {
      GRADKERN_UNROLL
      for (int step = 0; step < steps; ++step, data += stride) elements[step] = *data;
    } else {
      GRADKERN_UNROLL
      for (int step = 0; step < steps; ++step, data += stride) {
        elements[step] = step < count ? *data : padding;
      }
    }
    Values subtile;
    GRADKERN_UNROLL
    for (int step = 0; step < steps; ++step) subtile[step] = elements[step];
    return subtile;
  }

  template <class Thread>
  GRADKERN_DEVICE void store(const Thread& /*thread*/, T* data, int tile,
                             const Values& subtile) const {
    const std::int64_t stride = steps_.stride[scan_output];
    data += row_[scan_output] + start(tile) * stride;
    const int count = steps_left(tile);
    GRADKERN_UNROLL
    for (int step = 0; step < steps; ++step, data += stride) {
      if (step < count) *data = T(subtile[step]);
    }
  }

  GRADKERN_DEVICE RowEnds row_ends(int tile) const {
    return static_cast<RowEnds>(std::uint64_t{1} << steps_left(tile) >> 1);
  }

 private:
  GRADKERN_DEVICE std::int64_t start(int tile) const {
    return std::int64_t{tile} * tile_steps_ + first_step_;
  }

  /// From the start of this thread's subtile, and counted no further than one past its end.
  GRADKERN_DEVICE int steps_left(int tile) const {
    const std::int64_t left = present_ ? steps_.extent - start(tile) : 0;
    return static_cast<int>(min<std::int64_t>(max<std::int64_t>(left, 0), steps + 1));
  }

  const Loop<3>& steps_;
  int tile_steps_;
  int first_step_;
  bool present_;
  Offsets<3> row_;
};

}  // namespace gradkern::detail::device::scan
