// Each of these builds on those before it.
// clang-format off
#include "gradkern/math/eigh_grad_steps.inl"
#include "gradkern/backends/cpu/eigh_grad/steps.inl"
#include "gradkern/backends/cpu/eigh_grad/batched.inl"
#include "gradkern/backends/cpu/eigh_grad/large.inl"
// clang-format on

/// Lanes win until their three matrices outgrow the level-2 cache, and sooner if some are empty.
template <class E>
bool gradient_suits_lanes(std::int64_t n, std::int64_t count) {
  constexpr int max_order = 56;
  return n <= 4 + (max_order - 4) * matrices_per_pack<E>(count) / width_of<E>;
}

template <template <class> class Problem, class T>
  requires OneOf<Problem<T>, EigvalshGradProblem<T>, EighGradProblem<T>>
void run(Target /*target*/, const CpuContext& context, const Problem<T>& problem) {
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  const std::int64_t count = problem.batch.count;
  // Counted in halves of a matrix product.
  const int halves = std::is_same_v<Problem<T>, EighGradProblem<T>> ? 5 : 1;
  const std::int64_t cycles = product_cycles<E>(n, n, halves * (n / 2 + 16));
  if (!gradient_suits_lanes<E>(n, count)) {
    const int matrices = halves == 1 ? 2 : 3;
    for_each_matrix(context, count, cycles, Arena::measure<GradientArrays<E>>(n, matrices),
                    [&](std::int64_t matrix, const Team& team, Arena arena) {
                      differentiate_matrix(problem, matrix, team, {arena, n, matrices});
                    });
    return;
  }
  const std::int64_t packs = ceil_div(count, width_of<E>);
  const std::int64_t grain = grain_for_cycles(cycles * width_of<E> + 100);
  const Workspace workspace =
      context.workspace(Arena::measure<LaneGradientArrays<E>>(n), context.workers(packs, grain));
  context.parallel_for(packs, grain, [&](std::int64_t begin, std::int64_t end, int worker) {
    Arena arena(workspace.slice(worker));
    const LaneGradientArrays<E> arrays(arena, n);
    for (std::int64_t pack = begin; pack < end; ++pack) {
      differentiate_lanes(problem, pack * width_of<E>, arrays);
    }
  });
}
