#pragma once

#include <cstdint>

namespace bench {

/// The main diagonals of `count` row-major matrices of order n.
struct PlainEigenDiagonal {
  void diagonal(const float* x, float* y) const;
  void diagonal_grad(const float* dy, float* dx) const;

  std::int64_t count;
  std::int64_t n;
};

}  // namespace bench
