#pragma once

#include <cmath>
#include <cstdint>

#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// 1 / count to twice the precision of R. Multiplying by it is cheaper than dividing, and stays
/// within an ulp for a count that R can't hold. For a count of 0 it is NaN.
template <class R>
class Reciprocal {
 public:
  explicit Reciprocal(std::int64_t count) {
    if (count == 0) return;
    const auto divisor = static_cast<double>(count);
    // Rounded down, so that the rest is positive and an infinity keeps its sign.
    high_ = std::nextafter(static_cast<R>(1 / divisor), R{0});
    low_ = static_cast<R>(std::fma(-static_cast<double>(high_), divisor, 1) / divisor);
  }

  GRADKERN_DEVICE R times(R value) const { return mul_add(value, high_, value * low_); }

 private:
  R high_ = Limits<R>::nan;
  R low_ = 0;
};

}  // namespace gradkern::detail::device
