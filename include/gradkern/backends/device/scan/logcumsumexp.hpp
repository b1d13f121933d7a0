#pragma once

// A work-group scans its tiles in order, with a carry. When there are too few row sets to fill the
// device they are split into chunks, and a first launch finds the partial total of each chunk.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/scan/plan.hpp"
#include "gradkern/backends/device/scan/subtile.hpp"
#include "gradkern/backends/device/scan/tables.hpp"
#include "gradkern/backends/device/scan/tile_scan.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/logcumsumexp.hpp"

namespace gradkern::detail::device {
namespace scan {

/// What a forward scan sums: exp(x). logcumsumexp_jvp.hpp has the other kind.
template <class T>
struct Exponentials {
  using Sum = Real<T>;
  static constexpr int inputs = 1;
  const T* x;

  template <class Thread, class Tiles>
  GRADKERN_DEVICE void start_load(const Thread& thread, const Tiles& tiles, int tile) const {
    tiles.start_load(thread, scan_x, x, tile);
  }
  template <class Thread, class Tiles>
  GRADKERN_DEVICE Subtile<Real<T>, Tiles::steps, Tiles::has_row_ends> load(const Thread& thread,
                                                                           const Tiles& tiles,
                                                                           int tile) const {
    return {tiles.load(thread, scan_x, x, tile)};
  }
};

template <class T, class Layout, class Terms = Exponentials<T>>
struct ForwardKernel {
  static constexpr int max_threads = max_group_threads;
  using Sum = typename Terms::Sum;
  ScanPlan<Layout> plan;
  Tables<Real<T>, Sum> tables;
  Terms terms;
  /// Null in the launch that only fills in the tables.
  T* y;
  bool exclusive;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    using Tiles = typename Layout::template Tiles<T>;
    auto* local = static_cast<std::byte*>(thread.local_memory());
    const ThreadCoords coords = plan.shape.coords(thread);
    Chunk chunk = plan.chunk(group);
    const Tiles tiles(plan.layout, plan.shape, coords, chunk.row_set, local);
    tiles.drop_empty_tile(chunk);
    PrefixScan<Real<T>, Tiles::has_row_ends, Sum> prefixes(plan.shape, coords,
                                                           local + plan.buffer_bytes);

    const bool writes_output = plan.tiny_rows || y;
    // Nothing comes after the last tile of a row set, so its total isn't needed.
    const int end_tile =
        writes_output ? chunk.end_tile : min(chunk.end_tile, plan.schedule.tiles - 1);
    if (chunk.first_tile < end_tile) terms.start_load(thread, tiles, chunk.first_tile);
    if (writes_output && chunk.index > 0) {
      prefixes.add_to_carry(thread, tables.chunk_totals.at(chunk.row_set, 0, coords.column),
                            plan.shape.columns(), chunk.index);
    }
    for (int tile = chunk.first_tile; tile < end_tile; ++tile) {
      auto subtile = terms.load(thread, tiles, tile);
      if (tile + 1 < end_tile) terms.start_load(thread, tiles, tile + 1);
      const RowEnds ends = Tiles::has_row_ends ? tiles.row_ends(tile) : 0;
      auto prefix = ExpSum<Real<T>, Sum>::empty();
      if (plan.needs_scans())
        prefix = prefixes.scan(thread, subtile.partial_total(ends), ends != 0);
      if (writes_output) {
        subtile.scan(prefix, ends, exclusive);
        tiles.store(thread, y, tile, subtile.values);
      } else if (prefixes.holds_carry() && tables.checkpoints.length > 0) {
        *tables.checkpoints.at(chunk.row_set, tile + 1, coords.column) = prefixes.carry();
      }
    }
    if (!writes_output && prefixes.holds_carry() && tables.chunk_totals.length > 0) {
      *tables.chunk_totals.at(chunk.row_set, chunk.index, coords.column) = prefixes.carry();
    }
  }
};

template <class T>
ScanParams make_params(const DeviceLimits& limits, int inputs, std::size_t partial_bytes) {
  return {limits, static_cast<int>(sizeof(T)), static_cast<int>(sizeof(Real<T>)), inputs,
          static_cast<int>(partial_bytes)};
}

template <class Runtime, class T, class Terms>
void scan_forwards(DeviceContext<Runtime>& context, const ScanLayout<3>& layout, Terms terms, T* y,
                   bool exclusive) {
  using Sum = typename Terms::Sum;
  const ScanParams params = make_params<T>(context.limits(), Terms::inputs,
                                           PrefixScan<Real<T>, true, Sum>::partial_bytes);
  with_plan<Real<T>>(params, layout, [&]<class Layout>(const ScanPlan<Layout>& plan) {
    const auto tables =
        Tables<Real<T>, Sum>::allocate(context, plan.schedule, plan.shape.columns(), false);
    ForwardKernel<T, Layout, Terms> kernel{plan, tables, terms, nullptr, exclusive};
    if (plan.schedule.chunks > 1) context.launch(plan.launch_shape(params), kernel);
    kernel.y = y;
    context.launch(plan.launch_shape(params), kernel);
  });
}

}  // namespace scan

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const LogcumsumexpProblem<T>& problem) {
  scan::scan_forwards(context, with_seed(problem), scan::Exponentials<T>{problem.x}, problem.y,
                      problem.exclusive);
}

}  // namespace gradkern::detail::device
