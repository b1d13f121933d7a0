#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor.hpp"
#include "gradkern/ops/operands.hpp"

namespace gradkern {

struct DiagonalOptions {
  /// The diagonal holds the elements whose index on axis2 is their index on axis1 plus `offset`.
  std::int64_t offset = 0;
  std::int64_t axis1 = 0;
  std::int64_t axis2 = 1;
};

namespace detail::inline GRADKERN_FLAGS {

/// A strided copy from x, which points at the diagonal's first element. `Word` is a `Bytes`.
template <class Word>
struct DiagonalProblem {
  enum Operand { X, Y };
  const Word* x;
  Word* y;
  /// Sorted by y's strides.
  LoopNest<2> elements;
};

/// Where a diagonal lies in its matrix, whose rows are axis1 and whose columns are axis2.
struct DiagonalPlace {
  std::int64_t first_row;
  std::int64_t first_column;
  std::int64_t length;
};

/// Writes every element of a batch of matrices: dy on the diagonal, which may be empty, else zero.
template <class Word>
struct DiagonalGradProblem {
  enum Operand { DX, DY };
  const Word* dy;
  Word* dx;
  /// Sorted by dx's strides.
  LoopNest<2> batch;
  Loop<1> rows;
  Loop<1> columns;
  DiagonalPlace diagonal;
  std::int64_t dy_stride;
};

template <class T>
constexpr bool require_diagonal_element() {
  constexpr bool supported =
      std::is_trivially_copyable_v<T> && std::has_single_bit(sizeof(T)) && sizeof(T) <= 16;
  static_assert(supported,
                "gradkern: diagonal takes a trivially copyable type of 1, 2, 4, 8 or 16 bytes");
  return supported;
}

template <class T>
using WordOf = Bytes<sizeof(T), alignof(T)>;

/// The checked options of a diagonal of x.
struct DiagonalAxes {
  int rows;
  int columns;
  DiagonalPlace place;

  DiagonalAxes(const char* operation, const char* name, const Dims& shape,
               const DiagonalOptions& options) {
    if (shape.size() < 2) fail(operation, name, " has shape ", shape, ", expected rank 2 or more");
    rows = checked_axis(operation, "axis1", options.axis1, shape.size());
    columns = checked_axis(operation, "axis2", options.axis2, shape.size());
    if (rows == columns) {
      fail(operation, "axis1 and axis2 are both axis ", rows, ", expected two different axes");
    }
    const std::int64_t offset = std::clamp(options.offset, -shape[rows], shape[columns]);
    place.first_row = std::max<std::int64_t>(-offset, 0);
    place.first_column = std::max<std::int64_t>(offset, 0);
    place.length = std::min(shape[rows] - place.first_row, shape[columns] - place.first_column);
  }

  /// x's shape or strides without the two axes, followed by `last`.
  Dims replace_axes(const Dims& dims, std::int64_t last) const {
    Dims result;
    for (int axis = 0; axis < dims.size(); ++axis) {
      if (axis != rows && axis != columns) result.push_back(dims[axis]);
    }
    result.push_back(last);
    return result;
  }

  template <class T>
  TensorView<T> view(const TensorView<T>& x) const {
    const Dims& strides = x.strides();
    // Only a stride that is stepped along has been checked, so the others stay out of the sums.
    const bool empty = place.length == 0 || x.size() == 0;
    const std::int64_t first =
        empty ? 0 : place.first_row * strides[rows] + place.first_column * strides[columns];
    const std::int64_t step = empty || place.length == 1 ? 1 : strides[rows] + strides[columns];
    return {x.data() + first, replace_axes(x.shape(), place.length), replace_axes(strides, step)};
  }
};

}  // namespace detail::inline GRADKERN_FLAGS

inline namespace GRADKERN_FLAGS {

inline Dims diagonal_shape(const Dims& shape, const DiagonalOptions& options = {}) {
  detail::checked_bytes("diagonal", "x", shape, 1);
  const detail::DiagonalAxes axes("diagonal", "x", shape, options);
  return axes.replace_axes(shape, axes.place.length);
}

/// The diagonal as a view of x's own memory.
template <Viewable X>
[[nodiscard]] auto diagonal_view(X&& x, const DiagonalOptions& options = {}) {
  constexpr const char* name = "diagonal_view";
  const auto& in = as_view(std::forward<X>(x));
  detail::check_memory({{name, "x", in}}, /*inputs=*/1);
  return detail::DiagonalAxes(name, "x", in.shape(), options).view(in);
}

/// y[..., i] = x at index i on axis1 and i + offset on axis2
template <class C, Viewable X, Viewable Y>
void diagonal(C& context, const X& x, Y&& y, const DiagonalOptions& options = {}) {
  using namespace detail;
  if constexpr (require_uniform_call<C, Y, X>() && require_diagonal_element<Value<X>>()) {
    constexpr const char* name = "diagonal";
    const auto& in = as_view(x);
    const auto& out = as_view(y);
    DiagonalProblem<WordOf<Format<Value<X>>>> problem;
    bind_operands(name, operand("x", problem.x, in), operand("y", problem.y, out));
    const auto source = DiagonalAxes(name, "x", in.shape(), options).view(in);
    check_shape(name, "y", out.shape(), source.shape());
    if (out.size() == 0) return;

    problem.x += source.data() - in.data();
    for (int axis = out.rank() - 1; axis >= 0; --axis) {
      problem.elements.wrap(loop_of(out.shape()[axis], {problem.X, source.strides()[axis]},
                                    {problem.Y, out.strides()[axis]}));
    }
    problem.elements.sort_by_stride(problem.Y);
    backend_traits<C>::run(context, problem);
  }
}

template <class C, Viewable X>
[[nodiscard]] auto diagonal(C& context, const X& x, const DiagonalOptions& options = {}) {
  Tensor<detail::Value<X>, C> y(context, diagonal_shape(as_view(x).shape(), options));
  diagonal(context, x, y, options);
  return y;
}

/// dx = dy on the diagonal, and all-zero bytes elsewhere
template <class C, Viewable DY, Viewable DX>
void diagonal_grad(C& context, const DY& dy, DX&& dx, const DiagonalOptions& options = {}) {
  using namespace detail;
  if constexpr (require_uniform_call<C, DX, DY>() && require_diagonal_element<Value<DY>>()) {
    constexpr const char* name = "diagonal_grad";
    const auto& in = as_view(dy);
    const auto& out = as_view(dx);
    DiagonalGradProblem<WordOf<Format<Value<DY>>>> problem;
    bind_operands(name, operand("dy", problem.dy, in), operand("dx", problem.dx, out));
    const DiagonalAxes axes(name, "dx", out.shape(), options);
    check_shape(name, "dy", in.shape(), axes.replace_axes(out.shape(), axes.place.length));
    if (out.size() == 0) return;

    problem.rows = {out.shape()[axes.rows], {out.strides()[axes.rows]}};
    problem.columns = {out.shape()[axes.columns], {out.strides()[axes.columns]}};
    problem.diagonal = axes.place;
    int dy_axis = in.rank() - 1;
    problem.dy_stride = in.strides()[dy_axis];
    for (int axis = out.rank() - 1; axis >= 0; --axis) {
      if (axis == axes.rows || axis == axes.columns) continue;
      problem.batch.wrap(loop_of(out.shape()[axis], {problem.DX, out.strides()[axis]},
                                 {problem.DY, in.strides()[--dy_axis]}));
    }
    problem.batch.sort_by_stride(problem.DX);
    backend_traits<C>::run(context, problem);
  }
}

}  // namespace GRADKERN_FLAGS
}  // namespace gradkern
