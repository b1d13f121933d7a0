#pragma once

#include <type_traits>

#include "gradkern/backends/device/mean/sums.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/runtime/gather.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/math/complex.hpp"
#include "gradkern/ops/mean.hpp"

namespace gradkern::detail::device {

template <class R>
struct DividedByCount {
  Reciprocal<R> reciprocal;

  template <class T, int Count>
  GRADKERN_DEVICE Vector<T, Count> operator()(const Vector<T, Count>& values) const {
    if constexpr (is_complex<T>) {
      return bit_cast<Vector<T, Count>>((*this)(bit_cast<Vector<R, 2 * Count>>(values)));
    } else {
      Vector<R, Count> wide = widen(values);
      GRADKERN_UNROLL
      for (int i = 0; i < Count; ++i) wide[i] = reciprocal.times(wide[i]);
      return narrow<T>(wide);
    }
  }
};

template <class Runtime, class T>
void run(DeviceContext<Runtime>& context, const MeanGradProblem<T>& problem) {
  using R = Real<T>;
  using Stored = std::conditional_t<ComplexFormat<T>, Complex<R>, T>;
  gather_vectors(
      context, Gather<Stored, DividedByCount<R>, false>{reinterpret_cast<Stored*>(problem.dx),
                                                        reinterpret_cast<const Stored*>(problem.dy),
                                                        FastNest<2>(problem.elements),
                                                        {Reciprocal<R>(problem.count)}});
}

}  // namespace gradkern::detail::device
