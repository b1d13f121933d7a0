#include <algorithm>
#include <limits>
#include <numeric>

#include "support/harness/make_calls.hpp"

namespace test {
namespace {

using Options = gk::DiagonalOptions;

/// NumPy's rule, on a row-major x.
struct Selection {
  Selection(const Dims& x_shape, const Options& options) {
    const Index rows = options.axis1 + (options.axis1 < 0 ? x_shape.size() : 0);
    const Index columns = options.axis2 + (options.axis2 < 0 ? x_shape.size() : 0);
    const Dims x_strides = dense_strides(x_shape);
    for (int axis = 0; axis < x_shape.size(); ++axis) {
      if (axis == rows || axis == columns) continue;
      shape.push_back(x_shape[axis]);
      strides.push_back(x_strides[axis]);
    }
    Index length = 0;
    for (Index row = 0; row < x_shape[rows]; ++row) {
      if (options.offset < -row || options.offset >= x_shape[columns] - row) continue;
      if (length++ == 0)
        first = row * x_strides[rows] + (row + options.offset) * x_strides[columns];
    }
    shape.push_back(length);
    strides.push_back(x_strides[rows] + x_strides[columns]);
  }

  Dims shape;
  Dims strides;
  Index first = 0;
};

class Diagonal : public OperationTest {
 protected:
  /// Any bits: elements are only moved, so NaN payloads and signed zeros must survive.
  Array random_bits(const Dims& shape) {
    Array values(type(), shape);
    for (std::byte& byte : values.bytes()) byte = static_cast<std::byte>(random().bits());
    return values;
  }

  /// 0, 1, 2, ... in the first byte of each element.
  static Array numbered(const Dims& shape) {
    Array values(type(), shape);
    for (Index i = 0; i < values.size(); ++i) values.bytes(i)[0] = static_cast<std::byte>(i);
    return values;
  }

  static std::vector<int> numbers_in(const Array& values) {
    std::vector<int> numbers(static_cast<std::size_t>(values.size()));
    for (Index i = 0; i < values.size(); ++i) {
      numbers.begin()[i] = static_cast<int>(values.bytes(i)[0]);
    }
    return numbers;
  }

  Array check_forward(const Array& x, const Options& options,
                      const Layouts& layouts = {Layout::dense}) {
    const Selection selection(x.shape(), options);
    Array expected(type(), selection.shape);
    for_each_offset(selection.shape, selection.strides, [&](Index position, Index offset) {
      std::ranges::copy(x.bytes(selection.first + offset), expected.bytes(position).begin());
    });
    Array y = std::move(run(diagonal(x, options, selection.shape), layouts)[0]);
    expect_same_bits("y", y, expected);
    return y;
  }

  Array check_backward(const Array& dy, const Dims& shape, const Options& options,
                       const Layouts& layouts = {Layout::dense}) {
    const Selection selection(shape, options);
    Array expected(type(), shape);
    for_each_offset(selection.shape, selection.strides, [&](Index position, Index offset) {
      std::ranges::copy(dy.bytes(position), expected.bytes(selection.first + offset).begin());
    });
    Array dx = std::move(run(diagonal_grad(dy, options, shape), layouts)[0]);
    expect_same_bits("dx", dx, expected);
    return dx;
  }

  /// Returns y.
  Array check(const Dims& shape, const Options& options, const Layouts& layouts = {Layout::dense}) {
    Array y = check_forward(random_bits(shape), options, layouts);
    check_backward(y, shape, options, layouts);
    return y;
  }
};

TEST_P(Diagonal, OffsetsUpToAndPastTheEdge) {
  constexpr Index highest = std::numeric_limits<Index>::max();
  const std::pair<Index, Index> lengths[] = {
      {0, 3}, {1, 3}, {4, 1}, {5, 0}, {9, 0}, {-2, 1}, {-3, 0}, {highest, 0}, {-highest - 1, 0}};
  for (const auto& [offset, length] : lengths) {
    EXPECT_EQ(check({3, 5}, {.offset = offset}).size(), length) << "offset " << offset;
  }
}

TEST_P(Diagonal, MatchesNumPy) {
  const Array x = numbered({4, 2, 4, 4});
  EXPECT_EQ(numbers_in(check_forward(x, {.offset = -2, .axis1 = 3, .axis2 = 0})),
            (std::vector{2, 35, 6, 39, 10, 43, 14, 47, 18, 51, 22, 55, 26, 59, 30, 63}));
  EXPECT_EQ(numbers_in(check_forward(x, {.offset = -2, .axis1 = 0, .axis2 = 3})),
            (std::vector{64, 97, 68, 101, 72, 105, 76, 109, 80, 113, 84, 117, 88, 121, 92, 125}));
  EXPECT_EQ(numbers_in(check_backward(numbered({3}), {3, 4}, {.offset = 1})),
            (std::vector{0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 2}));
}

TEST_P(Diagonal, EverySmallMatrix) {
  for (Index rows = 1; rows <= 18; ++rows) {
    for (const Index columns : {rows, random().between(1, 35)}) {
      check({rows, columns}, {.offset = random().between(-rows, columns)});
      check({random().between(20, 70), rows, columns}, {.axis1 = 1, .axis2 = 2});
      check({9, rows, columns}, {.offset = random().between(-2, 2), .axis1 = -1, .axis2 = -2});
      check({rows, columns, random().between(2, 20)}, {.offset = random().between(-2, 2)});
    }
  }
}

TEST_P(Diagonal, LargeShapes) {
  for (const Dims& large : {Dims{70001, 2, 2},
                            {9001, 8, 8},
                            {5003, 3, 5},
                            {130, 31, 33},
                            {20, 64, 64},
                            {3, 512, 512},
                            {1, 1031, 1027},
                            {2, 3, 40001},
                            {2, 40001, 3}}) {
    const Dims shape = fitted(large);
    check(shape, {.offset = random().between(-1, 1), .axis1 = 1, .axis2 = 2});
    check(shape, {.offset = random().between(-1, 1), .axis1 = 0, .axis2 = random().between(1, 2)});
  }
}

TEST_P(Diagonal, ShortDiagonalsOfAnInnerBatch) {
  for (Index order = 2; order <= 70; order += 1 + order / 18 * 16) {
    check({order, order, random().between(600, 700) * 2 / order}, {});
  }
  check({3, 3, 9000}, {});
  check({3, 2, 3, 500}, {.axis1 = 0, .axis2 = 2}, {Layout::padded});
}

TEST_P(Diagonal, BatchAxesWithinBetweenAndAroundTheMatrix) {
  for (const Dims& shape : {Dims{400, 3, 2, 4, 3}, {3, 40, 5, 41, 2}, {2, 3, 900, 3, 2}}) {
    check(shape, {.offset = random().between(-1, 1), .axis1 = 1, .axis2 = 3});
    check(shape, {.axis1 = 3, .axis2 = 1}, {Layout::random});
  }
}

TEST_P(Diagonal, EveryPairOfAxesInEveryLayout) {
  for (const Layouts& layouts : layout_mixes()) {
    for (Index axis1 = 0; axis1 < 3; ++axis1) {
      for (const Index axis2 : {(axis1 + 1) % 3, (axis1 + 2) % 3 - 3}) {
        check({7, 18, 32}, {random().between(-3, 3), axis1, axis2}, layouts);
      }
    }
  }
}

TEST_P(Diagonal, RandomShapesAndLayouts) {
  for (int trial = 0; trial < 200; ++trial) {
    const int rank = random().rank(2);
    const Dims shape =
        random().shape(rank, trial % 10 == 0 ? std::min<Index>(budget(), 150000) : 3000);
    const Dims axes = random().permutation(rank);
    const Options options{
        random().one_in(3) ? 0 : random().between(-shape[axes[0]], shape[axes[1]]),
        axes[0] - random().pick({0, rank}), axes[1] - random().pick({0, rank})};
    Array x = random_bits(shape);
    broadcast_at_random(x, rank);
    Array dy = check_forward(x, options, {Layout::random});
    broadcast_at_random(dy, rank - 1);
    check_backward(dy, shape, options, {Layout::random});
  }
}

// diagonal is linear, so a difference of any size is exact.
TEST_P(Diagonal, AgreesWithFiniteDifferences) {
  const Options options{.offset = 1, .axis1 = 2, .axis2 = 0};
  const Dims shape{4, 2, 3};
  Array dy = numbered({2, 3});
  dy.bytes(0)[0] = std::byte{7};
  const std::vector<int> weights = numbers_in(dy);
  const std::vector<int> gradient = numbers_in(check_backward(dy, shape, options));
  for (Index moved = 0; moved < product(shape); ++moved) {
    Array x(type(), shape);
    x.bytes(moved)[0] = std::byte{1};
    const std::vector<int> y = numbers_in(check_forward(x, options));
    EXPECT_EQ(std::inner_product(y.begin(), y.end(), weights.begin(), 0), gradient.begin()[moved]);
  }
}

TEST_P(Diagonal, NeedsNoWorkspace) {
  check({30, 50, 50}, {.axis1 = 1, .axis2 = 2});
  check({50, 50, 30}, {}, {Layout::padded});
  EXPECT_EQ(workspace_bytes(), 0U);
}

TEST_P(Diagonal, ReturningForm) {
  const Array x = random_bits({3, 4, 5});
  const Argument input = upload(x);
  for (const Options& options : {Options{}, Options{1, 2, 1}, Options{.offset = 9}}) {
    expect_same_bits("y", {type(), calls::diagonal(device(), input.view(), options)},
                     check_forward(x, options));
  }
}

TEST_P(Diagonal, RefusesBeforeWriting) {
  expect_refused(diagonal(numbered({3, 3}), {.axis1 = 1, .axis2 = -1}, {3}), "both axis 1");
  expect_refused(diagonal_grad(numbered({3}), {.offset = 1}, {3, 3}), "dy has shape [3]");
}

TEST_P(Diagonal, ZeroSizes) {
  for (const Dims& shape : {Dims{0, 0}, {0, 4}, {4, 0}, {3, 3, 0}}) {
    EXPECT_EQ(check(shape, {}).size(), 0);
    EXPECT_EQ(check(shape, {.offset = 1}, {Layout::random}).size(), 0);
  }
}

INSTANTIATE_TEST_SUITE_P(, Diagonal,
                         targets({Type::uint8, Type::float16, Type::float32, Type::float64,
                                  Type::complex64, Type::complex128, Type::packed8,
                                  Type::aligned16}),
                         target_name);

}  // namespace
}  // namespace test
