#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "support/fixtures/mean_fixture.hpp"

namespace test {
namespace {

struct Case {
  Dims shape;
  Dims axes;
};

/// A shape for each likely strategy: short, middling and long sums, contiguous and strided.
const std::vector<Case>& typical_cases() {
  static const std::vector<Case> cases = {
      {{301, 3}, {1}},       {{70, 16}, {1}}, {{40, 100}, {1}}, {{9, 1024}, {1}},
      {{3, 30001}, {1}},     {{7, 130}, {0}}, {{300, 64}, {0}}, {{30001, 3}, {0}},
      {{9, 5, 200}, {0, 2}}, {{100003}, {}}};
  return cases;
}

TEST_P(Mean, KnownValues) {
  const Array x = array({2, 3}, {1, 2, 3, 5, 6, 7});
  expect_values("y", check_forward(x), {4}, 8 * eps());
  expect_values("y", check_forward(x, {.axes = {0}}), {3, 4, 5}, 8 * eps());
  expect_values("y", check_forward(x, {.axes = {-1}, .keepdim = true}), {2, 6}, 8 * eps());
  expect_values("dx", check_backward(array({2}, {3, -6}), {2, 3}, {.axes = {1}}),
                {1, 1, 1, -2, -2, -2}, eps());
  for (const Dims& axes : {Dims{}, Dims{0}, Dims{-1}}) {
    expect_values("y", check_forward(filled({}, 5), {.axes = axes}), {5}, 0);
    expect_values("dx", check_backward(filled({}, 5), {}, {.axes = axes}), {5}, 0);
  }
}

TEST_P(Mean, SurvivesASumThatOverflows) {
  const Real most = largest(type());
  expect_values("y", check_forward(filled({2}, most * 0.875L)), {most * 0.875L}, ulp(type(), 8));
  for (const auto& [shape, axes] : typical_cases()) {
    if (!affords(product(shape))) continue;
    // The mean is representable, so rounding up to infinity is no excuse.
    const Array y = check_forward(filled(shape, {most, -most}), {.axes = axes});
    for (Index i = 0; i < y.size(); ++i) ASSERT_TRUE(std::isfinite(y.real(i))) << last_call();
    check_forward(Array::generate(type(), shape, [&](Index) { return most * random().uniform(); }),
                  {.axes = axes});
    check_backward(filled(Reduction(shape, {axes}).y_shape, most), shape, {.axes = axes});
  }
}

// Scaling every term against overflow would lose these.
TEST_P(Mean, KeepsTinyValues) {
  const Real tiny = smallest_normal(type()) * (is_half(type()) ? 4 : 1 / (4 * eps()));
  for (const auto& [shape, axes] : typical_cases()) {
    if (affords(product(shape))) check_forward(filled(shape, tiny * 1.37L), {.axes = axes});
  }
}

TEST_P(Mean, DoesNotDriftOnEqualTerms) {
  std::vector<Case> cases = typical_cases();
  cases.insert(cases.end(), {{{1500001}, {}}, {{4099, 260}, {0}}, {{300, 4099}, {1}}});
  for (const auto& [shape, axes] : cases) {
    if (!affords(product(shape))) continue;
    check_forward(filled(shape, {0.1L, 1 / 3.0L}), {.axes = axes});
    // Each later term vanishes beside the first.
    Array x = filled(shape, eps() * 0.49L * 1024);
    x.set(0, 1024);
    check_forward(x, {.axes = axes});
  }
}

// A float stops counting at 2^24, and a float16 at 2^11.
TEST_P(Mean, KeepsCountingOnes) {
  const Index length = std::min<Index>(70000, budget());
  expect_values("y", check_forward(filled({length}, 1)), {1}, 8 * eps());
  check_backward(filled({}, 1), {length});

  const Index rows = std::min<Index>(type() == Type::float32 ? 1 << 25 : 1 << 20, budget() / 2);
  expect_values("y", run(mean(filled({rows, 2}, 1), {.axes = {0}}, {2}))[0], {1, 1}, 8 * eps());
}

// Neither the count nor its reciprocal is a float16.
TEST_P(Mean, GradientDividesByAHugeCount) {
  Index count = type() == Type::float16 ? 1 << 26 : 1 << 20;
  while (!affords(count)) count /= 2;  // a power of two, so that the quotient is exact
  const Array dx = std::move(run(mean_grad(filled({}, 1024), {}, {count}))[0]);
  expect_same_bits("dx", dx, filled({count}, 1024 / static_cast<Real>(count)));
}

TEST_P(Mean, GradientIsWithinAnUlpAtAnyMagnitude) {
  const TypeInfo& range = info(type());
  for (const Index count : {1, 3, 7, 41, 255}) {
    const Array dy = Array::generate(type(), {500}, [&](Index) {
      const Index exponent = random().between(range.min_exponent - 2, range.max_exponent - 2);
      return random().normal(type()) * std::ldexp(1.0L, static_cast<int>(exponent));
    });
    check_backward(dy, {500, count}, {.axes = {1}});
  }
}

TEST_P(Mean, NonFiniteValuesStayInTheirOwnMean) {
  expect_values("y", check_forward(array({4, 2}, {inf, 1, inf, -inf, -inf, -inf, nan, 1}), {{1}}),
                {inf, nan, -inf, nan}, 0);
  const Real most = largest(type());
  expect_values("y", check_forward(array({3}, {most, most, -inf})), {-inf}, 0);
  for (const auto& [shape, axes] : typical_cases()) {
    if (!affords(product(shape))) continue;
    const Dims y_shape = Reduction(shape, {axes}).y_shape;
    for (const Real fill : {1.0L, -most}) {
      Array x = filled(shape, fill);
      Array dy = normal(y_shape);
      for (Index left = 1 + dy.size() / 2; left > 0; --left) {
        x.set(random().below(x.size()), {random().pick({inf, inf, -inf, nan}), 1});
        dy.set(random().below(dy.size()), random().pick({inf, -inf, nan}));
      }
      check_forward(x, {.axes = axes});
      check_backward(dy, shape, {.axes = axes});
    }
  }
}

TEST_P(Mean, EveryShortLength) {
  for (Index length = 1; length <= 70; ++length) {
    check({length}, {});
    check({random().between(30, 300), length}, {.axes = {1}});
    check({length, random().between(2, 70)}, {.axes = {0}});
    check({2, random().between(2, 70), length}, {.axes = {1}});
  }
}

TEST_P(Mean, ShortAxesThatTakeTurnsToBeAveraged) {
  for (const Dims& shape :
       {Dims{900, 2, 2, 3}, {2, 300, 7, 2, 4}, {3, 50, 4, 96}, {5, 3, 2, 3, 2, 7}}) {
    for (const int first : {0, 1}) {
      Dims axes;
      for (int axis = first; axis < shape.size(); axis += 2) axes.push_back(axis);
      check(shape, {.axes = axes});
      check(shape, {.axes = axes}, {Layout::random});
    }
  }
}

TEST_P(Mean, LengthsAroundPowersOfTwo) {
  for (Index power = 128; power <= 65536; power *= 2) {
    for (const Index length : {power - 1, power, power + 1}) {
      check({power < 4096 ? 11 : 2, length}, {.axes = {1}});
      check({length, power < 4096 ? 20 : 2}, {.axes = {0}});
      if (power <= 8192) check({3, length}, {.axes = {0}});
    }
  }
}

TEST_P(Mean, LargeShapes) {
  const Case cases[] = {{{2'500'003}, {}},
                        {{140001, 4}, {1}},
                        {{20001, 33}, {1}},
                        {{1201, 1024}, {1}},
                        {{1024, 1040}, {0}},
                        {{3, 200001}, {0}},
                        {{200001, 4}, {0}},
                        {{16, 40, 28, 28}, {0, 2, 3}},
                        {{40, 200, 7, 7}, {0, 2, 3}},
                        {{300, 49, 32}, {1}},
                        {{9, 30, 11, 70}, {0, 2}}};
  for (const auto& [shape, axes] : cases) check(fitted(shape), {.axes = axes});
}

TEST_P(Mean, EverySetOfAxesInEveryLayout) {
  for (const Layouts& layouts : layout_mixes()) {
    for (unsigned set = 0; set < 8; ++set) {
      Options options{.keepdim = random().one_in(2)};
      for (const Index axis : random().permutation(3)) {
        if ((set >> axis & 1U) != 0) options.axes.push_back(random().one_in(2) ? axis : axis - 3);
      }
      check({5, 19, 72}, options, layouts);
    }
  }
}

TEST_P(Mean, RandomShapesAndLayouts) {
  for (int trial = 0; trial < 250; ++trial) {
    const int rank = random().rank(0);
    const Dims shape =
        random().shape(rank, trial % 10 == 0 ? std::min<Index>(budget(), 150000) : 3000);
    Options options{.keepdim = random().one_in(2)};
    for (const Index axis : random().permutation(rank)) {
      if (random().one_in(2)) options.axes.push_back(random().one_in(2) ? axis : axis - rank);
    }
    Array x = normal(shape);
    Array dy = normal(Reduction(shape, options).y_shape);
    broadcast_at_random(x, rank);
    broadcast_at_random(dy, dy.shape().size());
    check_forward(x, options, {Layout::random});
    check_backward(dy, shape, options, {Layout::random});
  }
}

TEST_P(Mean, AgreesWithFiniteDifferences) {
  if (is_half(type())) GTEST_SKIP() << "rounding to 16 bits swamps a difference";
  for (const Dims& axes : {Dims{0}, Dims{1, 2}, Dims{}}) {
    const Array x = normal({3, 4, 5});
    const Array dy = normal(Reduction(x.shape(), {axes}).y_shape);
    expect_slope(
        [&](const Array& moved) { return inner_product(dy, check_forward(moved, {axes})); }, x,
        normal(x.shape()), check_backward(dy, x.shape(), {axes}));
  }
}

TEST_P(Mean, IsRepeatable) {
  std::vector<Case> cases = typical_cases();
  cases.insert(cases.end(), {{{1000003}, {}}, {{2051, 260}, {0}}, {{130, 4100}, {1}}});
  for (const auto& [shape, axes] : cases) {
    if (!affords(product(shape))) continue;
    const Dims y_shape = Reduction(shape, {axes}).y_shape;
    expect_repeatable(mean(normal(shape), {axes}, y_shape));
    expect_repeatable(mean_grad(normal(y_shape), {axes}, shape));
  }
}

TEST_P(Mean, BitsIgnoreOtherMeans) {
  for (const auto& [shape, axes] : typical_cases()) {
    if (axes.empty() || !affords(product(shape))) continue;
    const Reduction reduction(shape, {axes});
    const Array x = normal(shape);
    Array changed = x;
    const Real most = largest(type());
    for_each_offset(shape, reduction.y_strides, [&](Index position, Index output) {
      if (output % 2 == 1) changed.set(position, output % 4 == 1 ? most : nan);
    });
    expect_same_even_members("y", check_forward(changed, {axes}), check_forward(x, {axes}));
  }
}

TEST_P(Mean, WarmCallsAllocateNothing) {
  for (const auto& [shape, axes] : typical_cases()) {
    if (!affords(product(shape))) continue;
    const Dims y_shape = Reduction(shape, {axes}).y_shape;
    expect_no_allocation_when_warm(mean(filled(shape, 1), {axes}, y_shape));
    expect_no_allocation_when_warm(mean_grad(filled(y_shape, 1), {axes}, shape));
  }
}

TEST_P(Mean, NeedsNoTemporaryOfTheTensorsSize) {
  if (!affords(1 << 22)) GTEST_SKIP() << "too large for this back end";
  for (const Dims& shape : {Dims{2048, 2048}, {4, 1 << 20}, {1 << 20, 4}}) {
    const Array x = filled(shape, 1);
    run(mean(x, {.axes = {0}}, {shape[1]}));
    EXPECT_LT(workspace_bytes(), x.bytes().size() / 2) << last_call();
  }
}

TEST_P(Mean, ReturningForm) {
  const Array x = normal({3, 4, 5});
  const Argument input = upload(x);
  for (const Options& options : {Options{}, Options{.axes = {2, 0}, .keepdim = true}}) {
    expect_same_bits("y", {type(), calls::mean(device(), input.view(), options)},
                     check_forward(x, options));
  }
}

TEST_P(Mean, RefusesARepeatedAxis) {
  expect_refused(mean(filled({2, 3}, 1), {.axes = {0, 0}}, {3}), "repeats axis 0");
  expect_refused(mean_grad(filled({2}, 1), {.axes = {1, -1}}, {2, 3}), "repeats axis 1");
}

TEST_P(Mean, OfNothingIsNan) {
  const Array x(type(), {2, 0, 4});
  const Array y = check_forward(x, {.axes = {1}}, {Layout::padded});
  EXPECT_EQ(to_string(y.shape()), "[2, 4]");
  expect_close("y", y, [](Index) { return Expected{{nan, nan}}; });
  expect_close("y", check_forward(x), [](Index) { return Expected{{nan, nan}}; });
  EXPECT_EQ(to_string(check_forward(x, {.axes = {-1}}).shape()), "[2, 0]");
  EXPECT_EQ(check_backward(filled({2, 4}, 1), x.shape(), {.axes = {1}}).size(), 0);
  check_forward(Array(type(), {5000, 0}), {.axes = {1}});
}

INSTANTIATE_TEST_SUITE_P(, Mean,
                         targets({Type::float16, Type::bfloat16, Type::float32, Type::float64,
                                  Type::complex64, Type::complex128}),
                         target_name);

}  // namespace
}  // namespace test
