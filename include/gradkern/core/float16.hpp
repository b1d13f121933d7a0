#pragma once

#include <cstdint>

#include "gradkern/core/macros.hpp"

namespace gradkern {
namespace detail::inline GRADKERN_FLAGS {

template <class To, class From>
GRADKERN_HOST_DEVICE To bit_cast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

inline constexpr std::uint32_t float_infinity_bits = 0x7f800000;

}  // namespace detail::inline GRADKERN_FLAGS

// Both types are storage only. They may alias because kernels reach other libraries' 16-bit types
// through them. Conversion from float rounds to nearest, ties to even.

/// IEEE 754 binary16.
struct __attribute__((may_alias)) float16 {
  std::uint16_t bits;

  float16() = default;
  GRADKERN_PER_FLAGS GRADKERN_HOST_DEVICE explicit float16(float value) : bits(round(value)) {}

  GRADKERN_PER_FLAGS GRADKERN_HOST_DEVICE operator float() const {
#if defined(__CUDA_ARCH__)
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const std::uint32_t magnitude = bits & 0x7fffU;
    std::uint32_t wide = (magnitude << 13) + bias_difference;
    if (magnitude >= 0x7c00) wide |= detail::float_infinity_bits;
    if (magnitude < 0x0400) {
      wide = detail::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    }
    return detail::bit_cast<float>(wide | (bits & 0x8000U) << 16);
#endif
  }

 private:
  static constexpr std::uint32_t bias_difference = (127U - 15U) << 23;

  GRADKERN_PER_FLAGS GRADKERN_HOST_DEVICE static std::uint16_t round(float value) {
#if defined(__CUDA_ARCH__)
    std::uint16_t narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(value));
    return narrow;
#else
    constexpr std::uint32_t first_overflow = 0x477ff000;  // 65520
    constexpr std::uint32_t first_normal = 0x38800000;    // 2^-14
    const auto wide = detail::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = wide & 0x7fffffffU;
    std::uint32_t narrow = (magnitude - bias_difference + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    if (magnitude >= first_overflow) {
      narrow = magnitude > detail::float_infinity_bits ? 0x7e00 : 0x7c00;
    }
    if (magnitude < first_normal) {
      // Floats in [0.5, 1) are as far apart as binary16's subnormals, so the addition rounds.
      narrow = detail::bit_cast<std::uint32_t>(detail::bit_cast<float>(magnitude) + 0.5F) & 0xfffU;
    }
    return static_cast<std::uint16_t>(narrow | (wide >> 16 & 0x8000U));
#endif
  }
};

/// The upper half of a float.
struct __attribute__((may_alias)) bfloat16 {
  std::uint16_t bits;

  bfloat16() = default;
  GRADKERN_PER_FLAGS GRADKERN_HOST_DEVICE explicit bfloat16(float value) : bits(round(value)) {}

  GRADKERN_PER_FLAGS GRADKERN_HOST_DEVICE operator float() const {
    return detail::bit_cast<float>(std::uint32_t{bits} << 16);
  }

 private:
  GRADKERN_PER_FLAGS GRADKERN_HOST_DEVICE static std::uint16_t round(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    std::uint16_t narrow;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(narrow) : "f"(value));
    return narrow;
#else
    const auto wide = detail::bit_cast<std::uint32_t>(value);
    if ((wide & 0x7fffffffU) > detail::float_infinity_bits) return 0x7fc0;
    return static_cast<std::uint16_t>((wide + 0x7fffU + (wide >> 16 & 1U)) >> 16);
#endif
  }
};

}  // namespace gradkern
