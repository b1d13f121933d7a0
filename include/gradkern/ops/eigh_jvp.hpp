#pragma once

#include <cstdint>

#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh.hpp"
#include "gradkern/ops/eigh_grad.hpp"

namespace gradkern {
namespace detail::inline GRADKERN_FLAGS {

template <class T>
struct EigvalshJvpProblem {
  enum Operand { V, TA, TW };
  std::int64_t n;
  LoopNest<3> batch;
  StridedMatrix<const T> v;
  StridedMatrix<const T> ta;
  StridedVector<Real<T>> tw;
};

template <class T>
struct EighJvpProblem {
  enum Operand { V, TA, TW, W, TV, Status };
  std::int64_t n;
  LoopNest<6> batch;
  StridedMatrix<const T> v;
  StridedMatrix<const T> ta;
  StridedVector<Real<T>> tw;
  StridedVector<const Real<T>> w;
  StridedMatrix<T> tv;
  /// As in EighGradProblem.
  Real<T> half_broadening;
  /// May be null.
  std::int32_t* status;
};

template <class C, class V, class TA, class TW, class W = TW, class... TV>
constexpr bool require_eigh_jvp_call() {
  if constexpr (require_eigh_call<C, V, TW, TV...>()) {
    using T = Format<Value<V>>;
    return require_format<T, TA>() && require_format<Real<T>, W>();
  }
  return false;
}

}  // namespace detail::inline GRADKERN_FLAGS

inline namespace GRADKERN_FLAGS {

/// tw is the diagonal of M = V^H (ta + ta^H) V / 2.
template <class C, Viewable V, Viewable TA, Viewable TW>
void eigvalsh_jvp(C& context, const V& v, const TA& ta, TW&& tw) {
  using namespace detail;
  if constexpr (require_eigh_jvp_call<C, V, TA, TW>()) {
    using T = Format<Value<V>>;
    constexpr const char* name = "eigvalsh_jvp";
    const auto& vectors = as_view(v);
    const auto& tangent = as_view(ta);
    const auto& t_values = as_view(tw);
    const Dims& shape = vectors.shape();
    check_memory({{name, "v", vectors}, {name, "ta", tangent}}, {{name, "tw", t_values}});
    check_shape(name, "tw", t_values.shape(), eigenvalue_shape(name, "v", shape));
    check_shape(name, "ta", tangent.shape(), shape);
    if (vectors.size() == 0) return;

    const EigvalshJvpProblem<T> problem{
        .n = shape[shape.size() - 1],
        .batch = batch_loops(shape, {&vectors.strides(), &tangent.strides(), &t_values.strides()}),
        .v = last_two_axes<const T>(vectors),
        .ta = last_two_axes<const T>(tangent),
        .tw = last_axis<Real<T>>(t_values)};
    backend_traits<C>::run(context, problem);
  }
}

/// Also tv = V K, where K[i][j] = M[i][j] / (w[j] - w[i]). K[j][j] is 0, or for complex matrices
/// the imaginary number that keeps column j's pivot real.
template <class C, Viewable W, Viewable V, Viewable TA, Viewable TW, Viewable TV>
void eigh_jvp(C& context, const W& w, const V& v, const TA& ta, TW&& tw, TV&& tv,
              const EighGradOptions& options = {}) {
  using namespace detail;
  if constexpr (require_eigh_jvp_call<C, V, TA, TW, W, TV>()) {
    using T = Format<Value<V>>;
    constexpr const char* name = "eigh_jvp";
    const auto& values = as_view(w);
    const auto& vectors = as_view(v);
    const auto& tangent = as_view(ta);
    const auto& t_values = as_view(tw);
    const auto& t_vectors = as_view(tv);
    const Dims& shape = vectors.shape();
    const Dims w_shape = eigenvalue_shape(name, "v", shape);
    check_memory({{name, "w", values}, {name, "v", vectors}, {name, "ta", tangent}},
                 {{name, "tw", t_values},
                  {name, "tv", t_vectors},
                  status_footprint(name, options.status, shape)});
    check_shape(name, "w", values.shape(), w_shape);
    check_shape(name, "ta", tangent.shape(), shape);
    check_shape(name, "tw", t_values.shape(), w_shape);
    check_shape(name, "tv", t_vectors.shape(), shape);
    const auto half_broadening = checked_half_broadening<Real<T>>(name, options.broadening);
    if (vectors.size() == 0) return report_empty_matrices(context, options.status);

    const EighJvpProblem<T> problem{
        .n = shape[shape.size() - 1],
        .batch = batch_loops(
            shape, {&vectors.strides(), &tangent.strides(), &t_values.strides(), &values.strides(),
                    &t_vectors.strides(), strides_of(options.status)}),
        .v = last_two_axes<const T>(vectors),
        .ta = last_two_axes<const T>(tangent),
        .tw = last_axis<Real<T>>(t_values),
        .w = last_axis<const Real<T>>(values),
        .tv = last_two_axes<T>(t_vectors),
        .half_broadening = half_broadening,
        .status = data_of(options.status)};
    backend_traits<C>::run(context, problem);
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
