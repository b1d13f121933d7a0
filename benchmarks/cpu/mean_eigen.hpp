#pragma once

#include <cstdint>

namespace bench {

/// The mean of a row-major [outer, kept, inner] array over its first and last axes.
struct PlainEigenMean {
  void mean(const float* x, float* y) const;
  void mean_grad(const float* dy, float* dx) const;

  std::int64_t outer;
  std::int64_t kept;
  std::int64_t inner;
};

}  // namespace bench
