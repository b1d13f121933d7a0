#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "gradkern/backends/cpu/runtime/tiling.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

// nvcc passes on the host compiler's pragmas, but warns that it doesn't know them.
#if defined(__NVCC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675
#endif

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// Whether both sides are dense for long enough to repay a call of memcpy.
inline bool is_long_run(const Loop<2>& loop) {
  return loop.extent >= 32 && loop.stride[0] == 1 && loop.stride[1] == 1;
}

/// The loop's strides are those of `from` and then those of `to`.
template <class T>
void copy_loop(const T* from, T* to, Loop<2> loop) {
  if (is_long_run(loop)) {
    std::copy_n(from, loop.extent, to);
    return;
  }
#pragma GCC unroll 4
  for (std::int64_t i = 0; i < loop.extent; ++i) to[i * loop.stride[1]] = from[i * loop.stride[0]];
}

/// Copies the elements of two such loops.
template <class T>
void copy_strided(const T* from, T* to, Loop<2> inner, Loop<2> outer) {
  const std::int64_t per_stream = is_long_run(inner) ? 0 : outer.extent / memory_streams;
  const std::int64_t from_stream_stride = per_stream * outer.stride[0];
  const std::int64_t to_stream_stride = per_stream * outer.stride[1];
  for (std::int64_t row = 0; row < per_stream; ++row) {
    for (std::int64_t i = 0; i < inner.extent; ++i) {
      const T* source = from + row * outer.stride[0] + i * inner.stride[0];
      T* target = to + row * outer.stride[1] + i * inner.stride[1];
#pragma GCC unroll 4
      for (int stream = 0; stream < memory_streams; ++stream) {
        target[stream * to_stream_stride] = source[stream * from_stream_stride];
      }
    }
  }
  for (std::int64_t row = per_stream * memory_streams; row < outer.extent; ++row) {
    copy_loop(from + row * outer.stride[0], to + row * outer.stride[1], inner);
  }
}

/// The same for any number of loops. It reorders them, so one side should be in the cache.
template <class T>
void copy_strided(const T* from, T* to, const LoopNest<2>& nest) {
  if (nest.rank == 1) return copy_loop(from, to, nest.loops[0]);
  // Long inner loops branch least.
  Loop<2> inner = nest.loops[0];
  Loop<2> outer = {1, {}};
  LoopNest<2> rest;
  for (int level = 1; level < nest.rank; ++level) {
    Loop<2> loop = nest.loops[level];
    if (loop.extent > inner.extent) std::swap(loop, inner);
    if (loop.extent > outer.extent) std::swap(loop, outer);
    rest.wrap(loop);
  }
  for (std::int64_t index = 0; index < rest.count; ++index) {
    const Offsets<2> at = rest.offsets(index);
    copy_strided(from + at[0], to + at[1], inner, outer);
  }
}

/// A tiling of the innermost loop and the loop `second`, with no sides yet.
inline Tiling<2, 2> pair_loops(const LoopNest<2>& elements, int second) {
  Tiling<2, 2> tiles;
  tiles.loops[0] = elements.loops[0];
  tiles.loops[1] = second < elements.rank ? elements.loops[second] : Loop<2>{1, {}};
  for (int level = 1; level < elements.rank; ++level) {
    if (level != second) tiles.outer.wrap(elements.loops[level]);
  }
  return tiles;
}

/// For a nest of any size, in its own order. An element costs as much as moving `cost` bytes.
template <class T>
void copy_in_tiles(const CpuContext& context, const T* from, T* to, const LoopNest<2>& elements,
                   std::int64_t cost) {
  Tiling<2, 2> tiles = pair_loops(elements, 1);
  // As much as a thread is woken for, so that each stream is long.
  tiles.fit(bytes_worth_a_thread / cost);
  for_each_tile(context, tiles, cost, [&](const Tile<2, 2>& tile) {
    copy_strided(from + tile.at[0], to + tile.at[1], {tile.extent[0], tiles.loops[0].stride},
                 {tile.extent[1], tiles.loops[1].stride});
  });
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS

#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif
