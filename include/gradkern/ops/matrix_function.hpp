#pragma once

#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh.hpp"
#include "gradkern/ops/eigh_grad.hpp"
#include "gradkern/ops/scalar_functions.hpp"

namespace gradkern {

struct MatrixFunctionGradOptions {
  StatusView status = {};
};

namespace detail::inline GRADKERN_FLAGS {

/// `a` and `conjugate` are as in EighProblem. `w` and `v` may both be null.
template <class T, class F>
struct MatrixFunctionProblem : MatrixBatch<T, 5> {
  explicit MatrixFunctionProblem(const F& function) : f(function) {}

  MatrixOperand<const T> a;
  MatrixOperand<T> out, v;
  VectorOperand<Real<T>> w;
  StatusOperand status;
  bool conjugate;
  F f;
};

template <class T, class F>
struct MatrixFunctionGradProblem : MatrixBatch<T, 5> {
  explicit MatrixFunctionGradProblem(const F& function) : f(function) {}

  MatrixOperand<const T> v, dout;
  VectorOperand<const Real<T>> w;
  MatrixOperand<T> da;
  StatusOperand status;
  F f;
};

template <class C, class A, class F>
constexpr bool require_matrix_function_call() {
  if constexpr (require_matrix_call<C, A>()) {
    return require_scalar_function<Real<Format<Value<A>>>, F>();
  }
  return false;
}

template <class C, class A, class F>
void apply_function(C& context, const TensorView<A>& a, const auto& out, const auto& w,
                    const auto& v, const F& f, const EighOptions& options) {
  constexpr const char* name = "matrix_function";
  auto function = checked_function<Real<Format<A>>>(name, f);
  MatrixFunctionProblem<Format<A>, decltype(function)> problem(function);
  run_on_triangles(name, context, problem, options.uplo, operand("a", problem.a, a),
                   operand("out", problem.out, out), operand("w", problem.w, w),
                   operand("v", problem.v, v), operand("status", problem.status, options.status));
}

}  // namespace detail::inline GRADKERN_FLAGS

inline namespace GRADKERN_FLAGS {

inline Dims matrix_function_shape(const Dims& shape, const EighOptions& /*options*/ = {}) {
  detail::checked_bytes("matrix_function", "a", shape, 1);
  detail::eigenvalue_shape("matrix_function", "a", shape);
  return shape;
}

/// out = V f(W) V^H for each Hermitian matrix A = V W V^H: the whole matrix, exactly Hermitian.
/// `f` is one of `fn`, or a ScalarFunction.
template <class C, Viewable A, Viewable Out, class F>
void matrix_function(C& context, const A& a, Out&& out, const F& f,
                     const EighOptions& options = {}) {
  using namespace detail;
  if constexpr (require_matrix_function_call<C, A, F>()) {
    using T = Format<Value<A>>;
    apply_function(context, as_view(a), as_view(out), left_out<Real<T>>, left_out<T>, f, options);
  }
}

/// Also gives the `w` and `v` of eigh, which the gradient takes.
template <class C, Viewable A, Viewable Out, Viewable W, Viewable V, class F>
void matrix_function(C& context, const A& a, Out&& out, W&& w, V&& v, const F& f,
                     const EighOptions& options = {}) {
  if constexpr (detail::require_matrix_function_call<C, A, F>()) {
    detail::apply_function(context, as_view(a), as_view(out), as_view(w), as_view(v), f, options);
  }
}

template <class C, Viewable A, class F>
  requires(!Viewable<F>)
[[nodiscard]] auto matrix_function(C& context, const A& a, const F& f,
                                   const EighOptions& options = {}) {
  Tensor<detail::Value<A>, C> out(context, matrix_function_shape(as_view(a).shape()));
  matrix_function(context, a, out, f, options);
  return out;
}

/// da = V (D * M) V^H, where * is entry by entry, M = V^H (dout + dout^H) V / 2, and D[i][j] is the
/// divided difference of f at w[i] and w[j] (Daleckii and Krein).
///
/// The map from dout to da is its own adjoint, so this is the forward mode too.
template <class C, Viewable W, Viewable V, Viewable DOut, Viewable DA, class F>
void matrix_function_grad(C& context, const W& w, const V& v, const DOut& dout, DA&& da, const F& f,
                          const MatrixFunctionGradOptions& options = {}) {
  using namespace detail;
  if constexpr (require_matrix_function_call<C, V, F>()) {
    using T = Format<Value<V>>;
    constexpr const char* name = "matrix_function_grad";
    auto function = checked_function<Real<T>>(name, f);
    MatrixFunctionGradProblem<T, decltype(function)> problem(function);
    run_on_matrices(
        name, context, problem, operand("v", problem.v, as_view(v)),
        operand("w", problem.w, as_view(w)), operand("dout", problem.dout, as_view(dout)),
        operand("da", problem.da, as_view(da)), operand("status", problem.status, options.status));
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
