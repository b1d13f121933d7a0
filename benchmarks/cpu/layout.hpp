#pragma once

#include <cstdint>
#include <string>

#include "harness.hpp"

namespace bench {

/// Whether the last two axes of an input are swapped in memory.
enum class Layout { row_major, transposed };

inline std::string option_for(Layout layout) {
  return layout == Layout::transposed ? "/transposed" : "";
}

template <class T>
std::int64_t bytes_of(const gk::Dims& shape) {
  return gk::TensorView<T>(nullptr, shape).size() * static_cast<std::int64_t>(sizeof(T));
}

/// `array`'s memory, arranged as `layout` says.
template <class T>
gk::TensorView<T> view_of(Array<T>& array, Layout layout) {
  gk::Dims strides = array.strides();
  if (layout == Layout::transposed) {
    const int last = array.rank() - 1;
    strides[last - 1] = 1;
    strides[last] = array.shape()[last - 1];
  }
  return {array.data(), array.shape(), strides};
}

}  // namespace bench
