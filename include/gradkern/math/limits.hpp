#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace gradkern::detail {

/// std::numeric_limits as constants, because device code can't call its functions.
template <class T>
struct Limits {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr int mantissa_width = std::numeric_limits<T>::digits - 1;
  static constexpr Bits sign_bit = Bits{1} << (8 * sizeof(T) - 1);
  static constexpr Bits exponent_bits = sign_bit - (Bits{1} << mantissa_width);

  static constexpr T epsilon = std::numeric_limits<T>::epsilon();
  static constexpr T smallest_normal = std::numeric_limits<T>::min();
  static constexpr T largest = std::numeric_limits<T>::max();
  static constexpr T infinity = std::numeric_limits<T>::infinity();
  static constexpr T nan = std::numeric_limits<T>::quiet_NaN();
};

}  // namespace gradkern::detail
