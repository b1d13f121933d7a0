// Each of these builds on those before it.
// clang-format off
#include "gradkern/backends/cpu/linalg/eigh/lane_tridiagonal.inl"
#include "gradkern/backends/cpu/linalg/eigh/lane_ql.inl"
#include "gradkern/backends/cpu/linalg/eigh/lane_finish.inl"
#include "gradkern/backends/cpu/linalg/eigh/batched.inl"
#include "gradkern/backends/cpu/linalg/eigh/vector_products.inl"
#include "gradkern/backends/cpu/linalg/eigh/hermitian_product.inl"
#include "gradkern/backends/cpu/linalg/eigh/blocked_tridiagonal.inl"
#include "gradkern/backends/cpu/linalg/eigh/bisection.inl"
#include "gradkern/backends/cpu/linalg/eigh/secular.inl"
#include "gradkern/backends/cpu/linalg/eigh/merge.inl"
#include "gradkern/backends/cpu/linalg/eigh/divide_and_conquer.inl"
#include "gradkern/backends/cpu/linalg/eigh/back_transform.inl"
#include "gradkern/backends/cpu/linalg/eigh/large.inl"
// clang-format on

/// A pack takes as long however few matrices it holds, so each one that it does hold lets lanes win
/// at a higher order, until they outgrow the level-2 cache. The numbers are measured, with AVX2.
template <class E, bool Vectors>
bool suits_lanes(std::int64_t n, std::int64_t count) {
  const std::int64_t matrices = matrices_per_pack<E>(count);
  constexpr bool wide = sizeof(LaneOf<E>) == 8;
  if constexpr (Vectors) return n <= min<std::int64_t>((wide ? 10 : 7) * matrices, 80);
  constexpr std::int64_t max_order = 160;
  return n <= max_order &&
         (matrices == width_of<E> || n <= (wide ? 4 : 2) * matrices * matrices + 4);
}

template <class T, bool Vectors>
void run(Target /*target*/, const CpuContext& context, const EighProblem<T, Vectors>& problem) {
  if (suits_lanes<Entry<T>, Vectors>(problem.n, problem.batch.count)) {
    solve_in_lanes(context, problem);
  } else {
    solve_one_by_one(context, problem);
  }
}
