#include "gradkern/math/eigh_grad_steps.inl"

/// Turns a column of dv into that of G, given the same column of V.
template <class E>
GRADKERN_LANE void correct_for_phase(int n, const E* v, std::int64_t v_stride, E* dv,
                                     std::int64_t dv_stride) {
  using Lane = LaneOf<E>;
  Lane turn(0);
  for (int row = 0; row < n; ++row) turn += imag(conj(v[row * v_stride]) * dv[row * dv_stride]);
  at_pivot(n, v, v_stride, turn != Lane(0), [&](int row, const Mask<Lane>& pivot) {
    E& target = dv[row * dv_stride];
    target = select(pivot, phase_corrected(target, v[row * v_stride], turn), target);
  });
}

#include "gradkern/backends/cpu/linalg/eigh_grad/batched.inl"
#include "gradkern/backends/cpu/linalg/eigh_grad/large.inl"

template <class T>
void run(Target /*target*/, const CpuContext& context, const EigvalshGradProblem<T>& problem) {
  differentiate<T>(context, problem, /*halves=*/1, /*matrices=*/2);
}

template <class T>
void run(Target /*target*/, const CpuContext& context, const EighGradProblem<T>& problem) {
  differentiate<T>(context, problem, /*halves=*/5);
}
