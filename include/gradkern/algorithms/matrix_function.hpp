#pragma once

// matrix_function on any back end: eigh, the function of each eigenvalue, then eigvalsh_grad.

#include <cstddef>
#include <cstdint>

#include "gradkern/algorithms/slices.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/matrix_function.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

/// values = f(w). A matrix with an eigenvalue outside the domain gets a NaN among its values, which
/// the product spreads, and that status unless eigh had failed.
template <class R, class F>
struct EigenvalueMap {
  int n;
  std::int64_t count;
  Series<StridedVector<R>> w;
  /// Packed.
  R* values;
  Series<StatusCode> status;
  F f;
};

/// Goes through the batch in slices, so that the workspace doesn't grow with it.
template <class T, class F>
class ComposedFunction {
  using Problem = MatrixFunctionProblem<T, F>;
  using R = Real<T>;

 public:
  ComposedFunction(const Problem& problem, std::int64_t slice_bytes)
      : problem_(problem), most_(matrices_within<T>(slice_bytes, problem.n, problem.batch.count)) {}

  std::size_t workspace_bytes() const {
    return static_cast<std::size_t>(spare_entries()) * sizeof(T) +
           static_cast<std::size_t>(2 * most_ * problem_.n) * sizeof(R);
  }

  /// `run_step` takes each problem in turn, and must leave `workspace` alone.
  template <class Run>
  void run(std::byte* workspace, const Run& run_step) const {
    const std::int64_t n = problem_.n;
    T* const spare_v = reinterpret_cast<T*>(workspace);
    R* const values = reinterpret_cast<R*>(spare_v + spare_entries());
    for_each_slice(problem_, most_, [&](const Slice<Problem>& slice) {
      const auto codes = slice.of(problem_.status);
      const auto v = returns_v() ? slice.of(problem_.v) : packed_matrices(spare_v, n, true);
      const auto w =
          returns_v() ? slice.of(problem_.w) : Series<StridedVector<R>>{{values + most_ * n, 1}, n};
      EighProblem<T, true> eigh;
      eigh.conjugate = problem_.conjugate;
      bind_series(eigh, n, slice.count, operand(eigh.a, slice.of(problem_.a)), operand(eigh.w, w),
                  operand(eigh.v, v), operand(eigh.status, codes));
      run_step(eigh);

      run_step(EigenvalueMap<R, F>{static_cast<int>(n), slice.count, w, values, codes, problem_.f});

      EigvalshGradProblem<T> product;
      bind_series(product, n, slice.count, operand(product.v, read_only(v)),
                  operand(product.dw, {{values, 1}, n}),
                  operand(product.da, slice.of(problem_.out)));
      run_step(product);
    });
  }

 private:
  bool returns_v() const { return problem_.v.data != nullptr; }
  std::int64_t spare_entries() const { return returns_v() ? 0 : most_ * problem_.n * problem_.n; }

  const Problem& problem_;
  std::int64_t most_;
};

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
