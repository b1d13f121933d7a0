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

/// A copy whose inner loops, which make a dense row of y, are too short to repay starting them. It
/// copies a *block* of several rows at a time, by a table of their offsets in x.
class ShortRowsCopy {
 public:
  explicit ShortRowsCopy(const LoopNest<2>& elements) {
    LoopQueue loops(elements);
    int level = 0;
    for (; level + 1 < elements.rank; ++level) {
      const auto [extent, stride] = loops.front();
      if (stride[Y] != length_ || length_ * extent > longest_block) break;
      extend(loops.pop());
    }
    const Loop<2> rows = loops.pop();
    const bool worthwhile = level > 1 || (level == 1 && length_ <= longest_short_loop);
    if (!worthwhile || rows.stride[Y] != length_) return;

    row_length_ = length_;
    const std::int64_t block_rows = std::min(rows.extent, longest_block / row_length_);
    extend({block_rows, rows.stride});
    step_ = block_rows * rows.stride[X];
    tiles_.loops[0] = rows;
    tiles_.sides[0] = block_rows;
    loops.pop_rest_into(tiles_.outer);
  }

  bool suits() const { return row_length_ > 0; }

  /// An element costs as much as moving `cost` bytes.
  template <class Word>
  void copy(const CpuContext& context, const Word* x, Word* y, std::int64_t cost) {
    const std::int64_t blocks = round_up(task_grain(length_ * cost), memory_streams);
    tiles_.sides[0] = std::min(tiles_.loops[0].extent, blocks * tiles_.sides[0]);
    for_each_tile(context, tiles_, row_length_ * cost, [&](const Tile<2, 1>& tile) {
      const std::int64_t count = tile.extent[0] * row_length_;
      const std::int64_t per_stream = count / (memory_streams * length_);
      const Word* from = x + tile.at[X];
      Word* to = y + tile.at[Y];
      for (std::int64_t block = 0; block < per_stream; ++block) {
        copy_in_streams(from + block * step_, to + block * length_, per_stream * step_,
                        per_stream * length_);
      }
      for (std::int64_t block = memory_streams * per_stream; block * length_ < count; ++block) {
        copy_first(from + block * step_, to + block * length_,
                   std::min(length_, count - block * length_));
      }
    });
  }

 private:
  enum Operand { X, Y };
  /// Starting a loop takes about as long as copying 8 elements, and starting a tile as long as 100.
  static constexpr std::int64_t longest_short_loop = 16;
  static constexpr std::int64_t longest_block = 256;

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
  void copy_in_streams(const Word* x, Word* y, std::int64_t x_stream_stride,
                       std::int64_t y_stream_stride) const {
    const std::int64_t length = length_;
#pragma GCC unroll 2
    for (std::int64_t i = 0; i < length; ++i) {
      const Word* from = x + offsets_[i];
#pragma GCC unroll 4
      for (int stream = 0; stream < memory_streams; ++stream) {
        y[stream * y_stream_stride + i] = from[stream * x_stream_stride];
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
  /// A block's elements, and the distance in x to the next block.
  std::int64_t length_ = 1;
  std::int64_t step_ = 0;
  std::int64_t offsets_[longest_block];
};

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS

#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif
