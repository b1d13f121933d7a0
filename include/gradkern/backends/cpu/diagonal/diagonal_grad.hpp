#pragma once

// Each tile of dx is cleared and then, while it is in the cache, given its part of the diagonal.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>

#include "gradkern/backends/cpu/runtime/context.hpp"
#include "gradkern/backends/cpu/runtime/stream_writer.hpp"
#include "gradkern/backends/cpu/runtime/strided_copy.hpp"
#include "gradkern/backends/cpu/runtime/tiling.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/diagonal.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

inline void clear_in_streams(std::byte* to, std::int64_t bytes) {
  // Long enough to repay a call, and short enough that the prefetcher keeps up every stream.
  constexpr std::int64_t step_bytes = 1024;
  // Hidden from the compiler, which would inline a slower memset for a size that it knew.
  const volatile std::size_t step = step_bytes;
  const std::int64_t head = std::min(bytes_to_next_cache_line(to), bytes);
  const std::int64_t per_stream = (bytes - head) / (memory_streams * step_bytes) * step_bytes;
  const std::int64_t done = head + memory_streams * per_stream;
  std::memset(to, 0, static_cast<std::size_t>(head));
  for (std::int64_t at = head; at < head + per_stream; at += step_bytes) {
    for (int stream = 0; stream < memory_streams; ++stream) {
      std::memset(to + at + stream * per_stream, 0, step);
    }
  }
  std::memset(to + done, 0, static_cast<std::size_t>(bytes - done));
}

/// Zeroes the elements of `nest`'s loops up to `level`.
template <class Word>
void clear(Word* to, const LoopNest<1>& nest, int level, bool in_streams) {
  const std::int64_t extent = nest.loops[level].extent;
  const std::int64_t stride = nest.loops[level].stride[0];
  if (level > 0) {
    for (std::int64_t i = 0; i < extent; ++i) clear(to + i * stride, nest, level - 1, in_streams);
  } else if (std::abs(stride) == 1) {
    auto* first = reinterpret_cast<std::byte*>(stride < 0 ? to - (extent - 1) : to);
    const std::int64_t bytes = extent * std::int64_t{sizeof(Word)};
    if (in_streams) return clear_in_streams(first, bytes);
    std::memset(first, 0, static_cast<std::size_t>(bytes));
  } else {
    for (std::int64_t i = 0; i < extent; ++i) to[i * stride] = Word{};
  }
}

/// A loop of extent 1 may have any stride, which counts as 0.
inline std::int64_t checked_stride(const Loop<1>& loop) {
  return loop.extent > 1 ? loop.stride[0] : 0;
}

template <class Word>
std::int64_t bytes_of(const DiagonalGradProblem<Word>& problem) {
  return problem.batch.count * problem.rows.extent * problem.columns.extent *
         std::int64_t{sizeof(Word)};
}

/// A tile spans the rows, the columns, and `Depth - 2` of the batch's loops.
template <class Word, int Depth>
class DiagonalGrad {
 public:
  using Problem = DiagonalGradProblem<Word>;

  explicit DiagonalGrad(const Problem& problem) : problem_(problem) {
    // The levels follow dx's strides.
    const std::int64_t column_step = std::abs(checked_stride(problem.columns));
    const std::int64_t row_step = std::abs(checked_stride(problem.rows));
    columns_ = int{row_step < column_step};
    rows_ = 1 - columns_;
    for (int level = 0; level < std::min(problem.batch.rank, Depth - 2); ++level) {
      const std::int64_t step = std::abs(problem.batch.loops[level].stride[Problem::DX]);
      columns_ += int{step < column_step};
      rows_ += int{step < row_step};
    }
    LoopQueue batch(problem.batch);
    for (int level = 0; level < Depth; ++level) {
      if (level != rows_ && level != columns_) tiles_.loops[level] = batch.pop();
    }
    batch.pop_rest_into(tiles_.outer);
    tiles_.loops[columns_] = {problem.columns.extent, {checked_stride(problem.columns), 0}};
    tiles_.loops[rows_] = {problem.rows.extent, {checked_stride(problem.rows), 0}};

    // A tile with many diagonal elements must stay in the first-level cache while they are written.
    // For other tiles the second-level cache will do, and has room for longer streams.
    const bool staged = !mostly_zeros() || StreamWriter::suits(bytes_of(problem_), true);
    tiles_.fit((staged ? StreamWriter::staging_bytes : second_level_bytes / 2) / word_bytes);
  }

  void run(const CpuContext& context) const {
    context.parallel_for(tiles_.count(), task_grain(tiles_.volume() * word_bytes),
                         [this](std::int64_t begin, std::int64_t end, int /*worker*/) {
                           if (suits_non_temporal()) return write_non_temporal(begin, end);
                           for (std::int64_t index = begin; index < end; ++index)
                             write(tiles_[index]);
                         });
  }

 private:
  static constexpr std::int64_t word_bytes = sizeof(Word);
  /// What a core can count on having in its own cache, where one stream is fast enough.
  static constexpr std::int64_t second_level_bytes = 256 << 10;

  std::int64_t dx_stride(int level) const { return tiles_.loops[level].stride[Problem::DX]; }

  /// Whether the diagonal touches at most a quarter of the cache lines.
  bool mostly_zeros() const {
    return problem_.batch.count * problem_.diagonal.length <=
           bytes_of(problem_) / (4 * cache_line_bytes);
  }

  /// Whether dx is large, and each tile is one ascending range of it.
  bool suits_non_temporal() const {
    if (!StreamWriter::suits(bytes_of(problem_), mostly_zeros())) return false;
    const LoopNest<1> elements = elements_of(tiles_.first_tile());
    return elements.rank == 1 && elements.loops[0].stride[0] == 1 &&
           elements.count * word_bytes >= StreamWriter::shortest_write;
  }

  LoopNest<1> elements_of(const Tile<2, Depth>& tile) const {
    LoopNest<1> elements;
    for (int level = 0; level < Depth; ++level)
      elements.wrap({tile.extent[level], {dx_stride(level)}});
    return elements;
  }

  void write(const Tile<2, Depth>& tile) const {
    Word* dx = problem_.dx + tile.at[Problem::DX];
    const LoopNest<1> elements = elements_of(tile);
    clear(dx, elements, elements.rank - 1, bytes_of(problem_) > second_level_bytes);
    copy_diagonal(tile, dx);
  }

  void write_non_temporal(std::int64_t begin, std::int64_t end) const {
    alignas(cache_line_bytes) std::byte staging[StreamWriter::staging_bytes];
    StreamWriter writer;
    for (std::int64_t index = begin; index < end; ++index) {
      const Tile<2, Depth> tile = tiles_[index];
      std::memset(staging, 0, sizeof(staging));
      copy_diagonal(tile, reinterpret_cast<Word*>(staging));
      writer.write(reinterpret_cast<std::byte*>(problem_.dx + tile.at[Problem::DX]), staging,
                   elements_of(tile).count * word_bytes);
    }
  }

  /// `dx` points to the tile's first element.
  void copy_diagonal(const Tile<2, Depth>& tile, Word* dx) const {
    // The diagonal's first element is at this row and column, counted from the tile's first.
    const std::int64_t row = problem_.diagonal.first_row - tile.first[rows_];
    const std::int64_t column = problem_.diagonal.first_column - tile.first[columns_];
    const std::int64_t begin = std::max(std::int64_t{0}, -std::min(row, column));
    const std::int64_t end = std::min(
        {tile.extent[rows_] - row, tile.extent[columns_] - column, problem_.diagonal.length});
    if (begin >= end) return;

    LoopNest<2> copied;
    copied.wrap({end - begin, {problem_.dy_stride, dx_stride(rows_) + dx_stride(columns_)}});
    for (int level = 0; level < Depth; ++level) {
      if (level == rows_ || level == columns_) continue;
      copied.wrap(
          {tile.extent[level], {tiles_.loops[level].stride[Problem::DY], dx_stride(level)}});
    }
    copy_strided(problem_.dy + tile.at[Problem::DY] + begin * problem_.dy_stride,
                 dx + (row + begin) * dx_stride(rows_) + (column + begin) * dx_stride(columns_),
                 copied);
  }

  const Problem& problem_;
  Tiling<2, Depth> tiles_;
  /// Which of the tiles' loops is which.
  int columns_;
  int rows_;
};

/// For a dx that fits in the first-level cache, and can't repay a tiling.
template <class Word>
void write_untiled(const DiagonalGradProblem<Word>& problem) {
  const DiagonalPlace& place = problem.diagonal;
  LoopNest<1> elements;
  LoopNest<2> copied;
  elements.wrap(problem.columns);
  elements.wrap(problem.rows);
  for (int level = 0; level < problem.batch.rank; ++level) {
    const auto& [extent, stride] = problem.batch.loops[level];
    elements.wrap({extent, {stride[problem.DX]}});
    copied.wrap({extent, {stride[problem.DY], stride[problem.DX]}});
  }
  elements.sort_by_stride(0);
  clear(problem.dx, elements, elements.rank - 1, false);
  if (place.length == 0) return;
  const std::int64_t row_stride = checked_stride(problem.rows);
  const std::int64_t column_stride = checked_stride(problem.columns);
  const Loop<2> diagonal = {place.length, {problem.dy_stride, row_stride + column_stride}};
  copied.wrap(diagonal);
  const std::int64_t first = place.first_row * row_stride + place.first_column * column_stride;
  copy_strided(problem.dy, problem.dx + first, copied);
}

template <class Word>
void run(const CpuContext& context, const DiagonalGradProblem<Word>& problem) {
  if (bytes_of(problem) <= StreamWriter::staging_bytes) return write_untiled(problem);
  if (problem.batch.rank == 1) return DiagonalGrad<Word, 3>(problem).run(context);
  // A dense dx has at most three batch loops: inside, between and around its matrices' two axes.
  DiagonalGrad<Word, 5>(problem).run(context);
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
