#pragma once

#include <algorithm>
#include <cstdint>

#include "gradkern/core/macros.hpp"
#include "gradkern/math/limits.hpp"
#include "gradkern/ops/matrix_batch.hpp"

namespace gradkern {

struct EighGradOptions {
  /// Replaces 1 / gap with gap / (gap^2 + broadening^2), for each gap between two eigenvalues.
  double broadening = 0.0;
  StatusView status = {};
};

namespace detail::inline GRADKERN_FLAGS {

template <class T>
struct EigvalshGradProblem : MatrixBatch<T, 3> {
  MatrixOperand<const T> v;
  VectorOperand<const Real<T>> dw;
  MatrixOperand<T> da;
};

template <class T>
struct EighGradProblem : MatrixBatch<T, 6> {
  MatrixOperand<const T> v, dv;
  VectorOperand<const Real<T>> w, dw;
  MatrixOperand<T> da;
  StatusOperand status;
  /// Half the option, as `over_gap` takes it: 0, or a normal number.
  Real<T> half_broadening;
};

/// By its bits, which -ffast-math can't assume anything of.
inline bool is_finite_and_not_negative(double value) {
  const auto bits = bit_cast<std::uint64_t>(value);
  return bits < 0x7ff0000000000000 || bits == 0x8000000000000000;
}

template <class R>
R checked_half_broadening(const char* name, double broadening) {
  if (!is_finite_and_not_negative(broadening)) {
    fail(name, "broadening is ", broadening, ", expected a finite number, 0 or more");
  }
  if (broadening == 0) return 0;
  return static_cast<R>(
      std::clamp<double>(broadening / 2, Limits<R>::smallest_normal, Limits<R>::largest));
}

}  // namespace detail::inline GRADKERN_FLAGS

inline namespace GRADKERN_FLAGS {

/// da = V diag(dw) V^H: the whole matrix, exactly Hermitian
template <class C, Viewable V, Viewable DW, Viewable DA>
void eigvalsh_grad(C& context, const V& v, const DW& dw, DA&& da) {
  using namespace detail;
  if constexpr (require_matrix_call<C, V>()) {
    EigvalshGradProblem<Format<Value<V>>> problem;
    run_on_matrices("eigvalsh_grad", context, problem, operand("v", problem.v, as_view(v)),
                    operand("dw", problem.dw, as_view(dw)), operand("da", problem.da, as_view(da)));
  }
}

/// da = V K V^H, where K[i][i] = dw[i] and K[i][j] = (M[i][j] - conj(M[j][i])) / 2 (w[j] - w[i]).
///
/// M = V^H G, and G is dv with one change that accounts for eigh's phase rule: in column j, with
/// pivot row p, G[p][j] = dv[p][j] - i Im(v_j^H dv_j) / V[p][j].
template <class C, Viewable W, Viewable V, Viewable DW, Viewable DV, Viewable DA>
void eigh_grad(C& context, const W& w, const V& v, const DW& dw, const DV& dv, DA&& da,
               const EighGradOptions& options = {}) {
  using namespace detail;
  if constexpr (require_matrix_call<C, V>()) {
    using T = Format<Value<V>>;
    constexpr const char* name = "eigh_grad";
    EighGradProblem<T> problem;
    problem.half_broadening = checked_half_broadening<Real<T>>(name, options.broadening);
    run_on_matrices(name, context, problem, operand("v", problem.v, as_view(v)),
                    operand("w", problem.w, as_view(w)), operand("dw", problem.dw, as_view(dw)),
                    operand("dv", problem.dv, as_view(dv)), operand("da", problem.da, as_view(da)),
                    operand("status", problem.status, options.status));
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
