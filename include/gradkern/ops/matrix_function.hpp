#pragma once

#include <cstdint>
#include <type_traits>

#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh.hpp"
#include "gradkern/ops/eigh_grad.hpp"
#include "gradkern/ops/scalar_functions.hpp"

namespace gradkern {

struct MatrixFunctionGradOptions {
  StatusView status = {};
};

namespace detail::inline GRADKERN_FLAGS {

/// `a` and `conjugate` are as in EighProblem. `w`, `v` and `status` may be null.
template <class T, class F>
struct MatrixFunctionProblem {
  enum Operand { A, Out, W, V, Status };
  std::int64_t n;
  LoopNest<5> batch;
  StridedMatrix<const T> a;
  bool conjugate;
  StridedMatrix<T> out;
  StridedVector<Real<T>> w;
  StridedMatrix<T> v;
  std::int32_t* status;
  F f;
};

template <class T, class F>
struct MatrixFunctionGradProblem {
  enum Operand { V, DOut, DA, W, Status };
  std::int64_t n;
  LoopNest<5> batch;
  StridedMatrix<const T> v;
  StridedMatrix<const T> dout;
  StridedMatrix<T> da;
  StridedVector<const Real<T>> w;
  /// May be null.
  std::int32_t* status;
  F f;
};

template <class C, class F, class A, class Out, class W = TensorView<Real<Format<Value<A>>>>,
          class V = Out>
constexpr bool require_matrix_function_call() {
  if constexpr (require_eigh_call<C, A, W, Out, V>()) {
    return require_scalar_function<Real<Format<Value<A>>>, F>();
  }
  return false;
}

/// `w` and `v` are both null if the caller doesn't want them.
template <class C, class F, class A, class Out, class W = Real<Format<A>>, class V = Out>
void apply_function(C& context, const F& f, const EighOptions& options, const TensorView<A>& a,
                    const TensorView<Out>& out, const TensorView<W>* w = nullptr,
                    const TensorView<V>* v = nullptr) {
  using T = Format<A>;
  constexpr const char* name = "matrix_function";
  const Dims w_shape = eigenvalue_shape(name, "a", a.shape());
  check_memory({{name, "a", a}}, {{name, "out", out},
                                  w ? Footprint{name, "w", *w} : Footprint{},
                                  v ? Footprint{name, "v", *v} : Footprint{},
                                  status_footprint(name, options.status, a.shape())});
  check_shape(name, "out", out.shape(), a.shape());
  if (w) check_shape(name, "w", w->shape(), w_shape);
  if (v) check_shape(name, "v", v->shape(), a.shape());
  const bool upper = reads_upper(name, options.uplo);
  const auto function = checked_function<Real<T>>(name, f);
  if (a.size() == 0) return report_empty_matrices(context, options.status);

  const MatrixFunctionProblem<T, std::remove_const_t<decltype(function)>> problem{
      .n = a.shape()[a.rank() - 1],
      .batch = batch_loops(a.shape(), {&a.strides(), &out.strides(), w ? &w->strides() : nullptr,
                                       v ? &v->strides() : nullptr, strides_of(options.status)}),
      .a = as_lower_triangle<T>(a, upper),
      .conjugate = upper,
      .out = last_two_axes<T>(out),
      .w = w ? last_axis<Real<T>>(*w) : StridedVector<Real<T>>{},
      .v = v ? last_two_axes<T>(*v) : StridedMatrix<T>{},
      .status = data_of(options.status),
      .f = function};
  backend_traits<C>::run(context, problem);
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
  if constexpr (detail::require_matrix_function_call<C, F, A, Out>()) {
    detail::apply_function(context, f, options, as_view(a), as_view(out));
  }
}

/// Also gives the `w` and `v` of eigh, which the gradient takes.
template <class C, Viewable A, Viewable Out, Viewable W, Viewable V, class F>
void matrix_function(C& context, const A& a, Out&& out, W&& w, V&& v, const F& f,
                     const EighOptions& options = {}) {
  if constexpr (detail::require_matrix_function_call<C, F, A, Out, W, V>()) {
    const auto& values = as_view(w);
    const auto& vectors = as_view(v);
    detail::apply_function(context, f, options, as_view(a), as_view(out), &values, &vectors);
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
  using T = Format<Value<V>>;
  if constexpr (require_eigh_grad_call<C, DA, V, W, W, DOut>() &&
                require_scalar_function<Real<T>, F>()) {
    constexpr const char* name = "matrix_function_grad";
    const auto& values = as_view(w);
    const auto& vectors = as_view(v);
    const auto& upstream = as_view(dout);
    const auto& out = as_view(da);
    const Dims& shape = vectors.shape();
    const Dims w_shape = eigenvalue_shape(name, "v", shape);
    check_memory({{name, "w", values}, {name, "v", vectors}, {name, "dout", upstream}},
                 {{name, "da", out}, status_footprint(name, options.status, shape)});
    check_shape(name, "w", values.shape(), w_shape);
    check_shape(name, "dout", upstream.shape(), shape);
    check_shape(name, "da", out.shape(), shape);
    const auto function = checked_function<Real<T>>(name, f);
    if (out.size() == 0) return report_empty_matrices(context, options.status);

    const MatrixFunctionGradProblem<T, std::remove_const_t<decltype(function)>> problem{
        .n = shape[shape.size() - 1],
        .batch = batch_loops(shape, {&vectors.strides(), &upstream.strides(), &out.strides(),
                                     &values.strides(), strides_of(options.status)}),
        .v = last_two_axes<const T>(vectors),
        .dout = last_two_axes<const T>(upstream),
        .da = last_two_axes<T>(out),
        .w = last_axis<const Real<T>>(values),
        .status = data_of(options.status),
        .f = function};
    backend_traits<C>::run(context, problem);
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
