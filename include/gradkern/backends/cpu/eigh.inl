// Each of these builds on those before it.
// clang-format off
#include "gradkern/backends/cpu/eigh/lane_tridiagonal.inl"
#include "gradkern/backends/cpu/eigh/lane_ql.inl"
#include "gradkern/backends/cpu/eigh/lane_finish.inl"
#include "gradkern/backends/cpu/eigh/batched.inl"
#include "gradkern/backends/cpu/eigh/vector_products.inl"
#include "gradkern/backends/cpu/eigh/blocked_tridiagonal.inl"
#include "gradkern/backends/cpu/eigh/bisection.inl"
#include "gradkern/backends/cpu/eigh/secular.inl"
#include "gradkern/backends/cpu/eigh/merge.inl"
#include "gradkern/backends/cpu/eigh/divide_and_conquer.inl"
#include "gradkern/backends/cpu/eigh/back_transform.inl"
#include "gradkern/backends/cpu/eigh/large.inl"
// clang-format on

template <class E, bool Vectors>
bool suits_lanes(std::int64_t n, std::int64_t count) {
  return n <= 16 + 48 * min<std::int64_t>(count, width_of<E>) / width_of<E>;
}

template <class T, bool Vectors>
void run(Target /*target*/, const CpuContext& context, const EighProblem<T, Vectors>& problem) {
  if (suits_lanes<Entry<T>, Vectors>(problem.n, problem.batch.count)) {
    solve_in_lanes(context, problem);
  } else {
    solve_one_by_one(context, problem);
  }
}
