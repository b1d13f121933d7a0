#pragma once

// A work-group walks its tiles from the last to the first. It scans each one forwards and then
// backwards in registers, so a row that fits one tile is read once. Longer rows first need the
// forward kernel's checkpoints, and strips that are split also the adjoint of each chunk.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/scan/logcumsumexp.hpp"
#include "gradkern/backends/device/scan/segment_grad.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {
namespace scan {

template <class T, class Layout>
struct GradientKernel {
  static constexpr int max_threads = max_group_threads;
  Plan<Layout> plan;
  Ledger<Real<T>> ledger;
  const T* x;
  const T* dy;
  /// Null in the launch that only finds the chunks' adjoints.
  T* dx;
  bool exclusive;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    using Tiles = typename Layout::template Tiles<T>;
    using Value = Real<T>;
    using Prefixes = PrefixScan<Value, Tiles::fences>;
    auto* local = static_cast<std::byte*>(thread.local_memory());
    const Seat seat = plan.seating.seat(thread);
    Chunk chunk = plan.chunk(group);
    const bool writes = plan.stub || dx;
    if (!writes && chunk.index == 0) return;  // its adjoint would go nowhere
    const Tiles tiles(plan.layout, plan.seating, seat, chunk.strip, local);
    tiles.trim(chunk);
    local += plan.buffer_bytes;
    Prefixes prefixes(plan.seating, seat, local);
    AdjointScan<Value, Tiles::fences> adjoints(plan.seating, seat,
                                               local + Prefixes::local_bytes(plan.seating));

    if (chunk.first_tile < chunk.end_tile) {
      tiles.request(thread, scan_x, x, chunk.end_tile - 1);
      tiles.request(thread, scan_seed, dy, chunk.end_tile - 1);
    }
    if (chunk.index > 0) {
      prefixes.add_all(thread, ledger.chunk_totals.at(chunk.strip, 0, seat.column),
                       plan.seating.columns(), chunk.index);
    }
    if (const int later = plan.schedule.chunks - 1 - chunk.index;
        plan.needs_scans() && writes && later > 0) {
      adjoints.add_all(thread, ledger.chunk_adjoints.at(chunk.strip, chunk.index + 1, seat.column),
                       plan.seating.columns(), later);
    }
    const ExpSum<Value> before_chunk = prefixes.carry();

    for (int tile = chunk.end_tile - 1; tile >= chunk.first_tile; --tile) {
      auto checkpoint = ExpSum<Value>::empty();
      if (tile > chunk.first_tile && prefixes.holds_carry()) {
        checkpoint = *ledger.checkpoints.at(chunk.strip, tile, seat.column);
      }
      auto inputs = tiles.take(thread, scan_x, x, tile);
      auto upstream = tiles.take(thread, scan_seed, dy, tile);
      if (tile > chunk.first_tile) {
        tiles.request(thread, scan_x, x, tile - 1);
        tiles.request(thread, scan_seed, dy, tile - 1);
      }
      const Value before_dy =
          exclusive ? make_inclusive(inputs, upstream, tiles.row_ends(tile)) : 0;
      const RowEnds ends = Tiles::fences ? tiles.row_ends(tile) : 0;
      const bool wide = needs_wide_sum(upstream);
      Summary<Value> summary;
      auto before = ExpSum<Value>::empty();
      if (plan.needs_scans()) {
        summary = summarise<Tiles::fences, true>(inputs, ends, !wide);
        if (prefixes.holds_carry()) prefixes.restart(combine(before_chunk, checkpoint));
        before = prefixes.next(thread, summary.open_total, ends != 0);
      }
      const Trail<Value, Tiles::steps, Tiles::fences> trail(inputs, upstream, summary, before, ends,
                                                            wide);
      auto later = Adjoint<Value>::empty();
      if (plan.needs_scans()) {
        later = adjoints.next(thread, trail.adjoint(before, before_dy), ends != 0);
      }
      if (writes) tiles.put(thread, dx, tile, trail.gradient(later));
    }
    if (!writes && adjoints.holds_carry()) {
      *ledger.chunk_adjoints.at(chunk.strip, chunk.index, seat.column) = adjoints.carry();
    }
  }
};

}  // namespace scan

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const LogcumsumexpGradProblem<T>& problem) {
  const scan::Job job = scan::make_job<T>(
      context.limits(), 2,
      scan::PrefixScan<Real<T>, true>::board_bytes + scan::AdjointScan<Real<T>, true>::board_bytes);
  scan::with_plan<Real<T>>(job, problem, [&]<class Layout>(const scan::Plan<Layout>& plan) {
    const LaunchShape shape = plan.shape(job);
    const auto ledger =
        scan::Ledger<Real<T>>::open(context, plan.schedule, plan.seating.columns(), true);
    if (plan.schedule.tiles > 1) {
      context.launch(shape,
                     scan::ForwardKernel<T, Layout>{plan, ledger, {problem.x}, nullptr, false});
    }
    scan::GradientKernel<T, Layout> kernel{plan,       ledger,  problem.x,
                                           problem.dy, nullptr, problem.exclusive};
    if (plan.schedule.chunks > 1) context.launch(shape, kernel);
    kernel.dx = problem.dx;
    context.launch(shape, kernel);
  });
}

}  // namespace gradkern::detail::device
