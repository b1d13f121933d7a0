#pragma once

#include <cstdint>
#include <type_traits>

#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor.hpp"
#include "gradkern/ops/matrix_batch.hpp"

namespace gradkern {

/// The triangle of a Hermitian matrix that is read.
enum class Uplo { lower, upper };

struct EighOptions {
  Uplo uplo = Uplo::lower;
  StatusView status = {};
};

template <class Values, class Vectors>
struct EighResult {
  Values w;
  Vectors v;
};

namespace detail::inline GRADKERN_FLAGS {

/// Kernels read a(row, column) for row >= column. An upper triangle arrives transposed, with
/// `conjugate` set. Without `Vectors`, v is null. n is at least 1.
template <class T, bool Vectors>
struct EighProblem {
  enum Operand { A, W, V, Status };
  std::int64_t n;
  LoopNest<4> batch;
  StridedMatrix<const T> a;
  bool conjugate;
  StridedVector<Real<T>> w;
  StridedMatrix<T> v;
  /// May be null.
  std::int32_t* status;
};

template <class C, class A, class W, class... V>
constexpr bool require_eigh_call() {
  if constexpr (require_context<C>() && require_matrix_element<Value<A>>()) {
    using T = Format<Value<A>>;
    return require_writable<W, V...>() && require_format<Real<T>, W>() && require_format<T, V...>();
  }
  return false;
}

inline bool reads_upper(const char* name, Uplo uplo) {
  if (uplo != Uplo::lower && uplo != Uplo::upper) {
    fail(name, "uplo is ", static_cast<int>(uplo), ", expected Uplo::lower or Uplo::upper");
  }
  return uplo == Uplo::upper;
}

template <class T, class A>
StridedMatrix<const T> as_lower_triangle(const TensorView<A>& a, bool upper) {
  return upper ? last_two_axes<const T>(a).transposed() : last_two_axes<const T>(a);
}

/// `v` is one view for eigh, and none for eigvalsh.
template <class C, class A, class W, class... V>
void solve_eigh(const char* name, C& context, const EighOptions& options, const TensorView<A>& a,
                const TensorView<W>& w, const TensorView<V>&... v) {
  const Dims w_shape = eigenvalue_shape(name, "a", a.shape());
  check_memory({{name, "a", a}}, {{name, "w", w},
                                  Footprint{name, "v", v}...,
                                  status_footprint(name, options.status, a.shape())});
  check_shape(name, "w", w.shape(), w_shape);
  (check_shape(name, "v", v.shape(), a.shape()), ...);
  const bool upper = reads_upper(name, options.uplo);
  if (a.size() == 0) return report_empty_matrices(context, options.status);

  using T = Format<A>;
  EighProblem<T, sizeof...(V) == 1> problem;
  const Dims* v_strides = nullptr;
  problem.v = {};
  ((problem.v = last_two_axes<T>(v), v_strides = &v.strides()), ...);
  problem.n = a.shape()[a.rank() - 1];
  problem.batch =
      batch_loops(a.shape(), {&a.strides(), &w.strides(), v_strides, strides_of(options.status)});
  problem.a = as_lower_triangle<T>(a, upper);
  problem.conjugate = upper;
  problem.w = last_axis<Real<T>>(w);
  problem.status = data_of(options.status);
  backend_traits<C>::run(context, problem);
}

template <class C, class A>
auto make_eigenvalues(const char* name, C& context, const A& a) {
  checked_bytes(name, "a", as_view(a).shape(), sizeof(Value<A>));
  return Tensor<Real<Format<Value<A>>>, C>(context,
                                           eigenvalue_shape(name, "a", as_view(a).shape()));
}

}  // namespace detail::inline GRADKERN_FLAGS

inline namespace GRADKERN_FLAGS {

/// [..., n] for matrices [..., n, n]
inline Dims eigvalsh_shape(const Dims& shape, const EighOptions& /*options*/ = {}) {
  detail::checked_bytes("eigvalsh", "a", shape, 1);
  return detail::eigenvalue_shape("eigvalsh", "a", shape);
}

inline EighResult<Dims, Dims> eigh_shape(const Dims& shape, const EighOptions& /*options*/ = {}) {
  detail::checked_bytes("eigh", "a", shape, 1);
  return {detail::eigenvalue_shape("eigh", "a", shape), shape};
}

/// A = V diag(w) V^H for each Hermitian matrix A, with w ascending. In each column of V, the first
/// entry within 2^-10 of the largest magnitude is real and positive.
template <class C, Viewable A, Viewable W, Viewable V>
void eigh(C& context, const A& a, W&& w, V&& v, const EighOptions& options = {}) {
  if constexpr (detail::require_eigh_call<C, A, W, V>()) {
    detail::solve_eigh("eigh", context, options, as_view(a), as_view(w), as_view(v));
  }
}

template <class C, Viewable A>
[[nodiscard]] auto eigh(C& context, const A& a, const EighOptions& options = {}) {
  using Vectors = Tensor<detail::Value<A>, C>;
  using Values = decltype(detail::make_eigenvalues("eigh", context, a));
  EighResult<Values, Vectors> result{detail::make_eigenvalues("eigh", context, a),
                                     Vectors(context, as_view(a).shape())};
  eigh(context, a, result.w, result.v, options);
  return result;
}

/// The w of `eigh`, without the work for V.
template <class C, Viewable A, Viewable W>
void eigvalsh(C& context, const A& a, W&& w, const EighOptions& options = {}) {
  if constexpr (detail::require_eigh_call<C, A, W>()) {
    detail::solve_eigh("eigvalsh", context, options, as_view(a), as_view(w));
  }
}

template <class C, Viewable A>
[[nodiscard]] auto eigvalsh(C& context, const A& a, const EighOptions& options = {}) {
  auto w = detail::make_eigenvalues("eigvalsh", context, a);
  eigvalsh(context, a, w, options);
  return w;
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
