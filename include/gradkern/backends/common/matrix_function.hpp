#pragma once

// matrix_function on any back end: eigh, the function of each eigenvalue, then eigvalsh_grad.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/common/slices.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/matrix_function.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

/// values = f(w). A matrix with an eigenvalue outside the domain gets a NaN among its values, which
/// the product spreads, and that status unless eigh had failed.
template <class R, class F>
struct EigenvalueMap {
  int n;
  std::int64_t count;
  Series<StridedVector<const R>> w;
  /// Packed.
  R* values;
  /// May be null.
  StridedVector<std::int32_t> status;
  F f;
};

/// Goes through the batch in slices, so that the workspace doesn't grow with it.
template <class T, class F>
class ComposedFunction {
  using Problem = MatrixFunctionProblem<T, F>;
  using R = Real<T>;

 public:
  ComposedFunction(const Problem& problem, std::int64_t slice_bytes)
      : problem_(problem), most_(matrices_within<T>(slice_bytes, problem)) {}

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
    for_each_slice(problem_.batch, most_, [&](const Slice<5>& slice) {
      const std::int64_t count = slice.loop.extent;
      const auto a = slice.of(problem_.a, Problem::A);
      const auto out = slice.of(problem_.out, Problem::Out);
      const auto codes = slice.of(problem_.status, Problem::Status);
      const auto v = returns_v() ? slice.of(problem_.v, Problem::V)  //
                                 : packed_matrices(spare_v, n, true);
      const auto w = returns_v() ? slice.of(problem_.w, Problem::W)
                                 : Series<StridedVector<R>>{{values + most_ * n, 1}, n};
      const Loop<4> solved{count, {a.stride, w.stride, v.stride, codes.stride}};
      const Loop<3> multiplied{count, {v.stride, n, out.stride}};
      run_step(EighProblem<T, true>{n, nest_of(solved), a.first, problem_.conjugate, w.first,
                                    v.first, codes.data});
      run_step(EigenvalueMap<R, F>{static_cast<int>(n),
                                   count,
                                   {{w.first.data, w.first.stride}, w.stride},
                                   values,
                                   codes,
                                   problem_.f});
      run_step(EigvalshGradProblem<T>{
          n, nest_of(multiplied), read_only(v).first, {values, 1}, out.first});
    });
  }

 private:
  template <int Operands>
  static LoopNest<Operands> nest_of(const Loop<Operands>& loop) {
    LoopNest<Operands> nest;
    nest.wrap(loop);
    return nest;
  }

  bool returns_v() const { return problem_.v.data != nullptr; }
  std::int64_t spare_entries() const { return returns_v() ? 0 : most_ * problem_.n * problem_.n; }

  const Problem& problem_;
  std::int64_t most_;
};

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
