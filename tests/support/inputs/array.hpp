#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <vector>

#include "support/inputs/types.hpp"

namespace test {

Index product(const Dims& extents);

/// Calls `visit(position, offset)` for each index of `shape` in row-major order, where `offset`
/// follows `strides`.
template <class Visit>
void for_each_offset(const Dims& shape, const Dims& strides, Visit visit) {
  Index index[gk::max_rank] = {};
  Index offset = 0;
  for (Index position = 0, count = product(shape); position < count; ++position) {
    visit(position, offset);
    for (int axis = shape.size() - 1; axis >= 0; --axis) {
      offset += strides[axis];
      if (++index[axis] < shape[axis]) break;
      offset -= strides[axis] * shape[axis];
      index[axis] = 0;
    }
  }
}

Dims dense_strides(const Dims& shape);

/// A row-major tensor on the host. It holds the type's own bits, so an oracle reads exactly what
/// the kernel does.
class Array {
 public:
  /// All zero.
  Array(Type type, const Dims& shape);
  Array(Type type, RawTensor tensor);
  Array(Type type, const Dims& shape, std::initializer_list<Value> values);

  static Array generate(Type type, const Dims& shape, const std::function<Value(Index)>& element);
  static Array filled(Type type, const Dims& shape, Value value);

  Type type() const { return type_; }
  const Dims& shape() const { return shape_; }
  Index size() const { return static_cast<Index>(bytes_.size() / element_size_); }

  /// `position` counts elements in row-major order. Setting rounds to the type.
  Real real(Index position) const;
  Value operator[](Index position) const;
  void set(Index position, Value value);

  std::span<std::byte> bytes() { return bytes_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  std::span<std::byte> bytes(Index position, Index count = 1);
  std::span<const std::byte> bytes(Index position, Index count = 1) const;

  /// Repeats the first slice along `axis`, which then gets stride 0 on the device.
  void broadcast(int axis);
  bool is_broadcast(int axis) const { return (broadcast_axes_ >> axis & 1U) != 0; }

 private:
  Type type_;
  Dims shape_;
  std::size_t element_size_;
  std::vector<std::byte> bytes_;
  unsigned broadcast_axes_ = 0;
};

/// For a back end whose device is the host.
inline RawView view_of(Array& values) {
  return {values.type(), values.bytes().data(), values.shape(), dense_strides(values.shape())};
}

bool same_bits(std::span<const std::byte> left, std::span<const std::byte> right);

/// What fills outputs, workspace and gaps beforehand: NaN in every floating type, with a payload
/// that arithmetic doesn't produce.
std::vector<std::byte> poison(std::size_t bytes);
bool is_poison(std::span<const std::byte> element);

}  // namespace test
