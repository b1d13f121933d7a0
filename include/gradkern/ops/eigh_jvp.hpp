#pragma once

#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh_grad.hpp"

namespace gradkern {
namespace detail::inline GRADKERN_FLAGS {

template <class T>
struct EigvalshJvpProblem : MatrixBatch<T, 3> {
  MatrixOperand<const T> v, ta;
  VectorOperand<Real<T>> tw;
};

template <class T>
struct EighJvpProblem : MatrixBatch<T, 6> {
  MatrixOperand<const T> v, ta;
  VectorOperand<const Real<T>> w;
  VectorOperand<Real<T>> tw;
  MatrixOperand<T> tv;
  StatusOperand status;
  /// As in EighGradProblem.
  Real<T> half_broadening;
};

}  // namespace detail::inline GRADKERN_FLAGS

inline namespace GRADKERN_FLAGS {

/// tw is the diagonal of M = V^H (ta + ta^H) V / 2.
template <class C, Viewable V, Viewable TA, Viewable TW>
void eigvalsh_jvp(C& context, const V& v, const TA& ta, TW&& tw) {
  using namespace detail;
  if constexpr (require_matrix_call<C, V>()) {
    EigvalshJvpProblem<Format<Value<V>>> problem;
    run_on_matrices("eigvalsh_jvp", context, problem, operand("v", problem.v, as_view(v)),
                    operand("ta", problem.ta, as_view(ta)), operand("tw", problem.tw, as_view(tw)));
  }
}

/// Also tv = V K, where K[i][j] = M[i][j] / (w[j] - w[i]). K[j][j] is 0, or for complex matrices
/// the imaginary number that keeps column j's pivot real.
template <class C, Viewable W, Viewable V, Viewable TA, Viewable TW, Viewable TV>
void eigh_jvp(C& context, const W& w, const V& v, const TA& ta, TW&& tw, TV&& tv,
              const EighGradOptions& options = {}) {
  using namespace detail;
  if constexpr (require_matrix_call<C, V>()) {
    using T = Format<Value<V>>;
    constexpr const char* name = "eigh_jvp";
    EighJvpProblem<T> problem;
    problem.half_broadening = checked_half_broadening<Real<T>>(name, options.broadening);
    run_on_matrices(name, context, problem, operand("v", problem.v, as_view(v)),
                    operand("w", problem.w, as_view(w)), operand("ta", problem.ta, as_view(ta)),
                    operand("tw", problem.tw, as_view(tw)), operand("tv", problem.tv, as_view(tv)),
                    operand("status", problem.status, options.status));
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
