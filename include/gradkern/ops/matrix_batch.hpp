#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/diagonal.hpp"
#include "gradkern/ops/operands.hpp"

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

/// Where one matrix's status goes. The data is null if the caller doesn't want it.
struct StatusCode {
  std::int32_t* data;

  GRADKERN_HOST_DEVICE StatusCode at(std::int64_t offset) const { return {data + offset}; }
  GRADKERN_HOST_DEVICE void set(std::int32_t code) const {
    if (data != nullptr) *data = code;
  }
};

/// Bad input outranks the `failure` that is particular to an operation.
GRADKERN_HOST_DEVICE std::int32_t status_of(bool finite, bool failed, std::int32_t failure) {
  if (!finite) return status::non_finite_input;
  return failed ? failure : status::ok;
}

/// The first member of a batch, and the place of its strides in the batch's loops. An operand that
/// was left out has null data and strides of 0.
template <class Item>
struct Batched : Item {
  int place;
};

template <class T>
using MatrixOperand = Batched<StridedMatrix<T>>;
template <class T>
using VectorOperand = Batched<StridedVector<T>>;
using StatusOperand = Batched<StatusCode>;

/// What every problem on n x n matrices of `T` has. n is at least 1.
template <class T, int Operands>
struct MatrixBatch {
  using Element = T;
  static constexpr int operands = Operands;
  std::int64_t n;
  LoopNest<Operands> batch;

  /// The matrix, vector or status that `operand` has for member `index` of the batch.
  template <class Item>
  GRADKERN_HOST_DEVICE Item member(const Batched<Item>& operand, std::int64_t index) const {
    return operand.at(batch.offsets_of(index, operand.place)[0]);
  }
};

template <class C, class Matrices>
constexpr bool require_matrix_call() {
  using T = Format<Value<Matrices>>;
  constexpr bool supported = OneOf<T, float, double> || ComplexFormat<T>;
  static_assert(supported,
                "gradkern: eigh, eigvalsh, matrix_function and their derivatives take float, "
                "double, or std::complex of either");
  return supported && require_context<C>();
}

/// Checks that `shape` is [..., n, n], and returns [..., n].
inline Dims eigenvalue_shape(const char* operation, const char* name, const Dims& shape) {
  const int rank = shape.size();
  if (rank < 2 || shape[rank - 1] != shape[rank - 2]) {
    fail(operation, name, " has shape ", shape, ", expected square matrices [..., n, n]");
  }
  return shape.first(rank - 1);
}

/// Matrices of order 0 leave nothing to write but `status::ok`. That is all-zero bytes, which the
/// gradient of an empty diagonal writes. A back end with a shorter way can overload for this.
struct EmptyMatricesProblem : DiagonalGradProblem<WordOf<std::int32_t>> {};

template <class C>
void report_empty_matrices(C& context, const Operand<StatusOperand, std::int32_t>& status) {
  const TensorView<std::int32_t>* codes = status.view;
  if (codes == nullptr || codes->size() == 0) return;
  EmptyMatricesProblem problem{};
  problem.dx = reinterpret_cast<WordOf<std::int32_t>*>(codes->data());
  problem.rows = problem.columns = {1, {1}};
  problem.diagonal = {.first_row = 0, .first_column = 1, .length = 0};
  for (int axis = codes->rank() - 1; axis >= 0; --axis) {
    problem.batch.wrap(loop_of(codes->shape()[axis],
                               {EmptyMatricesProblem::DX, codes->strides()[axis]},
                               {EmptyMatricesProblem::DY, 0}));
  }
  problem.batch.sort_by_stride(problem.DX);
  backend_traits<C>::run(context, problem);
}

/// The other outputs are empty.
void report_empty_matrices(auto& /*context*/, const auto& /*operand*/) {}

inline Operand<StatusOperand, std::int32_t> operand(const char* name, StatusOperand& member,
                                                    const StatusView& codes) {
  return {name, member, codes ? &*codes : nullptr};
}

/// Checks an operand's shape against that of the matrices, and copies the strides of its own axes.
template <class Item, class T>
void bind_last_axes(const char* operation, const Operand<Batched<Item>, T>& operand,
                    const Dims& matrices) {
  constexpr int axes = requires { &Item::row_stride; } ? 2 : requires { &Item::stride; } ? 1 : 0;
  const int batch_rank = matrices.size() - 2;
  if (operand.view) {
    check_shape(operation, operand.name, operand.view->shape(), matrices.first(batch_rank + axes));
  }
  const auto stride = [&](int axis) { return operand.view ? operand.view->strides()[axis] : 0; };
  if constexpr (axes == 1) operand.member.stride = stride(batch_rank);
  if constexpr (axes == 2) {
    operand.member.row_stride = stride(batch_rank);
    operand.member.column_stride = stride(batch_rank + 1);
  }
}

/// Checks the operands and fills in the problem from them. The first sets the shape and the order
/// of the batch. Returns whether there is anything to compute.
template <class C, class Problem, class... Member, class... T>
bool bind_matrices(const char* operation, C& context, Problem& problem,
                   const Operand<Member, T>&... operands) {
  static_assert(sizeof...(operands) == Problem::operands);
  constexpr bool writable = (!(Operand<Member, T>::is_output && std::is_const_v<T>) && ...);
  constexpr bool formats_agree =
      (std::same_as<const Format<T>, const typename Operand<Member, T>::Target> && ...);
  if constexpr (require_arguments<writable, formats_agree>()) {
    const auto& first = [](const auto& head, const auto&...) -> auto& { return head; }(operands...);
    const Dims& shape = first.view->shape();
    eigenvalue_shape(operation, first.name, shape);
    bind_operands(operation, operands...);
    (bind_last_axes(operation, operands, shape), ...);
    if (first.view->size() == 0) {
      (report_empty_matrices(context, operands), ...);
      return false;
    }

    int place = 0;
    ((operands.member.place = place++), ...);
    problem.n = shape[shape.size() - 1];
    for (int axis = shape.size() - 3; axis >= 0; --axis) {
      problem.batch.wrap({shape[axis], {(operands.view ? operands.view->strides()[axis] : 0)...}});
    }
    problem.batch.sort_by_stride(first.member.place);
  }
  return true;
}

/// `bind_matrices`, and then the back end.
template <class C, class Problem>
void run_on_matrices(const char* operation, C& context, Problem& problem, const auto&... operands) {
  if (bind_matrices(operation, context, problem, operands...)) {
    backend_traits<C>::run(context, problem);
  }
}

}  // namespace detail::inline GRADKERN_FLAGS
}  // namespace gradkern
