#pragma once

#include <algorithm>
#include <cstdint>

#include "gradkern/backends/cpu/runtime/tiling.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

// nvcc passes on the host compiler's pragmas, but warns that it doesn't know them.
#if defined(__NVCC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675
#endif

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// A copy whose inner loops, which make a dense row of y, are too short to repay starting them. A
/// table has x's offsets for a stretch of several rows.
class ShortRows {
 public:
  explicit ShortRows(const LoopNest<2>& elements) {
    LoopQueue loops(elements);
    int level = 0;
    for (; level + 1 < elements.rank; ++level) {
      const auto [extent, stride] = loops.front();
      if (stride[Y] != length_ || length_ * extent > longest_stretch) break;
      extend(loops.pop());
    }
    const Loop<2> rows = loops.pop();
    const bool worthwhile = level > 1 || (level == 1 && length_ <= longest_short_loop);
    if (!worthwhile || rows.stride[Y] != length_) return;

    row_length_ = length_;
    const std::int64_t stretch_rows = std::min(rows.extent, longest_stretch / row_length_);
    extend({stretch_rows, rows.stride});
    step_ = stretch_rows * rows.stride[X];
    tiles_.loops[0] = rows;
    tiles_.sides[0] = stretch_rows;
    loops.pop_rest_into(tiles_.outer);
  }

  bool suits() const { return row_length_ > 0; }

  /// An element costs as much as moving `cost` bytes.
  template <class Word>
  void copy(const CpuContext& context, const Word* x, Word* y, std::int64_t cost) {
    const std::int64_t stretches = round_up(task_grain(length_ * cost), memory_streams);
    tiles_.sides[0] = std::min(tiles_.loops[0].extent, stretches * tiles_.sides[0]);
    for_each_tile(context, tiles_, row_length_ * cost, [&](const Tile<2, 1>& tile) {
      const std::int64_t count = tile.extent[0] * row_length_;
      const std::int64_t share = count / (memory_streams * length_);
      const Word* from = x + tile.at[X];
      Word* to = y + tile.at[Y];
      for (std::int64_t stretch = 0; stretch < share; ++stretch) {
        copy_in_step(from + stretch * step_, to + stretch * length_, share * step_,
                     share * length_);
      }
      for (std::int64_t stretch = memory_streams * share; stretch * length_ < count; ++stretch) {
        copy_first(from + stretch * step_, to + stretch * length_,
                   std::min(length_, count - stretch * length_));
      }
    });
  }

 private:
  enum Operand { X, Y };
  /// Starting a loop takes about as long as eight elements do, and a tile as long as a hundred.
  static constexpr std::int64_t longest_short_loop = 16;
  static constexpr std::int64_t longest_stretch = 256;

  /// Wraps `loop` around the table.
  void extend(const Loop<2>& loop) {
    const std::int64_t before = length_;
    length_ *= loop.extent;
    offsets_[0] = 0;
    for (std::int64_t i = before; i < length_; ++i) {
      offsets_[i] = offsets_[i - before] + loop.stride[X];
    }
  }

  template <class Word>
  void copy_in_step(const Word* x, Word* y, std::int64_t x_share, std::int64_t y_share) const {
    const std::int64_t length = length_;
#pragma GCC unroll 2
    for (std::int64_t i = 0; i < length; ++i) {
      const Word* from = x + offsets_[i];
#pragma GCC unroll 4
      for (int stream = 0; stream < memory_streams; ++stream) {
        y[stream * y_share + i] = from[stream * x_share];
      }
    }
  }

  template <class Word>
  void copy_first(const Word* x, Word* y, std::int64_t count) const {
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < count; ++i) y[i] = x[offsets_[i]];
  }

  Tiling<2, 1> tiles_;
  std::int64_t row_length_ = 0;
  /// A stretch's elements, and the distance in x to the next.
  std::int64_t length_ = 1;
  std::int64_t step_ = 0;
  std::int64_t offsets_[longest_stretch];
};

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS

#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif
