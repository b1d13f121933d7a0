#pragma once

// How the kernels that are bound by memory cut a loop nest into tiles and share them out.

#include <algorithm>
#include <cstdint>

#include "gradkern/backends/cpu/runtime/context.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

inline constexpr std::int64_t cache_line_bytes = 64;

/// A thread moves this much in about the time that another takes to wake.
inline constexpr std::int64_t bytes_worth_a_thread = std::int64_t{1} << 18;

/// A *stream* is a range of memory that is read or written in order. Kernels advance several at
/// once, because one alone leaves the prefetcher, and so the memory, partly idle.
inline constexpr int memory_streams = 4;

inline constexpr std::int64_t page_bytes = 4096;

/// The prefetcher follows one stream in a page.
inline constexpr std::int64_t bytes_worth_streams = memory_streams * page_bytes;

/// 0 at the start of a cache line.
inline std::int64_t bytes_to_next_cache_line(const void* address) {
  return static_cast<std::int64_t>((0 - reinterpret_cast<std::uintptr_t>(address)) %
                                   cache_line_bytes);
}

/// The same loop, stepping forwards through the first operand. `start` moves to where it begins.
template <int Operands>
inline Loop<Operands> forwards(Loop<Operands> loop, std::int64_t* start) {
  if (loop.stride[0] >= 0) return loop;
  for (int operand = 0; operand < Operands; ++operand) {
    start[operand] += (loop.extent - 1) * loop.stride[operand];
    loop.stride[operand] = -loop.stride[operand];
  }
  return loop;
}

/// Hands out the loops of a nest, innermost first. Past the last come loops of extent 1.
template <int Operands>
class LoopQueue {
 public:
  explicit LoopQueue(const LoopNest<Operands>& nest) : nest_(nest) {}

  Loop<Operands> front() const { return level_ < nest_.rank ? nest_.loops[level_] : single; }

  Loop<Operands> pop() {
    const Loop<Operands> loop = front();
    ++level_;
    return loop;
  }

  Loop<Operands> pop_if(bool wanted) { return wanted ? pop() : single; }

  void pop_rest_into(LoopNest<Operands>& rest) {
    while (level_ < nest_.rank) rest.wrap(nest_.loops[level_++]);
  }

 private:
  static constexpr Loop<Operands> single = {1, {}};

  const LoopNest<Operands>& nest_;
  int level_ = 0;
};

template <int Operands, int Depth>
struct Tile {
  Offsets<Operands> at;
  std::int64_t first[Depth];
  std::int64_t extent[Depth];
};

/// Tiles that cover `loops`, for each iteration of `outer`.
template <int Operands, int Depth>
struct Tiling {
  Loop<Operands> loops[Depth];
  /// The extents of a whole tile. The last tile of a loop may be smaller.
  std::int64_t sides[Depth];
  LoopNest<Operands> outer;

  /// Gives a tile at most `room` iterations, of the inner loops first.
  void fit(std::int64_t room) {
    for (int level = 0; level < Depth; ++level) {
      sides[level] = std::min(loops[level].extent, room);
      room /= sides[level];
    }
  }

  std::int64_t volume() const {
    std::int64_t product = 1;
    for (const std::int64_t side : sides) product *= side;
    return product;
  }

  std::int64_t count() const {
    std::int64_t product = outer.count;
    for (int level = 0; level < Depth; ++level) {
      product *= ceil_div(loops[level].extent, sides[level]);
    }
    return product;
  }

  /// A small call can't afford the divisions that counting and finding tiles take.
  bool is_one_tile() const {
    for (int level = 0; level < Depth; ++level) {
      if (sides[level] != loops[level].extent) return false;
    }
    return outer.count == 1;
  }

  Tile<Operands, Depth> first_tile() const {
    Tile<Operands, Depth> tile = {};
    std::copy_n(sides, Depth, tile.extent);
    return tile;
  }

  Tile<Operands, Depth> operator[](std::int64_t index) const {
    Tile<Operands, Depth> tile = first_tile();
    for (int level = 0; level < Depth; ++level) {
      if (sides[level] == loops[level].extent) continue;
      const std::int64_t across = ceil_div(loops[level].extent, sides[level]);
      tile.first[level] = index % across * sides[level];
      tile.extent[level] = std::min(sides[level], loops[level].extent - tile.first[level]);
      index /= across;
    }
    tile.at = outer.offsets(index);
    for (int level = 0; level < Depth; ++level) {
      for (int operand = 0; operand < Operands; ++operand) {
        tile.at[operand] += tile.first[level] * loops[level].stride[operand];
      }
    }
    return tile;
  }
};

/// The fewest tasks that are worth a thread.
inline std::int64_t task_grain(std::int64_t bytes_each) {
  return ceil_div(bytes_worth_a_thread, bytes_each);
}

/// Calls `body(index)` for `count` tasks, each of which moves about `bytes_each`.
template <class Body>
void for_each_task(const CpuContext& context, std::int64_t count, std::int64_t bytes_each,
                   const Body& body) {
  context.parallel_for(count, task_grain(bytes_each),
                       [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
                         for (std::int64_t index = begin; index < end; ++index) body(index);
                       });
}

/// Calls `body(tile)` on every tile. An iteration moves about `bytes_each`.
template <int Operands, int Depth, class Body>
void for_each_tile(const CpuContext& context, const Tiling<Operands, Depth>& tiles,
                   std::int64_t bytes_each, const Body& body) {
  if (tiles.is_one_tile()) return body(tiles.first_tile());
  for_each_task(context, tiles.count(), tiles.volume() * bytes_each,
                [&](std::int64_t index) { body(tiles[index]); });
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
