#include "gradkern/core/tensor.hpp"

#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <cstdint>
#include <limits>
#include <list>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/recording_context.hpp"
#include "gradkern/ops/eigh.hpp"
#include "gradkern/ops/logcumsumexp.hpp"
#include "gradkern/ops/mean.hpp"

namespace test {
namespace {

using gk::Dims;
template <class T>
using Tensor = gk::Tensor<T, RecordingContext>;

TEST(Dims, ComesFromABracedListOfAnyIntegers) {
  const std::size_t rows = 2;
  const short columns = 3;
  EXPECT_EQ(to_string(Dims{rows, columns, -1LL}), "[2, 3, -1]");
  EXPECT_EQ(to_string(Dims{}), "[]");
  EXPECT_EQ(to_string(Dims{0}), "[0]");
  EXPECT_EQ((Dims{1LL << 40})[0], 1LL << 40);
}

TEST(Dims, ComesFromAnyRangeOfIntegers) {
  const int plain[] = {2, 3};
  const std::vector<std::size_t> vector{2, 3};
  for (const Dims& dims : {Dims(plain), Dims(vector), Dims(std::span(vector)),
                           Dims(std::array<unsigned, 2>{2, 3}), Dims(std::list<long>{2, 3})}) {
    EXPECT_EQ(dims, (Dims{2, 3}));
  }
  static_assert(!std::is_constructible_v<Dims, std::vector<double>>);
  static_assert(!std::is_convertible_v<int, Dims>);
}

TEST(Dims, ComparesOnlyItsOwnValues) {
  EXPECT_EQ((Dims{2, 3, 4}).first(2), (Dims{2, 3}));
  EXPECT_NE((Dims{2, 3}), (Dims{2, 3, 0}));
  EXPECT_NE((Dims{2, 3}), (Dims{3, 2}));
}

TEST(Dims, HoldsSixteenValues) {
  EXPECT_EQ(Dims(std::vector<int>(16, 1)).size(), 16);
  EXPECT_EQ(message_of([] { return Dims(std::vector<int>(17, 1)); }),
            "gradkern::Dims: got more than 16 values");
}

TEST(TensorView, IsRowMajorUnlessGivenStrides) {
  float data[24] = {};
  const gk::TensorView view(data, {2, 3, 4});
  EXPECT_EQ(view.data(), data);
  EXPECT_EQ(view.rank(), 3);
  EXPECT_EQ(view.size(), 24);
  EXPECT_EQ(view.strides(), (Dims{12, 4, 1}));
  EXPECT_EQ(gk::TensorView(data, {}).size(), 1);
  EXPECT_EQ(gk::TensorView(data, {0}).size(), 0);

  const gk::TensorView<const float> constant = gk::TensorView(data + 1, {2, 3}, {-1, 0});
  EXPECT_EQ(constant.data(), data + 1);
  EXPECT_EQ(constant.strides(), (Dims{-1, 0}));
  static_assert(!std::is_convertible_v<gk::TensorView<const float>, gk::TensorView<float>>);
}

TEST(Tensor, CopiesToAndFromTheHost) {
  const RecordingContext ctx;
  Tensor<int> tensor(ctx, {2, 3});
  const std::vector values{1, 2, 3, 4, 5, 6};
  tensor.copy_from_host(values);
  EXPECT_EQ(tensor.to_host(), values);
  EXPECT_EQ(tensor.rank(), 2);
  EXPECT_EQ(tensor.size(), 6);
  EXPECT_EQ(tensor.strides(), (Dims{3, 1}));
  EXPECT_EQ(tensor.view().data(), tensor.data());
  EXPECT_EQ(message_of([&] { tensor.copy_from_host(std::span(values).first(5)); }),
            "gradkern::Tensor::copy_from_host: values has 5 elements, expected 6 for shape [2, 3]");

  Tensor<bool> flags(ctx, {3});
  flags.copy_from_host(std::array{true, false, true});
  EXPECT_EQ(flags.to_host(), (std::vector{true, false, true}));
}

TEST(Tensor, MovesAndMayOutliveItsContext) {
  static_assert(!std::is_copy_constructible_v<Tensor<int>>);
  static_assert(std::is_nothrow_move_constructible_v<Tensor<int>>);
  std::optional<RecordingContext> ctx(std::in_place);
  const auto blocks = ctx->memory.blocks;
  {
    Tensor<int> first(*ctx, {});
    Tensor<int> second(*ctx, {9});
    ctx.reset();
    first.copy_from_host(std::array{7});
    second = std::move(first);
    EXPECT_EQ(*blocks, 1);
    const Tensor<int> third(std::move(second));
    EXPECT_EQ(third.to_host(), std::vector{7});
    EXPECT_EQ(second.size(), 0);  // NOLINT(bugprone-use-after-move): the state is promised
  }
  EXPECT_EQ(*blocks, 0);
}

TEST(Tensor, AllocatesNothingWhenEmptyOrRefused) {
  const RecordingContext ctx;
  Tensor<float> empty(ctx, {4, 0});
  empty.copy_from_host({});
  EXPECT_TRUE(empty.to_host().empty());
  EXPECT_EQ(message_of([&] { return Tensor<float>(ctx, {2, -1}); }),
            "gradkern::Tensor: shape has extents [2, -1], expected none negative");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "overflows",
                      message_of([&] { return Tensor<float>(ctx, {1LL << 31, 1LL << 31}); }));
  EXPECT_EQ(*ctx.memory.blocks, 0);
}

TEST(Tensor, IsAnArgumentWithNoCast) {
  RecordingContext ctx;
  Tensor<std::complex<float>> a(ctx, {4, 3, 3});
  Tensor<std::int32_t> codes(ctx, {4});
  auto [w, v] = gk::eigh(ctx, std::as_const(a), {.status = codes});
  static_assert(std::is_same_v<decltype(w), Tensor<float>>);
  static_assert(std::is_same_v<decltype(v), decltype(a)>);
  gk::eigh(ctx, a.view(), w, v.view(), {.status = codes.view()});
  EXPECT_EQ(gk::mean(ctx, gk::logcumsumexp(ctx, w), {.axes = {0}}).shape(), Dims{3});
  EXPECT_EQ(ctx.problems, 4);
}

TEST(Options, DefaultToTheDocumentedValues) {
  const auto [axis, flatten, exclusive, reverse] = gk::LogcumsumexpOptions{};
  EXPECT_TRUE(axis == -1 && !flatten && !exclusive && !reverse);
  const auto [axes, keepdim] = gk::MeanOptions{};
  EXPECT_TRUE(axes.empty() && !keepdim);
  const auto [offset, axis1, axis2] = gk::DiagonalOptions{};
  EXPECT_TRUE(offset == 0 && axis1 == 0 && axis2 == 1);
  const auto [uplo, status] = gk::EighOptions{};
  EXPECT_TRUE(uplo == gk::Uplo::lower && !status);
  EXPECT_EQ((Dims{gk::status::ok, gk::status::non_finite_input, gk::status::not_converged,
                  gk::status::repeated_eigenvalue, gk::status::outside_domain}),
            (Dims{0, 1, 2, 3, 4}));
}

TEST(Shapes, OfEachForwardOperation) {
  EXPECT_EQ(gk::logcumsumexp_shape({2, 3}), (Dims{2, 3}));
  EXPECT_EQ(gk::logcumsumexp_shape({2, 3}, {.axis = 9, .flatten = true}), Dims{6});
  EXPECT_EQ(gk::logcumsumexp_shape({}, {.flatten = true}), Dims{1});
  EXPECT_EQ(gk::mean_shape({2, 3}), Dims{});
  EXPECT_EQ(gk::mean_shape({2, 3}, {.keepdim = true}), (Dims{1, 1}));
  EXPECT_EQ(gk::mean_shape({2, 3, 4}, {.axes = {-1, 0}}), Dims{3});
  EXPECT_EQ(gk::mean_shape({2, 0, 4}, {.axes = {-1}}), (Dims{2, 0}));
  EXPECT_EQ(gk::mean_shape({}, {.axes = {-1}, .keepdim = true}), Dims{});
  EXPECT_EQ(gk::diagonal_shape({3, 5}, {.offset = 4}), Dims{1});
  EXPECT_EQ(gk::diagonal_shape({4, 2, 5, 4}, {-2, 3, 0}), (Dims{2, 5, 2}));
  EXPECT_EQ(gk::eigvalsh_shape({7, 3, 3}), (Dims{7, 3}));
  EXPECT_EQ(gk::eigh_shape({7, 3, 3}).w, (Dims{7, 3}));
  EXPECT_EQ(gk::eigh_shape({7, 3, 3}).v, (Dims{7, 3, 3}));
}

TEST(Shapes, RefuseWhatTheOperationWould) {
  EXPECT_THROW(gk::logcumsumexp_shape({2, 3}, {.axis = 2}), std::invalid_argument);
  EXPECT_THROW(gk::mean_shape({2, 3}, {.axes = {1, -1}}), std::invalid_argument);
  EXPECT_THROW(gk::diagonal_shape({2, -3}), std::invalid_argument);
  EXPECT_THROW(gk::eigh_shape({2, 3}), std::invalid_argument);
  EXPECT_THROW(gk::eigh_shape({-1, -1}), std::invalid_argument);
  EXPECT_THROW(gk::eigvalsh_shape({-1, 2, 2}), std::invalid_argument);
}

TEST(DiagonalView, PointsIntoTheMatrix) {
  int data[30] = {};
  const gk::TensorView x(data, {2, 3, 5});
  const gk::TensorView<int> above = gk::diagonal_view(x, {.offset = 1, .axis1 = 1, .axis2 = 2});
  EXPECT_EQ(above.data(), data + 1);
  EXPECT_EQ(above.shape(), (Dims{2, 3}));
  EXPECT_EQ(above.strides(), (Dims{15, 6}));

  const auto flipped =
      gk::diagonal_view(gk::TensorView(data + 10, {3, 5}, {-5, 1}), {.offset = -1});
  EXPECT_EQ(flipped.data(), data + 5);
  EXPECT_EQ(flipped.shape(), Dims{2});
  EXPECT_EQ(flipped.strides(), Dims{-4});
  EXPECT_EQ(gk::diagonal_view(x, {.offset = std::numeric_limits<std::int64_t>::min()}).size(), 0);
}

TEST(DiagonalView, OfAConstTensorIsConst) {
  const Tensor<int> tensor(RecordingContext{}, {2, 2});
  static_assert(std::is_same_v<decltype(gk::diagonal_view(tensor)), gk::TensorView<const int>>);
  EXPECT_EQ(gk::diagonal_view(tensor, {.offset = -1}).data(), tensor.data() + 2);
}

}  // namespace
}  // namespace test
