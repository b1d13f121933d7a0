// Against the reference implementation of std::mdspan.

#include <gtest/gtest.h>

#include <array>
#include <concepts>
#include <experimental/mdspan>

#include "gradkern/interop/as_view.hpp"
#include "interop/expect_view.hpp"

namespace test {
namespace {

namespace md = std::experimental;
using Cube = md::dextents<int, 3>;

static_assert(std::same_as<gk::detail::Element<const md::mdspan<float, Cube>>, float>);
static_assert(std::same_as<gk::detail::Element<md::mdspan<const float, Cube>>, const float>);

/// Row-major, from the sixth element on.
struct ShiftedLayout {
  template <class Extents>
  struct mapping : md::layout_right::mapping<Extents> {
    using md::layout_right::mapping<Extents>::mapping;
    int operator()(auto... at) const {
      return 5 + md::layout_right::mapping<Extents>::operator()(at...);
    }
  };
};

template <class Mdspan>
void expect_cube(const Mdspan& span) {
  expect_view(gk::as_view(span), {2, 3, 4},
              [&](const gk::Dims& at) { return &span[std::array{at[0], at[1], at[2]}]; });
}

TEST(Mdspan, EveryStridedLayout) {
  float values[100] = {};
  const Cube shape(2, 3, 4);
  expect_cube(md::mdspan(values, shape));
  expect_cube(md::mdspan<float, md::extents<unsigned, 2, 3, 4>, md::layout_left>(values));
  expect_cube(md::mdspan(values, md::layout_stride::mapping<Cube>(shape, std::array{2, 30, 5})));
  expect_cube(md::mdspan<float, Cube, ShiftedLayout>(values, ShiftedLayout::mapping<Cube>(shape)));
}

TEST(Mdspan, RankZeroAndEmpty) {
  float value = 0;
  expect_view(gk::as_view(md::mdspan<float, md::extents<int>>(&value)), {},
              [&](const gk::Dims&) { return &value; });
  EXPECT_EQ(gk::as_view(md::mdspan<float, Cube>()).shape(), (gk::Dims{0, 0, 0}));
}

}  // namespace
}  // namespace test
