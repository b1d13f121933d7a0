#pragma once

#include <algorithm>
#include <cstdint>

#include "gradkern/core/checks.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor.hpp"
#include "gradkern/ops/signature.hpp"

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
/// negated strides, so kernels know only one direction.
template <int Operands>
struct ScanLayout {
  LoopNest<Operands> rows;
  /// More than one loop only when a view that isn't row-major is flattened.
  LoopNest<Operands> steps;
};

template <class T>
struct LogcumsumexpProblem : ScanLayout<2> {
  enum Operand { X, Y };
  const T* x;
  T* y;
  bool exclusive;
};

template <class T>
struct LogcumsumexpGradProblem : ScanLayout<3> {
  enum Operand { X, DY, DX };
  const T* x;
  const T* dy;
  T* dx;
  bool exclusive;
};

template <class T>
struct LogcumsumexpJvpProblem : ScanLayout<3> {
  enum Operand { X, TX, TY };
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

/// The strides of y, dy or ty along x's axes: those of a flattened scan may be 1-D.
template <class T>
Dims strides_along_x(const char* operation, const char* name, const TensorView<T>& y,
                     const Dims& x_shape, bool flatten) {
  if (!flatten) check_shape(operation, name, y.shape(), x_shape);
  if (y.shape() == x_shape) return y.strides();
  const Dims flat{element_count(x_shape)};
  if (y.shape() != flat) {
    fail(operation, name, " has shape ", y.shape(), ", expected ", flat, " or ", x_shape);
  }
  return row_major_strides(x_shape, y.strides()[0]);
}

/// Fills in `layout`, and returns where the first row starts in each tensor.
template <int Operands>
Offsets<Operands> plan_scan(ScanLayout<Operands>& layout, const Dims& shape,
                            const Dims* const (&strides)[std::size_t{Operands}], int axis,
                            const LogcumsumexpOptions& options) {
  Offsets<Operands> start{};
  for (int dim = shape.size() - 1; dim >= 0; --dim) {
    if (shape[dim] == 1) continue;
    const bool scanned = options.flatten || dim == axis;
    Loop<Operands> loop{shape[dim], {}};
    for (int operand = 0; operand < Operands; ++operand) {
      const std::int64_t stride = (*strides[operand])[dim];
      const bool backwards = scanned && options.reverse;
      if (backwards) start[operand] += (shape[dim] - 1) * stride;
      loop.stride[operand] = backwards ? -stride : stride;
    }
    (scanned ? layout.steps : layout.rows).wrap(loop);
  }
  layout.rows.sort_by_stride(0);
  return start;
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
    constexpr const char* name = "logcumsumexp";
    const auto& in = as_view(x);
    const auto& out = as_view(y);
    check_memory({{name, "x", in}}, {{name, "y", out}});
    const int axis = scan_axis(name, in.shape(), options);
    const Dims y_strides = strides_along_x(name, "y", out, in.shape(), options.flatten);
    if (in.size() == 0) return;

    LogcumsumexpProblem<Format<Value<X>>> problem;
    const auto start = plan_scan(problem, in.shape(), {&in.strides(), &y_strides}, axis, options);
    problem.x = as_format(in.data()) + start[0];
    problem.y = as_format(out.data()) + start[1];
    problem.exclusive = options.exclusive;
    backend_traits<C>::run(context, problem);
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
    constexpr const char* name = "logcumsumexp_grad";
    const auto& in = as_view(x);
    const auto& upstream = as_view(dy);
    const auto& out = as_view(dx);
    check_memory({{name, "x", in}, {name, "dy", upstream}}, {{name, "dx", out}});
    const int axis = scan_axis(name, in.shape(), options);
    const Dims dy_strides = strides_along_x(name, "dy", upstream, in.shape(), options.flatten);
    check_shape(name, "dx", out.shape(), in.shape());
    if (in.size() == 0) return;

    LogcumsumexpGradProblem<Format<Value<X>>> problem;
    const auto start =
        plan_scan(problem, in.shape(), {&in.strides(), &dy_strides, &out.strides()}, axis, options);
    problem.x = as_format(in.data()) + start[0];
    problem.dy = as_format(upstream.data()) + start[1];
    problem.dx = as_format(out.data()) + start[2];
    problem.exclusive = options.exclusive;
    backend_traits<C>::run(context, problem);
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
    constexpr const char* name = "logcumsumexp_jvp";
    const auto& in = as_view(x);
    const auto& tangent = as_view(tx);
    const auto& out = as_view(ty);
    check_memory({{name, "x", in}, {name, "tx", tangent}}, {{name, "ty", out}});
    const int axis = scan_axis(name, in.shape(), options);
    check_shape(name, "tx", tangent.shape(), in.shape());
    const Dims ty_strides = strides_along_x(name, "ty", out, in.shape(), options.flatten);
    if (in.size() == 0) return;

    LogcumsumexpJvpProblem<Format<Value<X>>> problem;
    const auto start = plan_scan(problem, in.shape(),
                                 {&in.strides(), &tangent.strides(), &ty_strides}, axis, options);
    problem.x = as_format(in.data()) + start[0];
    problem.tx = as_format(tangent.data()) + start[1];
    problem.ty = as_format(out.data()) + start[2];
    problem.exclusive = options.exclusive;
    backend_traits<C>::run(context, problem);
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
