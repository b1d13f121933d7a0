// Each of these builds on those before it.
// clang-format off
#include "gradkern/backends/cpu/simd/elementary.inl"
#include "gradkern/algorithms/algorithms.inl"
#include "gradkern/backends/cpu/linalg/eigenbasis/lanes.inl"
#include "gradkern/backends/cpu/linalg/eigenbasis/blocked.inl"
// clang-format on

template <IsDerivative Problem>
void run(Target /*target*/, const CpuContext& context, const Problem& problem) {
  using E = Entry<typename Problem::Element>;
  const std::int64_t n = problem.n;
  const std::int64_t count = problem.batch.count;
  const std::int64_t cycles =
      product_cycles<E>(n, n, tuning::depth_of(Derivative<Problem>::products, n));
  if (!tuning::derivative_suits_lanes<E>(n, count, width_of<E>)) {
    for_each_matrix(context, count, cycles, Arena::measure<BlockedWork<Problem>>(problem),
                    [&](std::int64_t matrix, const Team& team, Arena arena) {
                      BlockedWork<Problem>(arena, problem).run(team, matrix);
                    });
    return;
  }
  const std::int64_t packs = ceil_div(count, width_of<E>);
  const std::int64_t grain = grain_for_cycles(cycles * width_of<E> + 100);
  for_each_range(context, packs, grain, Arena::measure<LaneWork<Problem>>(problem),
                 [&](std::int64_t begin, std::int64_t end, std::byte* memory) {
                   Arena arena(memory);
                   LaneWork<Problem> work(arena, problem);
                   for (std::int64_t pack = begin; pack < end; ++pack) work.run(pack * width_of<E>);
                 });
}
