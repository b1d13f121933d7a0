// Each of these builds on those before it.
// clang-format off
#include "gradkern/math/eigenbasis_steps.inl"
#include "gradkern/backends/cpu/linalg/eigenbasis/lanes.inl"
#include "gradkern/backends/cpu/linalg/eigenbasis/large.inl"
// clang-format on

/// Calls `visit(row, lanes)` at the pivot of an eigenvector, in those lanes that are `searching`.
template <class E, class Visit>
GRADKERN_LANE void at_pivot(int n, const E* v, std::int64_t stride, Mask<LaneOf<E>> searching,
                            const Visit& visit) {
  const LaneOf<E> threshold = pivot_threshold(n, v, stride);
  for (int row = 0; row < n && any(searching); ++row) {
    const Mask<LaneOf<E>> pivot = searching && squared_magnitude(v[row * stride]) >= threshold;
    if (any(pivot)) visit(row, pivot);
    searching = searching && !pivot;
  }
}

/// Lanes win until a matrix's own rows fill a product's tiles, and much sooner if some are empty.
/// Complex matrices have more to do between the products. The numbers are measured, with AVX2.
template <class E>
bool gradient_suits_lanes(std::int64_t n, std::int64_t count) {
  constexpr int max_order = is_complex<E> ? 48 : sizeof(E) == 4 ? 30 : 20;
  const std::int64_t matrices = matrices_per_pack<E>(count);
  return n <= 4 + (max_order - 4) * matrices * matrices / (width_of<E> * width_of<E>);
}

/// Calls the problem's `differentiate_lanes` or `differentiate_matrix`. Its work is `halves` of a
/// matrix product, and the latter needs `matrices` of the GradientArrays.
template <class T, class Problem>
void differentiate(const CpuContext& context, const Problem& problem, int halves,
                   int matrices = 3) {
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  const std::int64_t count = problem.batch.count;
  const std::int64_t cycles = product_cycles<E>(n, n, halves * (n / 2 + 16));
  if (!gradient_suits_lanes<E>(n, count)) {
    for_each_matrix(context, count, cycles, Arena::measure<GradientArrays<E>>(n, matrices),
                    [&](std::int64_t matrix, const Team& team, Arena arena) {
                      differentiate_matrix(problem, matrix, team,
                                           GradientArrays<E>(arena, n, matrices));
                    });
    return;
  }
  const std::int64_t packs = ceil_div(count, width_of<E>);
  const std::int64_t grain = grain_for_cycles(cycles * width_of<E> + 100);
  const std::size_t bytes = Arena::measure<LaneGradientArrays<E>>(n);
  for_each_range(context, packs, grain, bytes,
                 [&](std::int64_t begin, std::int64_t end, std::byte* memory) {
                   Arena arena(memory);
                   const LaneGradientArrays<E> arrays(arena, n);
                   for (std::int64_t pack = begin; pack < end; ++pack) {
                     differentiate_lanes(problem, pack * width_of<E>, arrays);
                   }
                 });
}
