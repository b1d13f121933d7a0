#pragma once

// A work-group walks its tiles with a carry. When there are too few strips for that to fill the
// device they are split into chunks, and a first launch finds the total of each.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/context.hpp"
#include "gradkern/backends/device/scan/direct_tiles.hpp"
#include "gradkern/backends/device/scan/ledger.hpp"
#include "gradkern/backends/device/scan/segment.hpp"
#include "gradkern/backends/device/scan/staged_tiles.hpp"
#include "gradkern/backends/device/scan/strategy.hpp"
#include "gradkern/backends/device/scan/tile_scan.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/logcumsumexp.hpp"

namespace gradkern::detail::device {
namespace scan {

template <class T, class Layout>
struct ForwardKernel {
  static constexpr int max_threads = max_group_threads;
  Plan<Layout> plan;
  Ledger<Real<T>> ledger;
  const T* x;
  /// Null in the launch that only fills in the ledger.
  T* y;
  bool exclusive;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    using Tiles = typename Layout::template Tiles<T>;
    auto* local = static_cast<std::byte*>(thread.local_memory());
    const Seat seat = plan.seating.seat(thread);
    Chunk chunk = plan.chunk(group);
    const Tiles tiles(thread, plan.layout, plan.seating, seat, chunk.strip, local);
    tiles.trim(chunk);
    PrefixScan<Real<T>, Tiles::fences> prefixes(plan.seating, seat, local + plan.buffer_bytes);

    const bool writes = plan.stub || y;
    // Nothing comes after the last tile of a strip, so its total isn't needed.
    const int end_tile = writes ? chunk.end_tile : min(chunk.end_tile, plan.schedule.tiles - 1);
    if (chunk.first_tile < end_tile) tiles.request(thread, scan_x, x, chunk.first_tile);
    if (writes && chunk.index > 0) {
      prefixes.add_all(thread, ledger.chunk_totals.at(chunk.strip, 0, seat.column),
                       plan.seating.columns(), chunk.index);
    }
    for (int tile = chunk.first_tile; tile < end_tile; ++tile) {
      auto segment = tiles.take(thread, scan_x, x, tile);
      if (tile + 1 < end_tile) tiles.request(thread, scan_x, x, tile + 1);
      const RowEnds ends = Tiles::fences ? tiles.row_ends(tile) : 0;
      Summary<Real<T>> summary;
      auto before = ExpSum<Real<T>>::empty();
      if (plan.needs_scans()) {
        summary = summarise<Tiles::fences, false>(segment, ends, true);
        before = prefixes.next(thread, summary.open_total, ends != 0);
      }
      if (writes) {
        exclusive ? scan_segment<Tiles::fences, true>(segment, summary, before, ends)
                  : scan_segment<Tiles::fences, false>(segment, summary, before, ends);
        tiles.put(thread, y, tile, segment);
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
Job make_job(const DeviceLimits& limits, bool gradient) {
  const std::size_t board_bytes = PrefixScan<Real<T>, true>::board_bytes +
                                  (gradient ? AdjointScan<Real<T>, true>::board_bytes : 0);
  return {limits, static_cast<int>(sizeof(T)), static_cast<int>(sizeof(Real<T>)), gradient ? 2 : 1,
          static_cast<int>(board_bytes)};
}

}  // namespace scan

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const LogcumsumexpProblem<T>& problem) {
  const scan::Job job = scan::make_job<T>(context.limits(), false);
  scan::with_plan<Real<T>>(
      job, with_dy(problem), [&]<class Layout>(const scan::Plan<Layout>& plan) {
        const auto ledger =
            scan::Ledger<Real<T>>::open(context, plan.schedule, plan.seating.columns(), false);
        scan::ForwardKernel<T, Layout> kernel{plan, ledger, problem.x, nullptr, problem.exclusive};
        if (plan.schedule.chunks > 1) context.launch(plan.shape(job), kernel);
        kernel.y = problem.y;
        context.launch(plan.shape(job), kernel);
      });
}

}  // namespace gradkern::detail::device
