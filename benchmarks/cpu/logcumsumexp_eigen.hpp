#pragma once

// logcumsumexp and its gradient in plain Eigen, along the middle axis of a row-major tensor.

#include <cstdint>

namespace bench {

template <class T>
struct PlainScan {
  void forward(const T* x, T* y) const;
  /// From the rounded y, as the frameworks do it.
  void gradient(const T* x, const T* y, const T* dy, T* dx) const;

  std::int64_t outer;
  std::int64_t steps;
  std::int64_t inner;
};

}  // namespace bench
