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

template <class T, bool Vectors>
void run(Target /*target*/, const CpuContext& context, const EighProblem<T, Vectors>& problem) {
  if (tuning::eigh_suits_lanes<Entry<T>, Vectors>(problem.n, problem.batch.count,
                                                  width_of<Entry<T>>)) {
    solve_in_lanes(context, problem);
  } else {
    solve_one_by_one(context, problem);
  }
}
