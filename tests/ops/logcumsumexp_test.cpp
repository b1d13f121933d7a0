#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/fixtures/scan_fixture.hpp"

namespace test {
namespace {

struct Scan {
  Dims shape;
  Index axis;
};

/// A shape for each likely strategy: short, middling and long rows, contiguous and strided.
const std::vector<Scan>& typical_scans() {
  static const std::vector<Scan> scans = {{{300, 3}, 1},  {{70, 16}, 1},  {{40, 100}, 1},
                                          {{9, 1000}, 1}, {{3, 9001}, 1}, {{1, 100003}, 1},
                                          {{7, 130}, 0},  {{300, 37}, 0}, {{20001, 3}, 0}};
  return scans;
}

TEST_P(Logcumsumexp, KnownValues) {
  const auto expect_y = [&](std::initializer_list<Value> x, std::initializer_list<Value> y) {
    const Dims shape{x.size()};
    expect_values("y", check(array(shape, x), filled(shape, 1)).y, y, 64 * eps());
  };
  expect_y({0, 800}, {0, 800});
  expect_y({0.1L, 600}, {0.1L, 600});
  expect_y({-inf, -inf, 0}, {-inf, -inf, 0});
  expect_y({inf, inf, 1}, {inf, inf, inf});
  expect_y({1, nan, 2}, {1, nan, nan});
  expect_y({1, inf, -inf, nan, inf}, {1, inf, inf, nan, nan});
}

TEST_P(Logcumsumexp, KnownGradients) {
  using List = std::initializer_list<Value>;
  const auto expect_dx = [&](List x, List dy, List dx) {
    const Dims shape{x.size()};
    expect_values("dx", check(array(shape, x), array(shape, dy)).dx, dx, 128 * eps());
  };
  const Real low = std::max(-1e9L, -largest(type()));
  expect_dx({-inf, 0, 0}, {0, 1, 1}, {0, 1.5, 0.5});
  expect_dx({-inf, 0, 0}, {nan, 1, 1}, {0, 1.5, 0.5});
  expect_dx({low, low, 0}, {1, 1, 1}, {1.5, 0.5, 1});
  expect_dx({0, 0}, {1, nan}, {nan, nan});
  expect_dx({0, 800}, {1, 1}, {1, 1});
  expect_dx({0, 80}, {1e4, 1}, {1e4, 1});
  expect_dx({1, -inf, inf, 2}, {1, 1, 0, 0}, {nan, 0, nan, nan});
  for (const Real constant : {0.0L, 200.0L, -200.0L, 1e6L, 1e30L, -1e300L}) {
    const Real c = std::clamp(constant, -largest(type()), largest(type()));
    expect_dx({c, c, c}, {1, 1, 1}, {11.0L / 6, 5.0L / 6, 1.0L / 3});
  }
}

TEST_P(Logcumsumexp, KnownTangents) {
  using List = std::initializer_list<Value>;
  const auto expect_ty = [&](List x, List tx, List ty) {
    const Dims shape{x.size()};
    const Array got = run(logcumsumexp_jvp(array(shape, x), array(shape, tx), {}, shape))[0];
    expect_values("ty", got, ty, 128 * eps());
  };
  const Real most = largest(type());
  expect_ty({0, 800}, {1, 1}, {1, 1});
  expect_ty({0, 800}, {3, 5}, {3, 5});
  expect_ty({-inf, 0, -inf, 0}, {nan, 1, inf, 2}, {0, 1, 1, 1.5});
  expect_ty({0, 0, 800}, {1, nan, 1}, {1, nan, nan});
  expect_ty({0, 0, 0, 0}, {1, inf, 1, -inf}, {1, inf, inf, nan});
  expect_ty({1, inf, 2}, {1, 0, 0}, {1, nan, nan});
  expect_ty({-inf, nan, 2}, {1, 0, 0}, {0, nan, nan});
  expect_ty({0, 0, 0, 0}, {most, most, -most, most}, {most, most, most / 3, most / 2});
  for (const Real c : {0.0L, 200.0L, -most, most}) expect_ty({c, c, c}, {1, 2, 6}, {1, 1.5, 3});
}

TEST_P(Logcumsumexp, KnownExclusiveScans) {
  const Options exclusive{.exclusive = true};
  const Results zeros = check(filled({3}, 0), array({3}, {0, 1, 1}), exclusive);
  expect_values("y", zeros.y, {-inf, 0, std::numbers::ln2_v<Real>}, 64 * eps());
  expect_values("dx", zeros.dx, {1.5, 0.5, 0}, 128 * eps());
  expect_values("ty", zeros.ty, {0, 0, 0.5}, 128 * eps());
  for (const Dims& shape : {Dims{1}, Dims{}}) {
    const Results single = check(filled(shape, 5), filled(shape, 1), exclusive);
    expect_values("y", single.y, {-inf}, 0);
    expect_values("dx", single.dx, {0}, 0);
  }
  // No output sums the last element, and the first dy belongs to an empty sum.
  const Results ends = check(array({3}, {0, 0, nan}), array({3}, {nan, 1, 1}), exclusive);
  expect_values("dx", ends.dx, {1.5, 0.5, 0}, 128 * eps());
}

// A float stops counting at 2^24, and a float16 at 2^11.
TEST_P(Logcumsumexp, KeepsCountingZeros) {
  for (const Index length : {Index{4096}, std::min(Index{1} << 25, budget())}) {
    const Array x = filled({length}, 0);
    const Array y = std::move(run(logcumsumexp(x, {}, x.shape()))[0]);
    Comparison comparison("y", y, last_call());
    for (Index i = length - 1; i >= 0; i -= 1 + length / 5000) {
      const Real exact = std::log(static_cast<Real>(i + 1));
      comparison.compare(i, {exact, 64 * eps() * std::max<Real>(exact, 1)});
    }
    comparison.report();
  }
}

TEST_P(Logcumsumexp, EveryShortLength) {
  for (Index length = 1; length <= 70; ++length) {
    check_noise({1, length}, random_direction(1));
    check_noise({random().between(30, 70), length}, random_direction(1));
    check_mixed({37, length}, random_direction(1));
    check_mixed({length, random().between(2, 40)}, random_direction(0));
  }
}

TEST_P(Logcumsumexp, LengthsAroundPowersOfTwo) {
  for (Index power = 128; power <= 65536; power *= 2) {
    for (const Index length : {power - 1, power, power + 1, power * 3 / 2}) {
      check_noise({1, length}, random_direction(1));
      if (power <= 16384) check_mixed({power < 2048 ? 13 : 3, length}, random_direction(1));
    }
  }
}

// A device starts each row's tiles at a 16-byte edge, so some of these rows need one tile more than
// the others, which must leave theirs out.
TEST_P(Logcumsumexp, OddRowsThatJustFillTheirTiles) {
  for (const Index length : {12287, 16383, 20479, 24575, 32767}) {
    for (const bool reverse : {false, true})
      check_noise(fitted({3, length}), {.axis = 1, .reverse = reverse});
  }
}

TEST_P(Logcumsumexp, ShortStridedAxes) {
  for (const Index length : {2, 3, 4, 5, 16, 17}) {
    for (const bool exclusive : {false, true}) {
      check_mixed({3, length, 301},
                  {.axis = 1, .exclusive = exclusive, .reverse = length % 2 == 0});
    }
  }
}

TEST_P(Logcumsumexp, ManyRows) {
  for (const Dims& shape : {Dims{70001, 2},
                            {20001, 5},
                            {8192, 16},
                            {2501, 64},
                            {1201, 257},
                            {600, 1024},
                            {280, 4100}}) {
    check_noise(fitted(shape), random_direction(1));
  }
  check_mixed(fitted({3001, 40}), random_direction(1));
  check_mixed(fitted({300, 1500}), random_direction(1));
}

TEST_P(Logcumsumexp, LongRows) {
  check_noise({std::min<Index>(2'200'003, budget())}, random_direction(0));
  check_mixed({3, std::min<Index>(270'000, budget() / 3)}, random_direction(1));
}

TEST_P(Logcumsumexp, StridedAxes) {
  for (const Index columns : {2, 3, 4, 7, 8, 16, 17, 32, 33, 64, 100, 128, 256, 515}) {
    check_noise({random().between(1, 3), 12000 / columns, columns}, random_direction(1));
    check_mixed({2, random().between(20, 140), columns}, random_direction(-2));
  }
  for (const Dims& shape : {Dims{150001, 2}, {9001, 32}, {1024, 512}, {5, 70001}}) {
    check_noise(fitted(shape), random_direction(0));
  }
  check_mixed(fitted({5000, 24}), random_direction(0));
}

// With all rows of one family, no neighbour in a pack or sub-group forces a slower, safer path.
TEST_P(Logcumsumexp, EveryFamilyAlone) {
  const Scan scans[] = {
      {{33, 12}, 1}, {{8, 200}, 1}, {{4, 2500}, 1}, {{1, 20011}, 1}, {{600, 9}, 0}};
  for (const RowFamily& inputs : input_families()) {
    for (const auto& [shape, axis] : scans) {
      const RowFamily& upstream = random().pick_from(upstream_families());
      SCOPED_TRACE(std::string("x: ") + inputs.name + "; dy: " + upstream.name);
      const Options options = random_direction(axis);
      const Array x = make_rows(shape, options, {&inputs, 1});
      check(x, make_rows(shape, options, {&upstream, 1}), options);
    }
  }
}

// The sums on the way to dx overflow, though many of its elements don't.
TEST_P(Logcumsumexp, HugeUpstreamGradients) {
  for (const auto& [shape, axis] : typical_scans()) {
    if (!affords(product(shape))) continue;
    check(filled(shape, 0), filled(shape, largest(type())), random_direction(axis));
  }
}

// A mean of equal tangents is that tangent, and may not be rounded up to infinity.
TEST_P(Logcumsumexp, HugeTangents) {
  for (const Real tangent : {largest(type()), -largest(type())}) {
    const Dims shape{3, 2500};
    const Array ty = run(logcumsumexp_jvp(normal(shape), filled(shape, tangent), {}, shape))[0];
    for (Index i = 0; i < ty.size(); ++i)
      ASSERT_LE(std::abs(ty.real(i) / tangent - 1), 128 * eps());
  }
}

TEST_P(Logcumsumexp, ASpecialValueAtEveryPosition) {
  for (const Index length : {5, 33, 130}) {
    for (const Index axis : {0, 1}) {
      for (const Real special : {nan, inf, -inf, 20.0L, 1000.0L}) {
        Array x = normal({length, length});
        Array dy = normal(x.shape());
        for (Index i = 0; i < length; ++i) x.set(i * length + i, special);
        check(x, dy, random_direction(axis));
        for (Index i = 0; i < length; ++i) dy.set(i * length + i, nan);
        if (special == -inf || special == 1000) check(x, dy, random_direction(axis));
      }
    }
  }
}

TEST_P(Logcumsumexp, SpecialValuesAmongOtherRows) {
  for (const auto& [shape, axis] : typical_scans()) {
    if (!affords(product(shape))) continue;
    for (int trial = 0; trial < 2; ++trial) {
      const Options options = random_direction(axis);
      Array x = make_rows(shape, options, input_families());
      Array dy = normal(shape);
      for (Index left = 1 + shape[1 - axis] / 3; left > 0; --left) {
        if (trial == 0) x.set(random().below(x.size()), random().pick({nan, inf}));
        if (trial == 1) dy.set(random().below(x.size()), nan);
      }
      check(x, dy, options);
    }
  }
}

TEST_P(Logcumsumexp, UpstreamAtAnEmptySumCountsForNothing) {
  for (const auto& [shape, axis] : typical_scans()) {
    if (!affords(product(shape))) continue;
    const Options options = random_direction(axis);
    Array x = normal(shape);
    Array dy = normal(shape);
    const ScanRows rows(shape, options);
    for (Index row = 0; row < rows.count(); ++row) {
      const auto masked = static_cast<std::size_t>(random().between(1, rows.length()));
      rows.walk(row, [&](std::size_t step, Index position) {
        if (step >= masked) return;
        x.set(position, -inf);
        dy.set(position, step % 3 == 0 ? nan : step % 3 == 1 ? inf : -largest(type()));
      });
    }
    check(x, dy, options);
  }
}

TEST_P(Logcumsumexp, EveryLayout) {
  for (const Dims& shape :
       {Dims{2, 35, 8}, {3, 20, 136}, {2, 5000}, {37, 5, 3}, {2, 301, 3}, {17, 3, 40}}) {
    for (const Layouts& layouts : layout_mixes()) {
      for (const Index axis : {-1, -2}) check_mixed(shape, random_direction(axis), layouts);
    }
  }
}

TEST_P(Logcumsumexp, FlattensInRowMajorOrder) {
  for (const Dims& shape : {Dims{}, {3, 4}, {5, 1, 7, 3}, {61, 203}}) {
    for (const Layouts& layouts : layout_mixes()) {
      Options options = random_direction(99);
      options.flatten = true;
      const Array x = make_rows(shape, options, input_families());
      check(x, normal(random().one_in(2) ? shape : Dims{x.size()}), options, layouts);
    }
  }
  check_mixed({301, 3, 130}, {.flatten = true}, {Layout::transposed, Layout::padded});
}

TEST_P(Logcumsumexp, RandomShapesAndLayouts) {
  for (int trial = 0; trial < 200; ++trial) {
    const int rank = random().rank(0);
    const Dims shape =
        random().shape(rank, trial % 10 == 0 ? std::min<Index>(budget(), 150000) : 3000);
    Options options = random_direction(random().between(-std::max(rank, 1), std::max(rank - 1, 0)));
    options.flatten = random().one_in(6);
    Array x = make_rows(shape, options, input_families());
    Array dy = make_rows(shape, options, upstream_families());
    broadcast_at_random(x, rank);
    broadcast_at_random(dy, rank);
    check(x, dy, options, {Layout::random});
  }
}

TEST_P(Logcumsumexp, AgreesWithFiniteDifferences) {
  if (is_half(type())) GTEST_SKIP() << "rounding to 16 bits swamps a difference";
  for (int trial = 0; trial < 12; ++trial) {
    Options options = random_direction(trial % 3);
    options.flatten = trial >= 9;
    const Array x = normal({3, 4, 5});
    const Array dy = normal(x.shape());
    const auto loss = [&](const Array& moved) {
      const Array y = run(logcumsumexp(moved, options, x.shape()))[0];
      Real sum = 0;
      for (Index i = 0; i < y.size(); ++i) sum += y.real(i) == -inf ? 0 : dy.real(i) * y.real(i);
      return sum;
    };
    expect_slope(loss, x, normal(x.shape()), check(x, dy, options).dx);
  }
}

TEST_P(Logcumsumexp, TangentsAgreeWithFiniteDifferences) {
  if (is_half(type())) GTEST_SKIP() << "rounding to 16 bits swamps a difference";
  const Dims shape{3, 4, 5};
  const Real step = std::cbrt(eps());  // which balances truncation against rounding
  for (int trial = 0; trial < 6; ++trial) {
    const Options options = random_direction(trial % 3);
    const Array x = normal(shape);
    const Array tx = normal(shape);
    const auto y_at = [&](Real distance) {
      const Array moved =
          Array::generate(type(), shape, [&](Index i) { return x[i] + distance * tx[i]; });
      return run(logcumsumexp(moved, options, shape))[0];
    };
    const Array ahead = y_at(step);
    const Array behind = y_at(-step);
    expect_close("ty", run(logcumsumexp_jvp(x, tx, options, shape))[0], [&](Index i) {
      const Real rise = ahead.real(i) == -inf ? 0 : ahead.real(i) - behind.real(i);
      return Expected{rise / (2 * step), 64 * step * step};
    });
  }
}

TEST_P(Logcumsumexp, ForwardModeIsTheGradientsAdjoint) {
  for (const auto& [shape, axis] : typical_scans()) {
    if (!affords(product(shape) * 4)) continue;
    const Options options = random_direction(axis);
    const Array x = make_rows(shape, options, input_families());
    // With one sign nothing cancels, so the bounds are relative to the products. Small numbers
    // keep a float16 dx finite.
    const auto positive = [&] {
      return Array::generate(type(), shape,
                             [&](Index) { return std::abs(random().uniform()) / 4; });
    };
    const Array dy = positive();
    const Array tx = positive();
    const Real forwards = inner_product(dy, run(logcumsumexp_jvp(x, tx, options, shape))[0]);
    const Real backwards = inner_product(run(logcumsumexp_grad(x, dy, options))[0], tx);
    EXPECT_LE(std::abs(forwards - backwards), (256 * eps() + ulp(type(), 1)) * forwards)
        << last_call();
  }
}

TEST_P(Logcumsumexp, IsRepeatable) {
  std::vector<Scan> scans = typical_scans();
  scans.insert(scans.end(), {{{1, 600011}, 1}, {{257, 1030}, 1}, {{2051, 130}, 0}});
  for (const auto& [shape, axis] : scans) {
    if (!affords(product(shape) * 2)) continue;
    const Options options = random_direction(axis);
    const Array x = shape[0] == 1 ? normal(shape) : make_rows(shape, options, input_families());
    expect_repeatable(logcumsumexp(x, options, shape));
    const Array seed = normal(shape);
    expect_repeatable(logcumsumexp_grad(x, seed, options));
    expect_repeatable(logcumsumexp_jvp(x, seed, options, shape));
  }
}

TEST_P(Logcumsumexp, BitsIgnoreOtherRows) {
  for (const auto& [shape, axis] : typical_scans()) {
    if (shape[1 - axis] == 1 || !affords(product(shape))) continue;
    const Options options = random_direction(axis);
    const Array x = normal(shape);
    const Array dy = normal(shape);
    Array other_x = make_rows(shape, options, input_families());
    Array other_dy = make_rows(shape, options, upstream_families());
    const ScanRows rows(shape, options);
    rows.walk(1, [&](std::size_t, Index position) { other_x.set(position, nan); });
    for (Index row = 0; row < rows.count(); row += 2) {
      rows.walk(row, [&](std::size_t, Index position) {
        other_x.set(position, x[position]);
        other_dy.set(position, dy[position]);
      });
    }
    const int across = axis == 0 ? 1 : 0;
    expect_same_even_members("y", run(logcumsumexp(other_x, options, shape))[0],
                             run(logcumsumexp(x, options, shape))[0], across);
    expect_same_even_members("dx", run(logcumsumexp_grad(other_x, other_dy, options))[0],
                             run(logcumsumexp_grad(x, dy, options))[0], across);
    expect_same_even_members("ty", run(logcumsumexp_jvp(other_x, other_dy, options, shape))[0],
                             run(logcumsumexp_jvp(x, dy, options, shape))[0], across);
  }
}

TEST_P(Logcumsumexp, WarmCallsAllocateNothing) {
  for (const auto& [shape, axis] : typical_scans()) {
    if (!affords(product(shape))) continue;
    const Array x = filled(shape, 1);
    expect_no_allocation_when_warm(logcumsumexp(x, {.axis = axis}, shape));
    expect_no_allocation_when_warm(logcumsumexp_grad(x, x, {.axis = axis}));
    expect_no_allocation_when_warm(logcumsumexp_jvp(x, x, {.axis = axis}, shape));
  }
}

TEST_P(Logcumsumexp, NeedsNoTemporaryOfTheTensorsSize) {
  if (!affords(1 << 22)) GTEST_SKIP() << "too large for this back end";
  for (const auto& [shape, axis] : {Scan{{1 << 22}, 0}, {{2048, 2048}, 0}, {{1 << 20, 4}, 0}}) {
    const Array x = filled(shape, 1);
    run(logcumsumexp(x, {.axis = axis}, shape));
    run(logcumsumexp_grad(x, x, {.axis = axis}));
    run(logcumsumexp_jvp(x, x, {.axis = axis}, shape));
    EXPECT_LT(workspace_bytes(), x.bytes().size() / 2) << last_call();
  }
}

TEST_P(Logcumsumexp, ReturningForm) {
  const Array x = normal({3, 5});
  const Argument input = upload(x);
  for (const Options& options : {Options{.axis = 0, .reverse = true}, Options{.flatten = true}}) {
    const Dims shape = options.flatten ? Dims{15} : x.shape();
    expect_same_bits("y", {type(), calls::logcumsumexp(device(), input.view(), options)},
                     check(x, normal(shape), options).y);
  }
}

TEST_P(Logcumsumexp, RefusesBeforeWriting) {
  const Array x = filled({2, 3}, 1);
  expect_refused(logcumsumexp(x, {.axis = 2}, x.shape()), "logcumsumexp: axis is 2");
  expect_refused(logcumsumexp_grad(x, filled({6}, 1), {}), "logcumsumexp_grad: dy has shape [6]");
  expect_refused(logcumsumexp_jvp(x, x, {}, {6}), "logcumsumexp_jvp: ty has shape [6]");
}

TEST_P(Logcumsumexp, ZeroSizes) {
  for (const Dims& shape : {Dims{0}, {0, 5}, {5, 0}, {2, 0, 3}}) {
    const Array x(type(), shape);
    for (const Options& options : {Options{}, {.axis = 0, .reverse = true}, {.flatten = true}}) {
      EXPECT_EQ(run(logcumsumexp(x, options, shape))[0].size(), 0);
      EXPECT_EQ(run(logcumsumexp_grad(x, x, options))[0].size(), 0);
      EXPECT_EQ(run(logcumsumexp_jvp(x, x, options, shape))[0].size(), 0);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Logcumsumexp,
                         targets({Type::float16, Type::bfloat16, Type::float32, Type::float64}),
                         target_name);

}  // namespace
}  // namespace test
