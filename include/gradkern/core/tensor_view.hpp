#pragma once

#include <concepts>
#include <cstdint>

#include "gradkern/core/dims.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern {

/// A pointer, a shape and strides. It owns nothing, and the operation that receives it checks it.
template <class T>
class TensorView {
 public:
  using element_type = T;

  /// Row-major.
  GRADKERN_PER_FLAGS TensorView(T* data, const Dims& shape)
      : data_(data), shape_(shape), strides_(detail::row_major_strides(shape)) {}

  /// `strides` count elements, and `data` points at the element whose indices are all zero.
  GRADKERN_PER_FLAGS TensorView(T* data, const Dims& shape, const Dims& strides)
      : data_(data), shape_(shape), strides_(strides) {}

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  GRADKERN_PER_FLAGS TensorView(const TensorView<Mutable>& other)
      : TensorView(other.data(), other.shape(), other.strides()) {}

  T* data() const { return data_; }
  int rank() const { return shape_.size(); }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  std::int64_t size() const { return detail::element_count(shape_); }
  const TensorView& view() const { return *this; }

 private:
  T* data_;
  Dims shape_;
  Dims strides_;
};

}  // namespace gradkern
