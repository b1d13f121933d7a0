#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/backends/device/mean/kernel.hpp"
#include "gradkern/backends/device/mean/plan.hpp"
#include "gradkern/backends/device/mean/short_rows.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/runtime/workspace_plan.hpp"
#include "gradkern/ops/mean.hpp"

namespace gradkern::detail::device {

template <int Width, bool Across, int Outputs, int Terms, class Runtime, class T, class In>
void run_mean_pass(DeviceContext<Runtime>& context, MeanPass<T, In> pass, bool along) {
  using Kernel = MeanKernel<T, In, Width, Across, Outputs, Terms>;
  using Sum = GuardedSum<Real<T>>;
  constexpr bool last_pass = std::is_same_v<In, Sum>;
  const std::int64_t outputs = pass.kept.count;
  const std::int64_t terms = pass.reduced.count / Kernel::terms_per_load;
  const std::int64_t run =
      (last_pass ? outputs : pass.kept.loops[0].extent) / Kernel::outputs_per_load;
  const MeanTileShape shape = pass.shape =
      choose_tile_shape(Kernel::max_threads, Terms, along, terms, run);
  const int round = shape.threads_along * Terms;
  pass.tiles = ceil_div(outputs, shape.threads_across * Kernel::sums);
  std::int64_t chunks =
      last_pass ? 1 : count_chunks(context.limits(), pass.tiles, ceil_div(terms, round));
  pass.chunk_length = static_cast<int>(round_up(ceil_div(terms, chunks), round));
  if (chunks > 1) {
    chunks = ceil_div(terms, pass.chunk_length);
    carve_workspace(context, ScratchArray{pass.partial_sums, chunks * outputs});
  }
  const int shared_sums = (along ? Kernel::max_threads / 32 : Kernel::max_threads) * Kernel::sums;
  context.launch({pass.tiles * chunks, Kernel::max_threads,
                  static_cast<std::size_t>(shared_sums) * sizeof(Sum)},
                 Kernel{pass, Divisor(along ? shape.threads_along : shape.threads_across)});

  if constexpr (!last_pass) {
    if (pass.partial_sums == nullptr) return;
    LoopNest<2> kept;
    for (int level = 0; level < pass.kept.rank; ++level) {
      const Loop<2>& loop = pass.kept.loops[level];
      kept.wrap({loop.extent, {kept.count, loop.stride[1]}});
    }
    LoopNest<1> reduced;
    reduced.wrap({chunks, {outputs}});
    run_mean_pass<1, false, 1, 4>(context,
                                  MeanPass<T, Sum>{pass.partial_sums, pass.y, FastNest<2>(kept),
                                                   FastNest<1>(reduced), pass.reciprocal},
                                  false);
  }
}

template <class Runtime, RealFormat T>
void run(DeviceContext<Runtime>& context, const MeanProblem<T>& problem) {
  if (ShortRowsKernel<T>::suits(problem)) {
    const ShortRowsKernel<T> kernel(problem);
    return context.launch({kernel.groups(), kernel.max_threads}, kernel);
  }
  MeanPass<T, T> pass{problem.x, problem.y, FastNest<2>(problem.kept), FastNest<1>(problem.reduced),
                      Reciprocal<Real<T>>(problem.reduced.count)};
  const bool along = terms_are_adjacent(pass.kept, pass.reduced);
  const std::int64_t width = widest_load(pass.kept, pass.reduced, along);
  const std::int64_t terms = problem.reduced.count;
  constexpr int whole = vector_size<T>;
  constexpr int half = whole / 2;

  // Each shape keeps 32 to 64 bytes in flight for a thread, which is what hides memory's latency.
  if (along && width >= whole && terms >= 16 * whole)
    return run_mean_pass<whole, false, 1, 4>(context, pass, along);
  if (along && width >= whole && problem.kept.count >= 4)
    return run_mean_pass<whole, false, 4, 1>(context, pass, along);
  if (!along && width >= whole) return run_mean_pass<whole, true, 1, 4>(context, pass, along);
  if constexpr (half > 1) {
    if (!along && width >= half) return run_mean_pass<half, true, 1, 8>(context, pass, along);
  }
  const bool few_outputs =
      along ? problem.kept.count < 16 : terms >= 64 && pass.kept.loops[0].extent < 128;
  if (few_outputs) return run_mean_pass<1, false, 1, 8>(context, pass, along);
  run_mean_pass<1, false, 4, 4>(context, pass, along);
}

/// The real and imaginary parts are two neighbouring outputs of a real mean.
template <class Runtime, ComplexFormat T>
void run(DeviceContext<Runtime>& context, const MeanProblem<T>& problem) {
  using R = Real<T>;
  MeanProblem<R> real_problem;
  real_problem.x = reinterpret_cast<const R*>(problem.x);
  real_problem.y = reinterpret_cast<R*>(problem.y);
  real_problem.kept.wrap({2, {1, 1}});

  for (int level = 0; level < problem.kept.rank; ++level) {
    const Loop<2>& loop = problem.kept.loops[level];
    real_problem.kept.wrap({loop.extent, {2 * loop.stride[0], 2 * loop.stride[1]}});
  }
  for (int level = 0; level < problem.reduced.rank; ++level) {
    const Loop<1>& loop = problem.reduced.loops[level];
    real_problem.reduced.wrap({loop.extent, {2 * loop.stride[0]}});
  }
  run(context, real_problem);
}

}  // namespace gradkern::detail::device
