#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "gradkern/core/dims.hpp"
#include "gradkern/core/error.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor_view.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

/// The bytes in a dense tensor. An empty axis doesn't excuse an overflow among the others, so the
/// product of any of the extents is safe afterwards.
inline std::size_t checked_bytes(const char* operation, const char* name, const Dims& shape,
                                 std::size_t element_size) {
  auto bytes = static_cast<std::int64_t>(element_size);
  bool empty = false;
  for (const std::int64_t extent : shape) {
    if (extent < 0) fail(operation, name, " has extents ", shape, ", expected none negative");
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      fail(operation, name, " has extents ", shape,
           ", whose size overflows; expected under 2^63 bytes");
    }
  }
  return empty ? 0 : static_cast<std::size_t>(bytes);
}

/// `axis` as an index in [0, rank).
inline int checked_axis(const char* operation, const char* name, std::int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(operation, name, " is ", axis, ", expected an axis from ", -rank, " to ", rank - 1);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

inline void check_shape(const char* operation, const char* name, const Dims& shape,
                        const Dims& expected) {
  if (shape != expected) fail(operation, name, " has shape ", shape, ", expected ", expected);
}

/// The memory that an argument covers. Making one checks the view by itself.
class Footprint {
 public:
  template <class T>
  Footprint(const char* operation, const char* name, const TensorView<T>& view)
      : Footprint(operation, name, reinterpret_cast<std::uintptr_t>(view.data()), view.shape(),
                  view.strides(), sizeof(T), alignof(T)) {}

  /// An optional argument that was left out.
  Footprint() = default;

  void check_writable() const {
    if (repeats_) {
      fail(operation_, "output ", name_, " has strides ", *strides_,
           " that overlap its own elements, expected each element at its own address");
    }
  }

  /// Refuses only an overlap that is certain: strided blocks of one buffer may interleave.
  void check_apart_from(const Footprint& other) const {
    if (begin_ >= other.end_ || other.begin_ >= end_) return;
    if (start_ == other.start_ || covers_an_end_of(other) || other.covers_an_end_of(*this)) {
      fail(operation_, "output ", name_, " overlaps ", other.name_,
           ", expected separate memory: nothing runs in place");
    }
  }

 private:
  Footprint(const char* operation, const char* name, std::uintptr_t start, const Dims& shape,
            const Dims& strides, std::size_t element_size, std::size_t alignment)
      : operation_(operation), name_(name), strides_(&strides), start_(start) {
    if (strides.size() != shape.size()) {
      fail(operation, name, " has strides ", strides, ", expected one for each axis of ", shape);
    }
    if (checked_bytes(operation, name, shape, element_size) == 0) return;
    if (start == 0) fail(operation, name, " has null data, expected memory for shape ", shape);
    if ((start & (alignment - 1)) != 0) {
      fail(operation, name, " is misaligned, expected an address divisible by ", alignment);
    }
    measure(shape, strides, static_cast<std::int64_t>(element_size));
  }

  void measure(const Dims& shape, const Dims& strides, std::int64_t element_size) {
    std::int64_t span = element_size;
    std::int64_t distinct_bytes = element_size;
    begin_ = start_;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) continue;
      std::int64_t reach = 0;
      if (__builtin_mul_overflow((shape[axis] - 1) * element_size, strides[axis], &reach) ||
          (reach < 0 ? __builtin_sub_overflow(span, reach, &span)
                     : __builtin_add_overflow(span, reach, &span))) {
        fail(operation_, name_, " has shape ", shape, " and strides ", strides,
             ", whose reach overflows; expected under 2^63 bytes");
      }
      if (reach < 0) begin_ += static_cast<std::uintptr_t>(reach);
      if (reach == 0) {
        repeats_ = true;
      } else {
        distinct_bytes *= shape[axis];
      }
    }
    end_ = begin_ + static_cast<std::uintptr_t>(span);
    dense_ = distinct_bytes == span;
    repeats_ = repeats_ || distinct_bytes > span;
  }

  bool covers_an_end_of(const Footprint& other) const {
    return dense_ && (begin_ <= other.begin_ || other.end_ <= end_);
  }

  const char* operation_ = nullptr;
  const char* name_ = nullptr;
  const Dims* strides_ = nullptr;
  std::uintptr_t start_ = 0;
  std::uintptr_t begin_ = 0;
  std::uintptr_t end_ = 0;
  bool dense_ = false;
  bool repeats_ = false;
};

/// The first `inputs` of the arguments are only read.
inline void check_memory(std::initializer_list<Footprint> arguments, int inputs) {
  for (const Footprint* output = arguments.begin() + inputs; output != arguments.end(); ++output) {
    output->check_writable();
    for (const Footprint* earlier = arguments.begin(); earlier != output; ++earlier) {
      output->check_apart_from(*earlier);
    }
  }
}

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
