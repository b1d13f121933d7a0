#pragma once

// Each tile of dx is cleared and then, while it is in the cache, given its part of the diagonal.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "gradkern/backends/cpu/context.hpp"
#include "gradkern/backends/cpu/stream_writer.hpp"
#include "gradkern/backends/cpu/strided_copy.hpp"
#include "gradkern/backends/cpu/tiling.hpp"
#include "gradkern/core/macros.hpp"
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
    tiles_.fit(StreamWriter::stage_bytes / word_bytes);
  }

  void run(const CpuContext& context) const {
    if (tiles_.is_one_tile()) return write(tiles_.corner());
    context.parallel_for(tiles_.count(), task_grain(tiles_.volume() * word_bytes),
                         [this](std::int64_t begin, std::int64_t end, int /*worker*/) {
                           if (streams()) return stream(begin, end);
                           for (std::int64_t index = begin; index < end; ++index)
                             write(tiles_[index]);
                         });
  }

 private:
  static constexpr std::int64_t word_bytes = sizeof(Word);

  std::int64_t dx_stride(int level) const { return tiles_.loops[level].stride[Problem::DX]; }

  /// Whether dx is large, and each tile is one ascending range of it.
  bool streams() const {
    const std::int64_t size = problem_.batch.count * problem_.rows.extent * problem_.columns.extent;
    const std::int64_t copied = problem_.batch.count * problem_.diagonal.length;
    // Then at most a quarter of the cache lines hold anything else.
    const bool mostly_zeros = copied <= size * word_bytes / (4 * cache_line_bytes);
    if (!StreamWriter::suits(size * word_bytes, mostly_zeros)) return false;
    const LoopNest<1> elements = elements_of(tiles_.corner());
    return elements.rank == 1 && elements.loops[0].stride[0] == 1 &&
           elements.count * word_bytes >= StreamWriter::shortest_piece;
  }

  LoopNest<1> elements_of(const Tile<2, 3>& tile) const {
    LoopNest<1> elements;
    for (int level = 0; level < 3; ++level) elements.wrap({tile.extent[level], {dx_stride(level)}});
    return elements;
  }

  void write(const Tile<2, 3>& tile) const {
    Word* dx = problem_.dx + tile.at[Problem::DX];
    const LoopNest<1> elements = elements_of(tile);
    clear(dx, elements, elements.rank - 1);
    copy_diagonal(tile, dx);
  }

  void stream(std::int64_t begin, std::int64_t end) const {
    alignas(cache_line_bytes) std::byte stage[StreamWriter::stage_bytes];
    StreamWriter writer;
    for (std::int64_t index = begin; index < end; ++index) {
      const Tile<2, 3> tile = tiles_[index];
      std::memset(stage, 0, sizeof(stage));
      copy_diagonal(tile, reinterpret_cast<Word*>(stage));
      writer.write(reinterpret_cast<std::byte*>(problem_.dx + tile.at[Problem::DX]), stage,
                   tile.extent[0] * tile.extent[1] * tile.extent[2] * word_bytes);
    }
  }

  /// `dx` is the tile's corner.
  void copy_diagonal(const Tile<2, 3>& tile, Word* dx) const {
    // The diagonal's first element is at this row and column, counted from the tile's corner.
    const std::int64_t row = problem_.diagonal.first_row - tile.first[rows_];
    const std::int64_t column = problem_.diagonal.first_column - tile.first[columns_];
    const std::int64_t begin = std::max(std::int64_t{0}, -std::min(row, column));
    const std::int64_t end = std::min(
        {tile.extent[rows_] - row, tile.extent[columns_] - column, problem_.diagonal.length});
    if (begin >= end) return;

    Loop<2> inner = {end - begin, {problem_.dy_stride, dx_stride(rows_) + dx_stride(columns_)}};
    Loop<2> outer = {tile.extent[members_],
                     {tiles_.loops[members_].stride[Problem::DY], dx_stride(members_)}};
    // The tile is in the cache, so the order is free, and a long inner loop branches least.
    if (outer.extent > inner.extent) std::swap(inner, outer);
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
