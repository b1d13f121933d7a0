#pragma once

#include <bit>
#include <cstdint>

#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// Divides by a number known at launch with a multiplication and a shift (Granlund and
/// Montgomery's method), where a GPU's own division takes about twenty instructions.
class Divisor {
 public:
  /// Dividends are below this, and divisors at most this.
  static constexpr std::int64_t limit = std::int64_t{1} << 31;

  struct Division {
    std::uint32_t quotient;
    std::uint32_t remainder;
  };

  Divisor() = default;

  /// `value` is in [1, limit].
  explicit Divisor(std::int64_t value)
      : value_(static_cast<std::uint32_t>(value)),
        shift_(static_cast<std::uint32_t>(32 - std::countl_zero(value_ - 1))),
        multiplier_(static_cast<std::uint32_t>(
            (((std::uint64_t{1} << shift_) - value_) << 32) / value_ + 1)) {}

  GRADKERN_HOST_DEVICE std::uint32_t value() const { return value_; }

  GRADKERN_HOST_DEVICE std::uint32_t quotient(std::uint32_t dividend) const {
    const auto high = static_cast<std::uint32_t>(std::uint64_t{dividend} * multiplier_ >> 32);
    return (high + dividend) >> shift_;
  }

  GRADKERN_HOST_DEVICE Division divide(std::uint32_t dividend) const {
    const std::uint32_t whole = quotient(dividend);
    return {whole, dividend - whole * value_};
  }

 private:
  std::uint32_t value_;
  std::uint32_t shift_;
  std::uint32_t multiplier_;
};

}  // namespace gradkern::detail::device
