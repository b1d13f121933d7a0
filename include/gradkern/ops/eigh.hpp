#pragma once

#include <cstdint>
#include <utility>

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
/// `conjugate` set. Without `Vectors`, v is null.
template <class T, bool Vectors>
struct EighProblem : MatrixBatch<T, 4> {
  MatrixOperand<const T> a;
  VectorOperand<Real<T>> w;
  MatrixOperand<T> v;
  StatusOperand status;
  bool conjugate;
};

/// `run_on_matrices` for a problem that reads one triangle of `a`.
template <class C, class Problem>
void run_on_triangles(const char* operation, C& context, Problem& problem, Uplo uplo,
                      const auto&... operands) {
  if (uplo != Uplo::lower && uplo != Uplo::upper) {
    fail(operation, "uplo is ", static_cast<int>(uplo), ", expected Uplo::lower or Uplo::upper");
  }
  if (!bind_matrices(operation, context, problem, operands...)) return;
  problem.conjugate = uplo == Uplo::upper;
  if (uplo == Uplo::upper) std::swap(problem.a.row_stride, problem.a.column_stride);
  backend_traits<C>::run(context, problem);
}

/// Stands for an optional output that the caller doesn't want.
template <class T>
inline constexpr const TensorView<T>* left_out = nullptr;

template <bool Vectors, class C, class A>
void solve_eigh(const char* operation, C& context, const TensorView<A>& a, const auto& w,
                const auto& v, const EighOptions& options) {
  EighProblem<Format<A>, Vectors> problem;
  run_on_triangles(operation, context, problem, options.uplo, operand("a", problem.a, a),
                   operand("w", problem.w, w), operand("v", problem.v, v),
                   operand("status", problem.status, options.status));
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
  if constexpr (detail::require_matrix_call<C, A>()) {
    detail::solve_eigh<true>("eigh", context, as_view(a), as_view(w), as_view(v), options);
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
  if constexpr (detail::require_matrix_call<C, A>()) {
    detail::solve_eigh<false>("eigvalsh", context, as_view(a), as_view(w),
                              detail::left_out<detail::Value<A>>, options);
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
