#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <string>
#include <type_traits>

#include "gradkern/core/error.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern {

inline constexpr int max_rank = 16;

namespace detail::inline GRADKERN_FLAGS {

template <class Range>
concept IntegerRange =
    std::integral<std::remove_cvref_t<decltype(*std::begin(std::declval<Range&>()))>>;

/// Lets a braced list mix int, size_t and int64_t without a narrowing error.
struct AnyInteger {
  template <std::integral Integer>
  AnyInteger(Integer integer) : value(static_cast<std::int64_t>(integer)) {}
  std::int64_t value;
};

}  // namespace detail::inline GRADKERN_FLAGS

/// A shape, strides or a list of axes: up to `max_rank` integers, held inline.
class Dims {
 public:
  using value_type = std::int64_t;
  using const_iterator = const std::int64_t*;

  Dims() = default;

  GRADKERN_PER_FLAGS Dims(std::initializer_list<detail::AnyInteger> values) {
    for (const detail::AnyInteger integer : values) push_back(integer.value);
  }

  template <detail::IntegerRange Range>
    requires(!std::same_as<std::remove_cvref_t<Range>, Dims>)
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): constrained
  GRADKERN_PER_FLAGS Dims(Range&& values) {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  GRADKERN_PER_FLAGS void push_back(std::int64_t value) {
    if (size_ == max_rank) detail::fail("Dims", "got more than ", max_rank, " values");
    values_[size_++] = value;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::int64_t& operator[](std::integral auto index) { return values_[index]; }
  std::int64_t operator[](std::integral auto index) const { return values_[index]; }
  const std::int64_t* begin() const { return values_; }
  const std::int64_t* end() const { return values_ + size_; }

  /// The first `count` values.
  GRADKERN_PER_FLAGS Dims first(int count) const {
    Dims prefix = *this;
    prefix.size_ = count;
    return prefix;
  }

  GRADKERN_PER_FLAGS friend bool operator==(const Dims& left, const Dims& right) {
    if (left.size_ != right.size_) return false;
    for (int i = 0; i < left.size_; ++i) {
      if (left[i] != right[i]) return false;
    }
    return true;
  }

 private:
  std::int64_t values_[max_rank] = {};
  int size_ = 0;
};

/// "[2, 3]"
GRADKERN_PER_FLAGS inline std::string to_string(const Dims& dims) {
  std::string text = "[";
  for (const std::int64_t value : dims) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(value);
  }
  return text + "]";
}

namespace detail::inline GRADKERN_FLAGS {

// These two wrap on overflow. An operation refuses such a shape, and can name the argument.

inline std::int64_t element_count(const Dims& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) __builtin_mul_overflow(count, extent, &count);
  return count;
}

inline Dims row_major_strides(const Dims& shape, std::int64_t innermost = 1) {
  Dims strides = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    strides[axis] = innermost;
    __builtin_mul_overflow(innermost, shape[axis], &innermost);
  }
  return strides;
}

}  // namespace detail::inline GRADKERN_FLAGS
}  // namespace gradkern
