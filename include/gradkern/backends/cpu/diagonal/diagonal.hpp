#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "gradkern/backends/cpu/diagonal/short_rows.hpp"
#include "gradkern/backends/cpu/diagonal/transpose.hpp"
#include "gradkern/backends/cpu/runtime/context.hpp"
#include "gradkern/backends/cpu/runtime/strided_copy.hpp"
#include "gradkern/backends/cpu/runtime/tiling.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/diagonal.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// The cost of reading an element, in bytes read contiguously: the part of a cache line that it has
/// to itself, but at least the time of a load and a store, and more if it has a page to itself.
inline std::int64_t cost_of_element(const LoopNest<2>& elements, std::int64_t word_bytes) {
  std::int64_t nearest = page_bytes;
  for (int level = 0; level < elements.rank; ++level) {
    nearest = std::min(nearest, std::abs(elements.loops[level].stride[0]) * word_bytes);
  }
  if (nearest == page_bytes) return 8 * cache_line_bytes;
  return std::clamp(nearest, cache_line_bytes / 4, cache_line_bytes);
}

/// The loop that x is densest along, if it is long enough to be read as runs. 0 is y's innermost.
inline int loop_of_runs(const LoopNest<2>& elements) {
  constexpr std::int64_t shortest_run = 16;
  const auto step = [&](int level) { return std::abs(elements.loops[level].stride[0]); };
  int densest = 0;
  for (int level = 1; level < elements.rank; ++level) {
    const bool is_run = step(level) != 0 && elements.loops[level].extent >= shortest_run;
    if (is_run && step(level) < step(densest)) densest = level;
  }
  return densest;
}

/// For x dense along the second of `tiles`' loops, and y along the first.
template <class Word>
void transpose_tiles(const CpuContext& context, const Word* x, Word* y, Tiling<2, 2> tiles,
                     std::int64_t cost) {
  // A tile fills whole cache lines of y, and its parts of x and y stay in the first-level cache.
  constexpr std::int64_t word_bytes = sizeof(Word);
  constexpr std::int64_t most_runs = std::max<std::int64_t>(16, cache_line_bytes / word_bytes);
  constexpr std::int64_t tile_elements = (16 << 10) / word_bytes;
  const Loop<2> runs = tiles.loops[0];
  const Loop<2> rows = tiles.loops[1];
  tiles.sides[0] = std::min(runs.extent, most_runs);
  tiles.sides[1] = std::min(rows.extent, tile_elements / tiles.sides[0]);
  // Tiles follow each other along the runs, which the prefetcher is reading.
  std::swap(tiles.loops[0], tiles.loops[1]);
  std::swap(tiles.sides[0], tiles.sides[1]);
  const bool dense = rows.stride[0] == 1 && runs.stride[1] == 1;
  for_each_tile(context, tiles, cost, [&](const Tile<2, 2>& tile) {
    const Loop<2> along = {tile.extent[0], rows.stride};
    const Loop<2> across = {tile.extent[1], runs.stride};
    if (dense) return transpose_runs(x + tile.at[0], y + tile.at[1], along, across);
    copy_strided(x + tile.at[0], y + tile.at[1], along, across);
  });
}

template <class Word>
void run(const CpuContext& context, const DiagonalProblem<Word>& problem) {
  const auto& [x, y, elements] = problem;
  // So few elements stay in the first-level cache, and don't repay a plan.
  constexpr std::int64_t few_elements = 512;
  if (elements.count <= few_elements) return copy_strided(x, y, elements);

  const std::int64_t cost = cost_of_element(elements, sizeof(Word));
  if (const int run_loop = loop_of_runs(elements); run_loop > 0) {
    return transpose_tiles(context, x, y, pair_loops(elements, run_loop), cost);
  }
  if (ShortRowsCopy rows(elements); rows.suits()) return rows.copy(context, x, y, cost);
  copy_in_tiles(context, x, y, elements, cost);
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
