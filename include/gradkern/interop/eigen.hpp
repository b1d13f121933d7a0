#pragma once

// Eigen's matrices, arrays and tensors as arguments. gradkern.hpp includes this; with a device's
// header, include it yourself.

#include <Eigen/Core>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "gradkern/core/element.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/interop/as_view.hpp"

// Declared, not included: the Tensor module would add seconds to every file's compile time.
namespace Eigen {  // NOLINT(readability-identifier-naming)
template <typename Derived, int AccessLevel>
class TensorBase;
}  // namespace Eigen

namespace gradkern {

template <>
struct element_traits<Eigen::half> {
  using format = float16;
};
template <>
struct element_traits<Eigen::bfloat16> {
  using format = bfloat16;
};

namespace detail::inline GRADKERN_FLAGS::eigen {

// These test for a base, so that a user's class derived from one of Eigen's is accepted too.

template <class Derived>
void is_matrix(const Eigen::EigenBase<Derived>*);
template <class Derived>
void owns_matrix(const Eigen::PlainObjectBase<Derived>*);
/// It holds a copy of what it could not refer to.
template <class Plain, int Options, class Stride>
void owns_matrix(const Eigen::Ref<const Plain, Options, Stride>*);
template <class Derived>
void is_tensor(const Eigen::TensorBase<Derived, Eigen::ReadOnlyAccessors>*);

template <class T>
concept MatrixExpression = requires(const T* pointer) { eigen::is_matrix(pointer); };

/// Whether `T` is, or is a part of, a slice such as `m(1, seq(0, 6, 3))`. Eigen 3.4 gives those no
/// strides, and Eigen 5.0 gives some of them wrong ones.
template <class T>
constexpr bool is_indexed() {
  if constexpr (requires(const T& matrix) { matrix.rowIndices(); }) {
    return true;
  } else if constexpr (requires(const T& matrix) { matrix.nestedExpression(); }) {
    return is_indexed<std::remove_cvref_t<decltype(std::declval<const T&>().nestedExpression())>>();
  } else {
    return false;
  }
}

template <class T>
concept StoredMatrix = requires(const T& matrix) {
  requires(T::Flags & Eigen::DirectAccessBit) != 0;
  matrix.data();
  requires !is_indexed<T>();
};

template <class T>
concept TensorExpression = requires(const T* pointer) { eigen::is_tensor(pointer); };

/// Tensor, TensorFixedSize and TensorMap.
template <class T>
concept StoredTensor = static_cast<bool>(T::RawAccess);

template <class T>
concept TensorMap = requires { typename T::StoragePointerType; };

template <class T, bool Stored>
constexpr bool require_storage() {
  static_assert(Stored,
                "gradkern: this Eigen expression has no strided storage to view; assign it to a "
                "matrix or a tensor first");
  return Stored;
}

}  // namespace detail::inline GRADKERN_FLAGS::eigen

/// Element (i, j) of the view is element (i, j) of the matrix, in either storage order.
template <detail::eigen::MatrixExpression T>
struct view_traits<T> {
  template <class Self>
  GRADKERN_PER_FLAGS static auto view(Self&& matrix) {
    constexpr bool owner = requires(const T* pointer) { detail::eigen::owns_matrix(pointer); };
    detail::require_lasting_owner<owner && !std::is_lvalue_reference_v<Self>>();
    if constexpr (!detail::eigen::require_storage<T, detail::eigen::StoredMatrix<T>>()) {
      return TensorView<typename T::Scalar>(nullptr, {});
    } else if constexpr (T::IsVectorAtCompileTime) {
      return TensorView(matrix.data(), {matrix.size()}, {matrix.innerStride()});
    } else {
      return TensorView(matrix.data(), {matrix.rows(), matrix.cols()},
                        {matrix.rowStride(), matrix.colStride()});
    }
  }
};

/// Likewise, the axes keep their order, so a batch of matrices is [..., n, n] in both layouts.
template <detail::eigen::TensorExpression T>
struct view_traits<T> {
  template <class Self>
  GRADKERN_PER_FLAGS static auto view(Self&& tensor) {
    if constexpr (detail::eigen::require_storage<T, detail::eigen::StoredTensor<T>>()) {
      detail::require_lasting_owner<!detail::eigen::TensorMap<T> &&
                                    !std::is_lvalue_reference_v<Self>>();
      const Dims shape = [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
        return Dims{tensor.dimension(Axis)...};
      }(std::make_index_sequence<T::NumIndices>());
      if (int{T::Layout} == int{Eigen::RowMajor}) return TensorView(tensor.data(), shape);
      Dims strides;
      for (int axis = 0; axis < shape.size(); ++axis) {
        strides.push_back(detail::element_count(shape.first(axis)));
      }
      return TensorView(tensor.data(), shape, strides);
    } else {
      return TensorView<typename T::Scalar>(nullptr, {});
    }
  }
};

}  // namespace gradkern

#include "gradkern/core/macros_end.hpp"
