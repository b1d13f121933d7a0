#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "gradkern/core/checks.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/diagonal.hpp"
#include "gradkern/ops/signature.hpp"

namespace gradkern {

/// What became of each matrix in a batch. Any code but `ok` comes with NaN in its outputs.
namespace status {
inline constexpr std::int32_t ok = 0;
inline constexpr std::int32_t non_finite_input = 1;
inline constexpr std::int32_t not_converged = 2;
inline constexpr std::int32_t repeated_eigenvalue = 3;
inline constexpr std::int32_t outside_domain = 4;
}  // namespace status

/// Receives a status code for each matrix, so it has the batch's shape.
using StatusView = std::optional<TensorView<std::int32_t>>;

namespace detail::inline GRADKERN_FLAGS {

/// The last axis of a tensor.
template <class T>
struct StridedVector {
  T* data;
  std::int64_t stride;

  GRADKERN_HOST_DEVICE T& operator[](std::int64_t index) const { return data[index * stride]; }
  GRADKERN_HOST_DEVICE StridedVector at(std::int64_t offset) const {
    return {data + offset, stride};
  }
};

/// The last two axes of a tensor.
template <class T>
struct StridedMatrix {
  T* data;
  std::int64_t row_stride;
  std::int64_t column_stride;

  GRADKERN_HOST_DEVICE T& operator()(std::int64_t row, std::int64_t column) const {
    return data[row * row_stride + column * column_stride];
  }
  GRADKERN_HOST_DEVICE StridedMatrix at(std::int64_t offset) const {
    return {data + offset, row_stride, column_stride};
  }
  GRADKERN_HOST_DEVICE StridedMatrix transposed() const {
    return {data, column_stride, row_stride};
  }
};

template <class Target, class T>
StridedVector<Target> last_axis(const TensorView<T>& view) {
  return {as_format(view.data()), view.strides()[view.rank() - 1]};
}

template <class Target, class T>
StridedMatrix<Target> last_two_axes(const TensorView<T>& view) {
  return {as_format(view.data()), view.strides()[view.rank() - 2], view.strides()[view.rank() - 1]};
}

template <class T>
constexpr bool require_matrix_element() {
  constexpr bool supported = OneOf<Format<T>, float, double> || ComplexFormat<Format<T>>;
  static_assert(supported,
                "gradkern: eigh, eigvalsh, matrix_function and their derivatives take float, "
                "double, or std::complex of either");
  return supported;
}

/// Checks that `shape` is [..., n, n], and returns [..., n].
inline Dims eigenvalue_shape(const char* operation, const char* name, const Dims& shape) {
  const int rank = shape.size();
  if (rank < 2 || shape[rank - 1] != shape[rank - 2]) {
    fail(operation, name, " has shape ", shape, ", expected square matrices [..., n, n]");
  }
  return shape.first(rank - 1);
}

/// Checks the shape of an optional status against that of the matrices.
inline Footprint status_footprint(const char* operation, const StatusView& codes,
                                  const Dims& matrices) {
  if (!codes) return {};
  check_shape(operation, "status", codes->shape(), matrices.first(matrices.size() - 2));
  return {operation, "status", *codes};
}

/// The loops over all but the last two axes of `matrices`. An absent operand has null strides.
template <std::size_t Operands>
auto batch_loops(const Dims& matrices, const Dims* const (&strides)[Operands]) {
  constexpr int operands = Operands;
  LoopNest<operands> batch;
  for (int axis = matrices.size() - 3; axis >= 0; --axis) {
    Loop<operands> loop{matrices[axis], {}};
    for (int operand = 0; operand < operands; ++operand) {
      if (strides[operand] != nullptr) loop.stride[operand] = (*strides[operand])[axis];
    }
    batch.wrap(loop);
  }
  batch.sort_by_stride(0);
  return batch;
}

/// A power of two by which the partial sums of V^H X V or V X V^H can exceed the largest entry of X
/// or of the result.
template <class R>
GRADKERN_HOST_DEVICE R product_headroom(int n) {
  R headroom = 4;
  for (int rest = n - 1; rest > 0; rest /= 2) headroom *= 2;
  return headroom;
}

/// Bad input outranks the `failure` that is particular to an operation.
GRADKERN_HOST_DEVICE std::int32_t status_of(bool finite, bool failed, std::int32_t failure) {
  if (!finite) return status::non_finite_input;
  return failed ? failure : status::ok;
}

inline std::int32_t* data_of(const StatusView& codes) { return codes ? codes->data() : nullptr; }

inline const Dims* strides_of(const StatusView& codes) {
  return codes ? &codes->strides() : nullptr;
}

/// Matrices of order 0 leave nothing to write but `status::ok`. That is all-zero bytes, which the
/// gradient of an empty diagonal writes. A back end with a shorter way can overload for this.
struct EmptyMatricesProblem : DiagonalGradProblem<WordOf<std::int32_t>> {};

template <class C>
void report_empty_matrices(C& context, const StatusView& codes) {
  if (!codes || codes->size() == 0) return;
  using Word = WordOf<std::int32_t>;
  EmptyMatricesProblem problem{};
  problem.dx = reinterpret_cast<Word*>(codes->data());
  problem.rows = problem.columns = {1, {1}};
  problem.diagonal = {.first_row = 0, .first_column = 1, .length = 0};
  for (int axis = codes->rank() - 1; axis >= 0; --axis) {
    problem.batch.wrap({codes->shape()[axis], {codes->strides()[axis], 0}});
  }
  problem.batch.sort_by_stride(problem.DX);
  backend_traits<C>::run(context, problem);
}

}  // namespace detail::inline GRADKERN_FLAGS
}  // namespace gradkern
