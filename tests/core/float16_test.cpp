#include "gradkern/core/float16.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace {

namespace gk = gradkern;

constexpr float infinity = std::numeric_limits<float>::infinity();

template <class T>
class Conversion : public testing::Test {
 protected:
  static constexpr int fraction_bits = std::is_same_v<T, gk::float16> ? 10 : 7;
  static constexpr int bias = (1 << (14 - fraction_bits)) - 1;
  static constexpr int infinity_bits = 0x7fff >> fraction_bits << fraction_bits;
  static constexpr int sign_bit = 0x8000;

  /// IEEE 754's definition, carried on to `infinity_bits` as if that were finite.
  static double value_of(int bits) {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    if (exponent == 0) return std::ldexp(fraction, 1 - bias - fraction_bits);
    return std::ldexp(fraction + (1 << fraction_bits), exponent - bias - fraction_bits);
  }

  static float widen(int bits) { return std::bit_cast<T>(static_cast<std::uint16_t>(bits)); }

  static void expect_rounds_to(float value, int bits) {
    ASSERT_EQ(T(value).bits, bits) << value;
    ASSERT_EQ(T(-value).bits, bits | sign_bit) << -value;
  }
};

using Halves = testing::Types<gk::float16, gk::bfloat16>;
TYPED_TEST_SUITE(Conversion, Halves, testing::internal::DefaultNameGenerator);

TYPED_TEST(Conversion, WidensEveryValueExactly) {
  for (int bits = 0; bits < this->infinity_bits; ++bits) {
    ASSERT_EQ(this->widen(bits), this->value_of(bits));
    ASSERT_EQ(this->widen(bits | this->sign_bit), -this->value_of(bits));
  }
  EXPECT_TRUE(std::signbit(this->widen(this->sign_bit)));
  EXPECT_EQ(this->widen(this->infinity_bits), infinity);
  EXPECT_EQ(this->widen(this->infinity_bits | this->sign_bit), -infinity);
  for (int bits = this->infinity_bits + 1; bits < this->sign_bit; ++bits) {
    ASSERT_TRUE(std::isnan(this->widen(bits)) && std::isnan(this->widen(bits | this->sign_bit)));
  }
}

TYPED_TEST(Conversion, RoundsAtEveryMidpointToEven) {
  for (int bits = 0; bits < this->infinity_bits && !this->HasFailure(); ++bits) {
    const auto middle = static_cast<float>((this->value_of(bits) + this->value_of(bits + 1)) / 2);
    this->expect_rounds_to(static_cast<float>(this->value_of(bits)), bits);
    this->expect_rounds_to(std::nextafter(middle, 0.0F), bits);
    this->expect_rounds_to(middle, bits + bits % 2);
    this->expect_rounds_to(std::nextafter(middle, infinity), bits + 1);
  }
  this->expect_rounds_to(std::numeric_limits<float>::denorm_min(), 0);
  this->expect_rounds_to(std::numeric_limits<float>::max(), this->infinity_bits);
  this->expect_rounds_to(infinity, this->infinity_bits);
}

TYPED_TEST(Conversion, KeepsNanWhateverItsPayload) {
  for (const std::uint32_t bits : {0x7f800001U, 0x7fc00000U, 0x7fffffffU, 0xff800001U, ~0U}) {
    EXPECT_TRUE(std::isnan(static_cast<float>(TypeParam(std::bit_cast<float>(bits))))) << bits;
  }
}

}  // namespace
