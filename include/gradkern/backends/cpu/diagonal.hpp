#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "gradkern/backends/cpu/context.hpp"
#include "gradkern/backends/cpu/strided_copy.hpp"
#include "gradkern/backends/cpu/tiling.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/diagonal.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// Tiles y's innermost loop together with x's, so that neither side's cache lines are half used.
inline Tiling<2, 2> diagonal_tiling(const LoopNest<2>& elements) {
  // As many cache lines as a thread is woken for, so that each stream is long.
  constexpr std::int64_t tile_elements = bytes_worth_a_thread / cache_line_bytes;
  // A transposition fills a cache line's worth of y from each run of x, within the first-level
  // cache.
  constexpr std::int64_t transposed_elements = 2048;
  constexpr std::int64_t transposed_runs = 16;

  const auto x_step = [&](int level) { return magnitude(elements.loops[level].stride[0]); };
  int second = 1;
  for (int level = 2; level < elements.rank; ++level) {
    if (x_step(level) < std::min(x_step(0), x_step(second))) second = level;
  }

  Tiling<2, 2> tiles;
  tiles.loops[0] = elements.loops[0];
  tiles.loops[1] = second < elements.rank ? elements.loops[second] : Loop<2>{1, {}};
  for (int level = 1; level < elements.rank; ++level) {
    if (level != second) tiles.outer.wrap(elements.loops[level]);
  }
  tiles.fit(tile_elements);
  if (second < elements.rank && x_step(second) < x_step(0) &&
      tiles.loops[1].extent >= transposed_runs) {
    std::swap(tiles.loops[0], tiles.loops[1]);
    tiles.sides[1] = std::min(tiles.loops[1].extent, transposed_runs);
    tiles.sides[0] = std::min(tiles.loops[0].extent, transposed_elements / tiles.sides[1]);
  }
  return tiles;
}

template <class Word>
void run(const CpuContext& context, const DiagonalProblem<Word>& problem) {
  const Tiling<2, 2> tiles = diagonal_tiling(problem.elements);
  for_each_tile(context, tiles, cache_line_bytes, [&](const Tile<2, 2>& tile) {
    copy_strided(problem.x + tile.at[problem.X], problem.y + tile.at[problem.Y],
                 {tile.extent[0], tiles.loops[0].stride}, {tile.extent[1], tiles.loops[1].stride});
  });
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
