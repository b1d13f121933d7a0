#pragma once

// How a mean's outputs and terms are shared out among threads and work-groups.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "gradkern/backends/device/mean/kernel.hpp"
#include "gradkern/backends/device/runtime/context.hpp"

namespace gradkern::detail::device {

/// Whether an output's terms are closer together in memory than neighbouring outputs are.
inline bool terms_are_adjacent(const LoopNest<2>& kept, const LoopNest<1>& reduced) {
  const std::int64_t outputs_apart = std::abs(kept.loops[0].stride[0]);
  const std::int64_t terms_apart = std::abs(reduced.loops[0].stride[0]);
  return outputs_apart == 0 || (terms_apart != 0 && terms_apart < outputs_apart);
}

/// The most elements, a power of two, that the strides let one load take from the innermost loop.
inline std::int64_t widest_load(const LoopNest<2>& kept, const LoopNest<1>& reduced, bool along) {
  if ((along ? reduced.loops[0].stride[0] : kept.loops[0].stride[0]) != 1) return 1;
  std::int64_t steps = along ? reduced.loops[0].extent : kept.loops[0].extent;
  for (int level = along ? 0 : 1; level < kept.rank; ++level) steps |= kept.loops[level].stride[0];
  for (int level = along ? 1 : 0; level < reduced.rank; ++level) {
    steps |= reduced.loops[level].stride[0];
  }
  return steps & -steps;
}

/// `terms` counts the loads of one output, and `run` the loads of outputs side by side in memory.
inline MeanTileShape choose_tile_shape(int threads, int loads_per_round, bool along,
                                       std::int64_t terms, std::int64_t run) {
  const std::int64_t rounds = terms / loads_per_round;
  if (along) {
    // Eight threads cover a cache line. More threads need more rounds each, to repay the shuffles.
    const std::int64_t wanted = std::max(
        {std::min<std::int64_t>(rounds, 8), std::min<std::int64_t>(rounds / 2, 32), rounds / 8});
    const auto threads_along = static_cast<int>(
        std::bit_floor(static_cast<unsigned>(std::clamp<std::int64_t>(wanted, 1, threads))));
    return {threads_along, threads / threads_along, true};
  }
  // Each thread gets four rounds, to repay passing its sum through local memory.
  const int narrowest = static_cast<int>(std::min<std::int64_t>(run, 32));
  const auto threads_along =
      static_cast<int>(std::clamp<std::int64_t>(rounds / 4, 1, threads / narrowest));
  return {threads_along, threads_along == threads / narrowest ? narrowest : threads / threads_along,
          false};
}

/// The number of chunks to split the terms into. One chunk of them all would take `rounds`.
inline std::int64_t count_chunks(const DeviceLimits& limits, std::int64_t tiles,
                                 std::int64_t rounds) {
  // Short chunks serve only to fill the device once, and long chunks to even out the last wave.
  const std::int64_t wave = std::int64_t{8} * limits.compute_units;
  const std::int64_t to_fill = std::min(wave / tiles, rounds / 4);
  const std::int64_t to_balance = std::min(4 * wave / tiles, rounds / 16);
  // A compensated sum's own error grows with the square of its length, and passes an ulp here.
  constexpr std::int64_t most_rounds = 2048;
  return std::max({to_fill, to_balance, ceil_div(rounds, most_rounds), std::int64_t{1}});
}

}  // namespace gradkern::detail::device
