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
struct EigvalshGradProblem {
  enum Operand { V, DW, DA };
  std::int64_t n;
  LoopNest<3> batch;
  StridedMatrix<const T> v;
  StridedVector<const Real<T>> dw;
  StridedMatrix<T> da;
};

template <class T>
struct EighGradProblem {
  enum Operand { V, DW, DA, W, DV, Status };
  std::int64_t n;
  LoopNest<6> batch;
  StridedMatrix<const T> v;
  StridedVector<const Real<T>> dw;
  StridedMatrix<T> da;
  StridedVector<const Real<T>> w;
  StridedMatrix<const T> dv;
  /// Half the option, as math/eigh_grad_steps.inl takes it: 0, or a normal number.
  Real<T> half_broadening;
  /// May be null.
  std::int32_t* status;
};

template <class C, class DA, class V, class DW, class W = DW, class DV = V>
constexpr bool require_eigh_grad_call() {
  if constexpr (require_context<C>() && require_matrix_element<Value<V>>()) {
    using T = Format<Value<V>>;
    return require_writable<DA>() && require_format<Real<T>, DW, W>() &&
           require_format<T, DV, DA>();
  }
  return false;
}

template <template <class> class Problem, class T, class V, class DW, class DA>
void set_gradient_operands(Problem<T>& problem, const V& v, const DW& dw, const DA& da) {
  problem.n = v.shape()[v.rank() - 1];
  problem.v = last_two_axes<const T>(v);
  problem.dw = last_axis<const Real<T>>(dw);
  problem.da = last_two_axes<T>(da);
}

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
  if constexpr (require_eigh_grad_call<C, DA, V, DW>()) {
    constexpr const char* name = "eigvalsh_grad";
    const auto& vectors = as_view(v);
    const auto& d_values = as_view(dw);
    const auto& out = as_view(da);
    check_memory({{name, "v", vectors}, {name, "dw", d_values}}, {{name, "da", out}});
    check_shape(name, "dw", d_values.shape(), eigenvalue_shape(name, "v", vectors.shape()));
    check_shape(name, "da", out.shape(), vectors.shape());
    if (out.size() == 0) return;

    EigvalshGradProblem<Format<Value<V>>> problem;
    set_gradient_operands(problem, vectors, d_values, out);
    problem.batch =
        batch_loops(out.shape(), {&vectors.strides(), &d_values.strides(), &out.strides()});
    backend_traits<C>::run(context, problem);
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
  if constexpr (require_eigh_grad_call<C, DA, V, DW, W, DV>()) {
    constexpr const char* name = "eigh_grad";
    const auto& values = as_view(w);
    const auto& vectors = as_view(v);
    const auto& d_values = as_view(dw);
    const auto& d_vectors = as_view(dv);
    const auto& out = as_view(da);
    const Dims w_shape = eigenvalue_shape(name, "v", vectors.shape());
    check_memory({{name, "w", values},
                  {name, "v", vectors},
                  {name, "dw", d_values},
                  {name, "dv", d_vectors}},
                 {{name, "da", out}, status_footprint(name, options.status, vectors.shape())});
    check_shape(name, "w", values.shape(), w_shape);
    check_shape(name, "dw", d_values.shape(), w_shape);
    check_shape(name, "dv", d_vectors.shape(), vectors.shape());
    check_shape(name, "da", out.shape(), vectors.shape());
    const auto half_broadening =
        checked_half_broadening<Real<Format<Value<V>>>>(name, options.broadening);
    if (out.size() == 0) return report_empty_matrices(context, options.status);

    EighGradProblem<Format<Value<V>>> problem;
    set_gradient_operands(problem, vectors, d_values, out);
    problem.batch = batch_loops(
        out.shape(), {&vectors.strides(), &d_values.strides(), &out.strides(), &values.strides(),
                      &d_vectors.strides(), strides_of(options.status)});
    problem.w = last_axis<const Real<Format<Value<V>>>>(values);
    problem.dv = last_two_axes<const Format<Value<V>>>(d_vectors);
    problem.half_broadening = half_broadening;
    problem.status = data_of(options.status);
    backend_traits<C>::run(context, problem);
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
