#include <gtest/gtest.h>

#include <complex>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "gradkern/gradkern.hpp"

namespace {

namespace gk = gradkern;

struct Metres {
  float value;
};
struct Phasor {
  double re;
  double im;
};
struct Pixel {
  std::uint8_t channels[4];
  bool operator==(const Pixel&) const = default;
};

}  // namespace

template <>
struct gradkern::element_traits<Metres> {
  using format = float;
};
template <>
struct gradkern::element_traits<Phasor> {
  using format = std::complex<double>;
};

namespace {

// The gradient of mean is the cheapest kernel to compile that computes with its elements.
template <class T>
T third_of(T whole) {
  gk::CpuContext ctx(1);
  T parts[3] = {};
  gk::mean_grad(ctx, gk::TensorView(&whole, {}), gk::TensorView(parts, {3}));
  return parts[2];
}

TEST(ElementTraits, AdmitEigensTypes) {
  EXPECT_EQ(static_cast<float>(third_of(Eigen::half(4.5F))), 1.5F);
  EXPECT_EQ(static_cast<float>(third_of(Eigen::bfloat16(4.5F))), 1.5F);
}

TEST(ElementTraits, AdmitAUsersTypes) {
  EXPECT_FLOAT_EQ(third_of(Metres{4.5F}).value, 1.5F);
  EXPECT_DOUBLE_EQ(third_of(Phasor{3, -6}).im, -2);
}

TEST(ElementTraits, LetTypesOfOneFormatMix) {
  gk::CpuContext ctx(1);
  const float whole = 3;
  Metres parts[2] = {};
  gk::mean_grad(ctx, gk::TensorView(&whole, {}), gk::TensorView(parts, {2}));
  EXPECT_EQ(parts[1].value, 1.5F);

  using Result = decltype(gk::eigh(ctx, std::declval<gk::TensorView<const Phasor>>()));
  static_assert(std::is_same_v<decltype(Result::w), gk::Tensor<double, gk::CpuContext>>);
  static_assert(std::is_same_v<decltype(Result::v), gk::Tensor<Phasor, gk::CpuContext>>);
}

TEST(ElementTraits, AreNotNeededToTakeADiagonal) {
  gk::CpuContext ctx(1);
  const bool flags[] = {false, true, true, true};
  EXPECT_EQ(gk::diagonal(ctx, gk::TensorView(flags, {2, 2})).to_host(), (std::vector{false, true}));
  const Pixel pixels[] = {{{1, 2, 3, 4}}, {}, {}, {{5, 6, 7, 8}}};
  EXPECT_EQ(gk::diagonal(ctx, gk::TensorView(pixels, {2, 2})).to_host(),
            (std::vector{pixels[0], pixels[3]}));
}

}  // namespace
