#include <gtest/gtest.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <type_traits>
#include <utility>
#include <valarray>
#include <vector>

#include "core/recording_context.hpp"
#include "gradkern/ops/diagonal.hpp"
#include "gradkern/ops/mean.hpp"
#include "interop/expect_view.hpp"

namespace user {

/// A contiguous range too, which its traits must override.
struct Image : std::vector<float> {
  Image() : vector(6) {}
};

/// Likewise for its `view()`.
struct Table : std::vector<float> {
  Table() : vector(6) {}
  gradkern::TensorView<float> view() { return {data(), {3, 2}}; }
  gradkern::TensorView<const float> view() const { return {data(), {3, 2}}; }
};

/// Argument-dependent lookup must not find this.
void as_view(const Table&) = delete;

/// The least that is shaped like std::mdspan.
struct Columns {
  float* first;
  static constexpr std::size_t rank() { return 2; }
  float* data_handle() const { return first; }
  static int extent(std::size_t axis) { return axis == 0 ? 2 : 3; }
  static int stride(std::size_t axis) { return axis == 0 ? 1 : 2; }
};

}  // namespace user

template <>
struct gradkern::view_traits<user::Image> {
  static auto view(auto& image) { return TensorView(image.data(), {2, 3}); }
};

namespace test {
namespace {

using gk::detail::Element;

static_assert(std::same_as<Element<std::vector<float>>, float>);
static_assert(std::same_as<Element<const std::vector<float>>, const float>);
static_assert(std::same_as<Element<const std::span<float>>, float>);
static_assert(std::same_as<Element<std::span<const float>>, const float>);
static_assert(std::same_as<Element<const float[2][3]>, const float>);
static_assert(std::same_as<Element<const user::Image>, const float>);

static_assert(!gk::Viewable<std::deque<float>>);
static_assert(!gk::Viewable<std::vector<bool>>);
static_assert(!gk::Viewable<float*>);
static_assert(!gk::Viewable<gk::MeanOptions>);

// A view passes through by reference: a copy would cost a small call its 280 bytes.
static_assert(std::same_as<decltype(gk::as_view(std::declval<gk::TensorView<float>&>())),
                           const gk::TensorView<float>&>);

template <class Range>
void expect_four_in_a_row(Range&& range) {
  expect_view(gk::as_view(range), {4},
              [&](const gk::Dims& at) { return &range[static_cast<std::size_t>(at[0])]; });
}

TEST(StandardTypes, ContiguousRangesHaveRankOne) {
  float built_in[4] = {};
  expect_four_in_a_row(built_in);
  expect_four_in_a_row(std::span(built_in));
  expect_four_in_a_row(std::vector<double>(4));
  expect_four_in_a_row(std::array<int, 4>{});
  expect_four_in_a_row(std::valarray<float>(4));
  EXPECT_EQ(gk::as_view(std::span<float>()).shape(), gk::Dims{0});
}

TEST(StandardTypes, ArraysOfArraysKeepTheirShape) {
  float cube[2][3][4] = {};
  const auto address = [&](const gk::Dims& at) { return &cube[at[0]][at[1]][at[2]]; };
  expect_view(gk::as_view(cube), {2, 3, 4}, address);
  expect_view(gk::as_view(std::span(cube)), {2, 3, 4}, address);
}

TEST(StandardTypes, AShapeReadsAnyVectorInRowMajorOrder) {
  std::vector<float> values(12);
  float* first = values.data();
  expect_view(gk::as_view(values, {3, 4}), {3, 4},
              [&](const gk::Dims& at) { return first + 4 * at[0] + at[1]; });
  expect_view(gk::as_view(gk::TensorView(first + 11, {6}, {-2}), {2, 3}), {2, 3},
              [&](const gk::Dims& at) { return first + 11 - 2 * (3 * at[0] + at[1]); });
  expect_view(gk::as_view(std::span(values).first(1), {}), {},
              [&](const gk::Dims&) { return first; });
}

TEST(StandardTypes, AShapeMustFit) {
  std::vector<float> values(6);
  const auto message = [&](const auto& argument, const gk::Dims& shape) {
    return message_of([&] { return gk::as_view(argument, shape); });
  };
  EXPECT_EQ(message(values, {2, 4}), "gradkern::as_view: the argument has shape [6], expected [8]");
  EXPECT_EQ(message(user::Table(), {6}),
            "gradkern::as_view: the argument has shape [3, 2], expected [6]");
  EXPECT_EQ(message(values, {-2, -3}),
            "gradkern::as_view: shape has extents [-2, -3], expected none negative");
}

TEST(StandardTypes, AUsersOwnWayComesFirst) {
  user::Image image;
  user::Table table;
  EXPECT_EQ(gk::as_view(image).shape(), (gk::Dims{2, 3}));
  EXPECT_EQ(gk::as_view(table).shape(), (gk::Dims{3, 2}));
  RecordingContext ctx;
  EXPECT_EQ(gk::mean(ctx, table, {.axes = {0}}).shape(), gk::Dims{2});
  gk::mean_grad(ctx, std::vector<float>(2), image, {.axes = {1}});
  EXPECT_EQ(ctx.problems, 2);
}

TEST(StandardTypes, FourMembersMakeAnMdspan) {
  float values[6] = {};
  expect_view(gk::as_view(user::Columns{values}), {2, 3},
              [&](const gk::Dims& at) { return values + at[0] + 2 * at[1]; });
}

// A vector of integers converts to Dims, the first member of MeanOptions.
TEST(StandardTypes, AnOutputIsNeverTakenForOptions) {
  RecordingContext ctx;
  const std::int64_t x[2][2] = {};
  std::vector<std::int64_t> y(2);
  static_assert(std::is_void_v<decltype(gk::diagonal(ctx, x, y))>);
  static_assert(std::is_void_v<decltype(gk::mean(ctx, x, y))>);
  const float matrix[2][3] = {};
  EXPECT_EQ(gk::mean(ctx, matrix, {std::vector{0}}).shape(), gk::Dims{3});
  EXPECT_EQ(gk::mean(ctx, matrix, {}).shape(), gk::Dims{});
}

}  // namespace
}  // namespace test
