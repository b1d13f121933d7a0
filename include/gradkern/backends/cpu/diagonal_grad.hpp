#pragma once

// Each tile of dx is cleared and then, while it is in the cache, given its part of the diagonal.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "gradkern/backends/cpu/context.hpp"
#include "gradkern/backends/cpu/simd/macros.hpp"
#include "gradkern/backends/cpu/strided_copy.hpp"
#include "gradkern/backends/cpu/tiling.hpp"
#include "gradkern/ops/diagonal.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// Zeroes the elements of `nest`'s loops up to `level`.
template <class Word>
void clear(Word* to, const LoopNest<1>& nest, int level) {
  const std::int64_t extent = nest.loops[level].extent;
  const std::int64_t stride = nest.loops[level].stride[0];
  if (level > 0) {
    for (std::int64_t i = 0; i < extent; ++i) clear(to + i * stride, nest, level - 1);
  } else if (magnitude(stride) == 1) {
    std::memset(stride < 0 ? to - (extent - 1) : to, 0,
                static_cast<std::size_t>(extent) * sizeof(Word));
  } else {
    for (std::int64_t i = 0; i < extent; ++i) to[i * stride] = Word{};
  }
}

template <class Word>
class DiagonalGrad {
 public:
  using Problem = DiagonalGradProblem<Word>;

  explicit DiagonalGrad(const Problem& problem) : problem_(problem) {
    LoopQueue batch(problem.batch);
    const Loop<2> members = batch.pop();
    batch.pop_rest_into(tiles_.outer);

    // The levels follow dx's strides. Those of single loops are unchecked, and count as 0.
    const auto stride = [](const Loop<1>& loop) { return loop.extent > 1 ? loop.stride[0] : 0; };
    const std::int64_t column_step = magnitude(stride(problem.columns));
    const std::int64_t row_step = magnitude(stride(problem.rows));
    const std::int64_t member_step = magnitude(members.stride[Problem::DX]);
    columns_ = int{row_step < column_step} + int{member_step < column_step};
    rows_ = int{column_step <= row_step} + int{member_step < row_step};
    members_ = 3 - columns_ - rows_;
    tiles_.loops[columns_] = {problem.columns.extent, {stride(problem.columns), 0}};
    tiles_.loops[rows_] = {problem.rows.extent, {stride(problem.rows), 0}};
    tiles_.loops[members_] = members;
    tiles_.fit(tile_bytes / word_bytes);
  }

  void run(const CpuContext& context) const {
    for_each_task(context, tiles_.count(), tiles_.volume() * word_bytes,
                  [&](std::int64_t index) { write(tiles_[index]); });
  }

 private:
  static constexpr std::int64_t word_bytes = sizeof(Word);
  /// Fits in the first-level cache.
  static constexpr std::int64_t tile_bytes = 16 << 10;

  std::int64_t dx_stride(int level) const { return tiles_.loops[level].stride[Problem::DX]; }

  void write(const Tile<2, 3>& tile) const {
    Word* dx = problem_.dx + tile.at[Problem::DX];
    LoopNest<1> elements;
    for (int level = 0; level < 3; ++level) elements.wrap({tile.extent[level], {dx_stride(level)}});
    clear(dx, elements, elements.rank - 1);

    // The diagonal's first element is at this row and column, counted from the tile's corner.
    const std::int64_t row = problem_.diagonal.first_row - tile.first[rows_];
    const std::int64_t column = problem_.diagonal.first_column - tile.first[columns_];
    const std::int64_t begin = std::max(std::int64_t{0}, -std::min(row, column));
    const std::int64_t end = std::min(tile.extent[rows_] - row, tile.extent[columns_] - column);
    if (begin >= end) return;

    Loop<2> inner = {end - begin, {problem_.dy_stride, dx_stride(rows_) + dx_stride(columns_)}};
    Loop<2> outer = {tile.extent[members_],
                     {tiles_.loops[members_].stride[Problem::DY], dx_stride(members_)}};
    if (members_ == 0 && outer.extent > 1) std::swap(inner, outer);
    copy_strided(problem_.dy + tile.at[Problem::DY] + begin * problem_.dy_stride,
                 dx + (row + begin) * dx_stride(rows_) + (column + begin) * dx_stride(columns_),
                 inner, outer);
  }

  const Problem& problem_;
  Tiling<2, 3> tiles_;
  /// Which of the tiles' loops is which.
  int columns_;
  int rows_;
  int members_;
};

template <class Word>
void run(const CpuContext& context, const DiagonalGradProblem<Word>& problem) {
  DiagonalGrad<Word>(problem).run(context);
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
