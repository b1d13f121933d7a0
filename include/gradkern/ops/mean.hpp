#pragma once

#include <algorithm>
#include <cstdint>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor.hpp"
#include "gradkern/ops/operands.hpp"

namespace gradkern {

struct MeanOptions {
  /// The axes to average over, in any order; negative ones count from the end. Empty means all.
  Dims axes = {};
  /// Keep each averaged axis, with extent 1.
  bool keepdim = false;
};

namespace detail::inline GRADKERN_FLAGS {

/// Both nests are sorted by x's strides.
template <class T>
struct MeanProblem {
  enum Operand { X, Y };
  const T* x;
  T* y;
  LoopNest<2> kept;
  /// Steps through x alone. Its count may be 0.
  LoopNest<1> reduced;
};

/// dx = dy / count, where dy's stride is 0 along the averaged axes.
template <class T>
struct MeanGradProblem {
  enum Operand { DX, DY };
  const T* dy;
  T* dx;
  /// Sorted by dx's strides.
  LoopNest<2> elements;
  std::int64_t count;
};

template <class T>
constexpr bool require_mean_element() {
  constexpr bool supported = RealFormat<Format<T>> || ComplexFormat<Format<T>>;
  static_assert(supported,
                "gradkern: mean takes float16, bfloat16, float, double, or std::complex of float "
                "or double");
  return supported;
}

/// Which axes of x are averaged.
class MeanAxes {
 public:
  MeanAxes(const char* operation, const Dims& x_shape, const MeanOptions& options)
      : x_shape_(x_shape), keepdim_(options.keepdim), mask_(options.axes.empty() ? ~0U : 0U) {
    for (const std::int64_t given : options.axes) {
      const int axis =
          checked_axis(operation, "an entry of axes", given, std::max(x_shape.size(), 1));
      if (contains(axis)) {
        fail(operation, "axes ", options.axes, " repeats axis ", axis, ", expected each once");
      }
      mask_ |= 1U << axis;
    }
  }

  Dims y_shape() const {
    Dims shape;
    for (int axis = 0; axis < x_shape_.size(); ++axis) {
      if (!contains(axis) || keepdim_) shape.push_back(contains(axis) ? 1 : x_shape_[axis]);
    }
    return shape;
  }

  /// Calls `visit(extent, x's stride, y's stride, averaged)` for each axis, the last first.
  template <class Visit>
  void for_each_loop(const Dims& x_strides, const Dims& y_strides, Visit visit) const {
    int y_axis = y_strides.size();
    for (int axis = x_shape_.size() - 1; axis >= 0; --axis) {
      const bool averaged = contains(axis);
      if (!averaged || keepdim_) --y_axis;
      visit(x_shape_[axis], x_strides[axis], averaged ? 0 : y_strides[y_axis], averaged);
    }
  }

 private:
  bool contains(int axis) const { return (mask_ >> axis & 1U) != 0; }

  const Dims& x_shape_;
  bool keepdim_;
  unsigned mask_;
};

}  // namespace detail::inline GRADKERN_FLAGS

inline namespace GRADKERN_FLAGS {

inline Dims mean_shape(const Dims& shape, const MeanOptions& options = {}) {
  detail::checked_bytes("mean", "x", shape, 1);
  return detail::MeanAxes("mean", shape, options).y_shape();
}

/// y = (sum of x over the axes) / count
template <class C, Viewable X, Viewable Y>
void mean(C& context, const X& x, Y&& y, const MeanOptions& options = {}) {
  using namespace detail;
  if constexpr (require_uniform_call<C, Y, X>() && require_mean_element<Value<X>>()) {
    constexpr const char* name = "mean";
    const auto& in = as_view(x);
    const auto& out = as_view(y);
    MeanProblem<Format<Value<X>>> problem;
    bind_operands(name, operand("x", problem.x, in), operand("y", problem.y, out));
    const MeanAxes axes(name, in.shape(), options);
    check_shape(name, "y", out.shape(), axes.y_shape());
    if (out.size() == 0) return;

    const bool empty = in.size() == 0;
    axes.for_each_loop(
        in.strides(), out.strides(), [&](auto extent, auto x_stride, auto y_stride, bool averaged) {
          if (empty) x_stride = 0;  // nothing has checked the strides of an empty x
          if (averaged) return problem.reduced.wrap({extent, {x_stride}});
          problem.kept.wrap(loop_of(extent, {problem.X, x_stride}, {problem.Y, y_stride}));
        });
    problem.kept.sort_by_stride(problem.X);
    problem.reduced.sort_by_stride(0);
    backend_traits<C>::run(context, problem);
  }
}

template <class C, Viewable X>
[[nodiscard]] auto mean(C& context, const X& x, const MeanOptions& options = {}) {
  Tensor<detail::Value<X>, C> y(context, mean_shape(as_view(x).shape(), options));
  mean(context, x, y, options);
  return y;
}

/// dx = dy / count, repeated along the axes
template <class C, Viewable DY, Viewable DX>
void mean_grad(C& context, const DY& dy, DX&& dx, const MeanOptions& options = {}) {
  using namespace detail;
  if constexpr (require_uniform_call<C, DX, DY>() && require_mean_element<Value<DY>>()) {
    constexpr const char* name = "mean_grad";
    const auto& in = as_view(dy);
    const auto& out = as_view(dx);
    MeanGradProblem<Format<Value<DY>>> problem;
    bind_operands(name, operand("dy", problem.dy, in), operand("dx", problem.dx, out));
    const MeanAxes axes(name, out.shape(), options);
    check_shape(name, "dy", in.shape(), axes.y_shape());
    if (out.size() == 0) return;

    problem.count = 1;
    axes.for_each_loop(
        out.strides(), in.strides(),
        [&](auto extent, auto dx_stride, auto dy_stride, bool averaged) {
          problem.elements.wrap(loop_of(extent, {problem.DX, dx_stride}, {problem.DY, dy_stride}));
          if (averaged) problem.count *= extent;
        });
    problem.elements.sort_by_stride(problem.DX);
    backend_traits<C>::run(context, problem);
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
