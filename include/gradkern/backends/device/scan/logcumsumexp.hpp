#pragma once

// A work-group walks its tiles with a carry. When there are too few strips for that to fill the
// device they are split into chunks, and a first launch finds the total of each.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/scan/ledger.hpp"
#include "gradkern/backends/device/scan/plan.hpp"
#include "gradkern/backends/device/scan/segment.hpp"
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
  GRADKERN_DEVICE void request(const Thread& thread, const Tiles& tiles, int tile) const {
    tiles.request(thread, scan_x, x, tile);
  }
  template <class Thread, class Tiles>
  GRADKERN_DEVICE Segment<Real<T>, Tiles::steps, Tiles::fences> take(const Thread& thread,
                                                                     const Tiles& tiles,
                                                                     int tile) const {
    return {tiles.take(thread, scan_x, x, tile)};
  }
};

template <class T, class Layout, class Terms = Exponentials<T>>
struct ForwardKernel {
  static constexpr int max_threads = max_group_threads;
  using Sum = typename Terms::Sum;
  Plan<Layout> plan;
  Ledger<Real<T>, Sum> ledger;
  Terms terms;
  /// Null in the launch that only fills in the ledger.
  T* y;
  bool exclusive;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    using Tiles = typename Layout::template Tiles<T>;
    auto* local = static_cast<std::byte*>(thread.local_memory());
    const Seat seat = plan.seating.seat(thread);
    Chunk chunk = plan.chunk(group);
    const Tiles tiles(plan.layout, plan.seating, seat, chunk.strip, local);
    tiles.trim(chunk);
    PrefixScan<Real<T>, Tiles::fences, Sum> prefixes(plan.seating, seat, local + plan.buffer_bytes);

    const bool writes = plan.stub || y;
    // Nothing comes after the last tile of a strip, so its total isn't needed.
    const int end_tile = writes ? chunk.end_tile : min(chunk.end_tile, plan.schedule.tiles - 1);
    if (chunk.first_tile < end_tile) terms.request(thread, tiles, chunk.first_tile);
    if (writes && chunk.index > 0) {
      prefixes.add_all(thread, ledger.chunk_totals.at(chunk.strip, 0, seat.column),
                       plan.seating.columns(), chunk.index);
    }
    for (int tile = chunk.first_tile; tile < end_tile; ++tile) {
      auto segment = terms.take(thread, tiles, tile);
      if (tile + 1 < end_tile) terms.request(thread, tiles, tile + 1);
      const RowEnds ends = Tiles::fences ? tiles.row_ends(tile) : 0;
      auto before = ExpSum<Real<T>, Sum>::empty();
      if (plan.needs_scans()) before = prefixes.next(thread, segment.open_total(ends), ends != 0);
      if (writes) {
        segment.scan(before, ends, exclusive);
        tiles.put(thread, y, tile, segment.values);
      } else if (prefixes.holds_carry() && ledger.checkpoints.length > 0) {
        *ledger.checkpoints.at(chunk.strip, tile + 1, seat.column) = prefixes.carry();
      }
    }
    if (!writes && prefixes.holds_carry() && ledger.chunk_totals.length > 0) {
      *ledger.chunk_totals.at(chunk.strip, chunk.index, seat.column) = prefixes.carry();
    }
  }
};

template <class T>
Job make_job(const DeviceLimits& limits, int inputs, std::size_t board_bytes) {
  return {limits, static_cast<int>(sizeof(T)), static_cast<int>(sizeof(Real<T>)), inputs,
          static_cast<int>(board_bytes)};
}

template <class Runtime, class T, class Terms>
void scan_forwards(DeviceContext<Runtime>& context, const ScanLayout<3>& layout, Terms terms, T* y,
                   bool exclusive) {
  using Sum = typename Terms::Sum;
  const Job job =
      make_job<T>(context.limits(), Terms::inputs, PrefixScan<Real<T>, true, Sum>::board_bytes);
  with_plan<Real<T>>(job, layout, [&]<class Layout>(const Plan<Layout>& plan) {
    const auto ledger =
        Ledger<Real<T>, Sum>::open(context, plan.schedule, plan.seating.columns(), false);
    ForwardKernel<T, Layout, Terms> kernel{plan, ledger, terms, nullptr, exclusive};
    if (plan.schedule.chunks > 1) context.launch(plan.shape(job), kernel);
    kernel.y = y;
    context.launch(plan.shape(job), kernel);
  });
}

}  // namespace scan

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const LogcumsumexpProblem<T>& problem) {
  scan::scan_forwards(context, with_seed(problem), scan::Exponentials<T>{problem.x}, problem.y,
                      problem.exclusive);
}

}  // namespace gradkern::detail::device
