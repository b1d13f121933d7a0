#pragma once

#include <algorithm>
#include <cstdint>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor.hpp"
#include "gradkern/ops/operands.hpp"

namespace gradkern {

struct LogcumsumexpOptions {
  std::int64_t axis = -1;
  /// Scan all elements in row-major order, and ignore `axis`.
  bool flatten = false;
  /// Leave each element out of its own sum.
  bool exclusive = false;
  /// Scan from the end.
  bool reverse = false;
};

namespace detail::inline GRADKERN_FLAGS {

/// Independent rows, each scanned along `steps`. A reverse scan starts at the last element and has
/// negated strides, so kernels know only one direction. The strides are in the order of the call's
/// arguments.
template <int Operands>
struct ScanLayout {
  LoopNest<Operands> rows;
  /// More than one loop only when a view that isn't row-major is flattened.
  LoopNest<Operands> steps;
};

template <class T>
struct LogcumsumexpProblem : ScanLayout<2> {
  const T* x;
  T* y;
  bool exclusive;
};

template <class T>
struct LogcumsumexpGradProblem : ScanLayout<3> {
  const T* x;
  const T* dy;
  T* dx;
  bool exclusive;
};

template <class T>
struct LogcumsumexpJvpProblem : ScanLayout<3> {
  const T* x;
  const T* tx;
  T* ty;
  bool exclusive;
};

template <class T>
constexpr bool require_scan_element() {
  static_assert(RealFormat<Format<T>>,
                "gradkern: logcumsumexp takes float16, bfloat16, float or double");
  return RealFormat<Format<T>>;
}

inline int scan_axis(const char* operation, const Dims& shape, const LogcumsumexpOptions& options) {
  if (options.flatten) return 0;
  return checked_axis(operation, "axis", options.axis, std::max(shape.size(), 1));
}

/// An operand with y's shape, which is x's or, in a flattened scan, may be 1-D.
template <class Member, class T>
struct ShapedLikeY : Operand<Member, T> {};

template <class Member, class T>
ShapedLikeY<Member, T> like_y(const Operand<Member, T>& declared) {
  return {declared};
}

template <class Member, class T>
Dims strides_along_x(const char* operation, const Operand<Member, T>& operand, const Dims& x_shape,
                     bool /*flatten*/) {
  check_shape(operation, operand.name, operand.view->shape(), x_shape);
  return operand.view->strides();
}

template <class Member, class T>
Dims strides_along_x(const char* operation, const ShapedLikeY<Member, T>& operand,
                     const Dims& x_shape, bool flatten) {
  const TensorView<T>& y = *operand.view;
  if (!flatten) check_shape(operation, operand.name, y.shape(), x_shape);
  if (y.shape() == x_shape) return y.strides();
  const Dims flat{element_count(x_shape)};
  if (y.shape() != flat) {
    fail(operation, operand.name, " has shape ", y.shape(), ", expected ", flat, " or ", x_shape);
  }
  return row_major_strides(x_shape, y.strides()[0]);
}

/// Fills in `layout`, and returns where the first row starts in each tensor.
template <int Operands>
Offsets<Operands> plan_scan(ScanLayout<Operands>& layout, const Dims& shape,
                            const Dims (&strides)[std::size_t{Operands}], int axis,
                            const LogcumsumexpOptions& options) {
  Offsets<Operands> start{};
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    if (shape[dim] == 1) continue;
    const bool scanned = options.flatten || dim == axis;
    Loop<Operands> loop{shape[dim], {}};
    for (int operand = 0; operand < Operands; ++operand) {
      const std::int64_t stride = strides[operand][dim];
      const bool backwards = scanned && options.reverse;
      if (backwards) start[operand] += (shape[dim] - 1) * stride;
      loop.stride[operand] = backwards ? -stride : stride;
    }
    (scanned ? layout.steps : layout.rows).wrap(loop);
  }
  layout.rows.sort_by_stride(0);
  return start;
}

/// Checks the operands, completes the problem from them, and runs it.
template <class C, class Problem, class X, class... Others>
void run_scan(const char* operation, C& context, Problem& problem,
              const LogcumsumexpOptions& options, const X& x, const Others&... others) {
  bind_operands(operation, x, others...);
  const Dims& shape = x.view->shape();
  const int axis = scan_axis(operation, shape, options);
  const Dims strides[] = {x.view->strides(),
                          strides_along_x(operation, others, shape, options.flatten)...};
  if (x.view->size() == 0) return;

  const auto start = plan_scan(problem, shape, strides, axis, options);
  int place = 0;
  ((x.member += start[place]), ..., (others.member += start[++place]));
  problem.exclusive = options.exclusive;
  backend_traits<C>::run(context, problem);
}

}  // namespace detail::inline GRADKERN_FLAGS

inline namespace GRADKERN_FLAGS {

/// The shape of x, or one axis of all its elements when flattened.
inline Dims logcumsumexp_shape(const Dims& shape, const LogcumsumexpOptions& options = {}) {
  detail::checked_bytes("logcumsumexp", "x", shape, 1);
  detail::scan_axis("logcumsumexp", shape, options);
  return options.flatten ? Dims{detail::element_count(shape)} : shape;
}

/// y[j] = log(sum of exp(x[i]) over i <= j)
template <class C, Viewable X, Viewable Y>
void logcumsumexp(C& context, const X& x, Y&& y, const LogcumsumexpOptions& options = {}) {
  using namespace detail;
  if constexpr (require_uniform_call<C, Y, X>() && require_scan_element<Value<X>>()) {
    LogcumsumexpProblem<Format<Value<X>>> problem;
    run_scan("logcumsumexp", context, problem, options, operand("x", problem.x, as_view(x)),
             like_y(operand("y", problem.y, as_view(y))));
  }
}

template <class C, Viewable X>
[[nodiscard]] auto logcumsumexp(C& context, const X& x, const LogcumsumexpOptions& options = {}) {
  Tensor<detail::Value<X>, C> y(context, logcumsumexp_shape(as_view(x).shape(), options));
  logcumsumexp(context, x, y, options);
  return y;
}

/// dx[i] = sum of dy[j] * exp(x[i] - y[j]) over j >= i
///
/// It recomputes y, because the rounded y has lost every digit of x - y when |x| is large.
template <class C, Viewable X, Viewable DY, Viewable DX>
void logcumsumexp_grad(C& context, const X& x, const DY& dy, DX&& dx,
                       const LogcumsumexpOptions& options = {}) {
  using namespace detail;
  if constexpr (require_uniform_call<C, DX, X, DY>() && require_scan_element<Value<X>>()) {
    LogcumsumexpGradProblem<Format<Value<X>>> problem;
    run_scan("logcumsumexp_grad", context, problem, options, operand("x", problem.x, as_view(x)),
             like_y(operand("dy", problem.dy, as_view(dy))),
             operand("dx", problem.dx, as_view(dx)));
  }
}

/// ty[j] = sum of tx[i] * exp(x[i] - y[j]) over i <= j
///
/// The forward-mode derivative, and the adjoint of the gradient. It too works from the exact y.
template <class C, Viewable X, Viewable TX, Viewable TY>
void logcumsumexp_jvp(C& context, const X& x, const TX& tx, TY&& ty,
                      const LogcumsumexpOptions& options = {}) {
  using namespace detail;
  if constexpr (require_uniform_call<C, TY, X, TX>() && require_scan_element<Value<X>>()) {
    LogcumsumexpJvpProblem<Format<Value<X>>> problem;
    run_scan("logcumsumexp_jvp", context, problem, options, operand("x", problem.x, as_view(x)),
             operand("tx", problem.tx, as_view(tx)),
             like_y(operand("ty", problem.ty, as_view(ty))));
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
