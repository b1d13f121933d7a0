#pragma once

// A work-group takes its tiles from the last to the first. It scans each one forwards and then
// backwards in registers, so a row that fits one tile is read once. Longer rows first need the
// forward kernel's checkpoints, and split rows also need the adjoint of each chunk.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/scan/logcumsumexp.hpp"
#include "gradkern/backends/device/scan/subtile_grad.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {
namespace scan {

template <class T, class Layout>
struct GradientKernel {
  static constexpr int max_threads = max_group_threads;
  ScanPlan<Layout> plan;
  Tables<Real<T>> tables;
  const T* x;
  const T* dy;
  /// Null in the launch that only finds the chunks' adjoints.
  T* dx;
  bool exclusive;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    using Tiles = typename Layout::template Tiles<T>;
    using Value = Real<T>;
    using Prefixes = PrefixScan<Value, Tiles::has_row_ends>;
    auto* local = static_cast<std::byte*>(thread.local_memory());
    const ThreadCoords coords = plan.shape.coords(thread);
    Chunk chunk = plan.chunk(group);
    const bool writes_output = plan.tiny_rows || dx;
    if (!writes_output && chunk.index == 0) return;  // its adjoint would go nowhere
    const Tiles tiles(plan.layout, plan.shape, coords, chunk.row_set, local);
    tiles.drop_empty_tile(chunk);
    local += plan.buffer_bytes;
    Prefixes prefixes(plan.shape, coords, local);
    AdjointScan<Value, Tiles::has_row_ends> adjoints(plan.shape, coords,
                                                     local + Prefixes::local_bytes(plan.shape));

    if (chunk.first_tile < chunk.end_tile) {
      tiles.start_load(thread, scan_x, x, chunk.end_tile - 1);
      tiles.start_load(thread, scan_seed, dy, chunk.end_tile - 1);
    }
    if (chunk.index > 0) {
      prefixes.add_to_carry(thread, tables.chunk_totals.at(chunk.row_set, 0, coords.column),
                            plan.shape.columns(), chunk.index);
    }
    if (const int later = plan.schedule.chunks - 1 - chunk.index;
        plan.needs_scans() && writes_output && later > 0) {
      adjoints.add_to_carry(thread,
                            tables.chunk_adjoints.at(chunk.row_set, chunk.index + 1, coords.column),
                            plan.shape.columns(), later);
    }
    const ExpSum<Value> chunk_prefix = prefixes.carry();

    for (int tile = chunk.end_tile - 1; tile >= chunk.first_tile; --tile) {
      auto checkpoint = ExpSum<Value>::empty();
      if (tile > chunk.first_tile && prefixes.holds_carry()) {
        checkpoint = *tables.checkpoints.at(chunk.row_set, tile, coords.column);
      }
      auto inputs = tiles.load(thread, scan_x, x, tile);
      auto upstream = tiles.load(thread, scan_seed, dy, tile);
      if (tile > chunk.first_tile) {
        tiles.start_load(thread, scan_x, x, tile - 1);
        tiles.start_load(thread, scan_seed, dy, tile - 1);
      }
      const Value prefix_dy =
          exclusive ? make_inclusive(inputs, upstream, tiles.row_ends(tile)) : 0;
      const RowEnds ends = Tiles::has_row_ends ? tiles.row_ends(tile) : 0;
      const bool wide = needs_wide_sum(upstream);
      SubtileTotal<Value> reduced;
      auto prefix = ExpSum<Value>::empty();
      if (plan.needs_scans()) {
        reduced = reduce_subtile<Tiles::has_row_ends, true>(inputs, ends, !wide);
        if (prefixes.holds_carry()) prefixes.restart(combine(chunk_prefix, checkpoint));
        prefix = prefixes.scan(thread, reduced.partial_total, ends != 0);
      }
      const Tape<Value, Tiles::steps, Tiles::has_row_ends> tape(inputs, upstream, reduced, prefix,
                                                                ends, wide);
      auto suffix = Adjoint<Value>::empty();
      if (plan.needs_scans()) {
        suffix = adjoints.scan(thread, tape.adjoint(prefix, prefix_dy), ends != 0);
      }
      if (writes_output) tiles.store(thread, dx, tile, tape.gradient(suffix));
    }
    if (!writes_output && adjoints.holds_carry()) {
      *tables.chunk_adjoints.at(chunk.row_set, chunk.index, coords.column) = adjoints.carry();
    }
  }
};

}  // namespace scan

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const LogcumsumexpGradProblem<T>& problem) {
  using namespace scan;
  const ScanParams params = make_params<T>(
      context.limits(), 2,
      PrefixScan<Real<T>, true>::partial_bytes + AdjointScan<Real<T>, true>::partial_bytes);
  with_plan<Real<T>>(params, problem, [&]<class Layout>(const ScanPlan<Layout>& plan) {
    const LaunchShape launch_shape = plan.launch_shape(params);
    const auto tables =
        Tables<Real<T>>::allocate(context, plan.schedule, plan.shape.columns(), true);
    if (plan.schedule.tiles > 1) {
      context.launch(launch_shape,
                     ForwardKernel<T, Layout>{plan, tables, {problem.x}, nullptr, false});
    }
    GradientKernel<T, Layout> kernel{plan,       tables,  problem.x,
                                     problem.dy, nullptr, problem.exclusive};
    if (plan.schedule.chunks > 1) context.launch(launch_shape, kernel);
    kernel.dx = problem.dx;
    context.launch(launch_shape, kernel);
  });
}

}  // namespace gradkern::detail::device
