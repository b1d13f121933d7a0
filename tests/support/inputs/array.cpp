#include "support/inputs/array.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "gradkern/core/float16.hpp"

namespace test {
namespace {

constexpr std::byte poison_pattern[2] = {std::byte{0xfd}, std::byte{0xff}};

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof(T));
}

Real load_real(Type type, const std::byte* from) {
  switch (type) {
    case Type::float16:
      return static_cast<float>(load<gk::float16>(from));
    case Type::bfloat16:
      return as_computed<float>(load<gk::bfloat16>(from));
    case Type::float32:
    case Type::complex64:
      return as_computed(load<float>(from));
    case Type::float64:
    case Type::complex128:
      return as_computed(load<double>(from));
    case Type::int32:
      return load<std::int32_t>(from);
    default:
      return load<std::uint8_t>(from);
  }
}

void store_real(Type type, std::byte* to, Real value) {
  switch (type) {
    case Type::float16:
      return store(to, gk::float16(static_cast<float>(value)));
    case Type::bfloat16:
      return store(to, gk::bfloat16(static_cast<float>(value)));
    case Type::float32:
    case Type::complex64:
      return store(to, static_cast<float>(value));
    case Type::float64:
    case Type::complex128:
      return store(to, static_cast<double>(value));
    case Type::int32:
      return store(to, static_cast<std::int32_t>(value));
    default:
      return store(to, static_cast<std::uint8_t>(value));
  }
}

/// Fills `bytes` with copies of its first `period` bytes.
void repeat(std::span<std::byte> bytes, std::size_t period) {
  for (std::size_t done = period; done < bytes.size(); done *= 2) {
    std::memcpy(bytes.data() + done, bytes.data(), std::min(done, bytes.size() - done));
  }
}

}  // namespace

Index product(const Dims& extents) {
  Index count = 1;
  for (const Index extent : extents) count *= extent;
  return count;
}

Dims dense_strides(const Dims& shape) {
  Dims strides = shape;
  Index stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Array::Array(Type type, const Dims& shape)
    : Array(type, RawTensor{shape, std::vector<std::byte>(static_cast<std::size_t>(product(shape)) *
                                                          info(type).size)}) {}

Array::Array(Type type, RawTensor tensor)
    : type_(type),
      shape_(tensor.shape),
      element_size_(info(type).size),
      bytes_(std::move(tensor.bytes)) {}

Array::Array(Type type, const Dims& shape, std::initializer_list<Value> values)
    : Array(type, shape) {
  if (std::ssize(values) != size()) throw std::logic_error("the values don't fill the shape");
  for (Index i = 0; i < size(); ++i) set(i, values.begin()[i]);
}

Array Array::generate(Type type, const Dims& shape, const std::function<Value(Index)>& element) {
  Array array(type, shape);
  for (Index i = 0, count = array.size(); i < count; ++i) array.set(i, element(i));
  return array;
}

Array Array::filled(Type type, const Dims& shape, Value value) {
  Array array(type, shape);
  if (array.size() > 0) array.set(0, value);
  repeat(array.bytes(), info(type).size);
  return array;
}

Real Array::real(Index position) const { return load_real(type_, bytes(position).data()); }

Value Array::operator[](Index position) const {
  if (!is_complex(type_)) return real(position);
  return {real(position), load_real(type_, bytes(position).data() + element_size_ / 2)};
}

void Array::set(Index position, Value value) {
  std::byte* to = bytes(position).data();
  store_real(type_, to, value.real());
  if (is_complex(type_)) store_real(type_, to + element_size_ / 2, value.imag());
}

std::span<std::byte> Array::bytes(Index position, Index count) {
  return bytes().subspan(static_cast<std::size_t>(position) * element_size_,
                         static_cast<std::size_t>(count) * element_size_);
}

std::span<const std::byte> Array::bytes(Index position, Index count) const {
  return bytes().subspan(static_cast<std::size_t>(position) * element_size_,
                         static_cast<std::size_t>(count) * element_size_);
}

void Array::broadcast(int axis) {
  broadcast_axes_ |= 1U << axis;
  const Index slice = dense_strides(shape_)[axis];
  const Index block = slice * shape_[axis];
  for (Index first = 0; first < size(); first += block) {
    repeat(bytes(first, block), bytes(first, slice).size());
  }
}

bool same_bits(std::span<const std::byte> left, std::span<const std::byte> right) {
  return left.size() == right.size() &&
         (left.empty() || std::memcmp(left.data(), right.data(), left.size()) == 0);
}

std::vector<std::byte> poison(std::size_t bytes) {
  std::vector<std::byte> filled(bytes);
  std::copy_n(poison_pattern, std::min<std::size_t>(bytes, 2), filled.begin());
  repeat(filled, 2);
  return filled;
}

bool is_poison(std::span<const std::byte> element) {
  for (std::size_t i = 0; i < element.size(); ++i) {
    if (element[i] != poison_pattern[i % 2]) return false;
  }
  return true;
}

}  // namespace test
