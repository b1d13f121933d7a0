#include <algorithm>
#include <cmath>
#include <string>

#include "support/fixtures/eigenbasis_fixture.hpp"

namespace test {
namespace {

class EighGrad : public EigenbasisTest {
 protected:
  static Call call(const GradientInputs& in, double broadening = 0) {
    return eigh_grad(in.w, in.v, in.dw, in.dv, broadening);
  }

  /// Returns da and the status.
  std::vector<Array> check_full(const GradientInputs& in, double broadening = 0,
                                const Layouts& layouts = {Layout::dense},
                                Status status = Status::wanted) {
    auto outputs = run(eigh_grad(in.w, in.v, in.dw, in.dv, broadening, status), layouts);
    expect_gradient(in, broadening, outputs[0], status == Status::wanted ? &outputs[1] : nullptr,
                    last_call());
    return outputs;
  }

  Array check_values_only(const Array& v, const Array& dw,
                          const Layouts& layouts = {Layout::dense}) {
    Array da = std::move(run(eigvalsh_grad(v, dw), layouts)[0]);
    expect_gradient({Array(real_type(), dw.shape()), v, dw, Array(type(), v.shape())}, 0, da,
                    nullptr, last_call());
    return da;
  }

  void check(const GradientInputs& in, const Layouts& layouts = {Layout::dense}) {
    check_values_only(in.v, in.dw, layouts);
    check_full(in, 0, layouts, random().pick({Status::wanted, Status::left_out}));
  }

  /// For the loss (sum of the top eigenvector)^2.
  Array gradient_of_squared_sum(const Array& a) {
    GradientInputs in = decompose(a);
    const Index n = order(a);
    Value sum = 0;
    for (Index i = 0; i < n; ++i) sum += in.v[i * n + n - 1];
    for (Index i = 0; i < n; ++i) in.dv.set(i * n + n - 1, 2.0L * sum);
    return check_full(in)[0];
  }
};

void zero_column(Array& matrices, Index member, Index column) {
  const Index n = order(matrices);
  for (Index i = 0; i < n; ++i) matrices.set((member * n + i) * n + column, 0);
}

TEST_P(EighGrad, KnownEigenvalueGradients) {
  const Array one = decompose(array({2, 2}, {2, 99, 1, 2})).v;
  expect_values("da", check_values_only(one, {real_type(), {2}, {0, 1}}), {0.5, 0.5, 0.5, 0.5},
                32 * eps());
  const Array two = decompose(array({2, 2, 2}, {1, 0, 0, 2, 1, 0, 0, 2})).v;
  expect_values("da", check_values_only(two, {real_type(), {2, 2}, {1, 2, 3, 4}}),
                {1, 0, 0, 2, 3, 0, 0, 4}, 32 * eps());
}

TEST_P(EighGrad, KnownEigenvectorGradients) {
  expect_values("da", gradient_of_squared_sum(array({3, 3}, {1, 0, 0, 0, 1, 0, 0, 0, 2})),
                {0, 0, 1, 0, 0, 1, 1, 1, 0}, 32 * eps());
  expect_values("da", gradient_of_squared_sum(array({2, 2}, {0x1p24, 0, 0, 0x1p25})),
                {0, 0x1p-24, 0x1p-24, 0}, 32 * eps());
  if (!is_complex(type())) return;

  GradientInputs magnitude = decompose(array({2, 2}, {2, {0, 1}, {0, -1}, 2}));
  magnitude.dv.set(1, 2.0L * magnitude.v[1]);
  expect_values("da", check_full(magnitude)[0], {0.25, 0, 0, -0.25}, 64 * eps());

  GradientInputs phase = decompose(array({2, 2}, {1, {0, 2}, {0, -2}, 4}));
  phase.dv.set(1, {1, 1});
  const Real root = 1 / std::sqrt(5.0L);
  expect_values(
      "da", check_full(phase)[0],
      {0.16L * root, Value(0.25L, 0.12L) * root, Value(0.25L, -0.12L) * root, -0.16L * root},
      64 * eps());
}

// A loss that is linear in v depends on every phase and sign.
TEST_P(EighGrad, AgreesWithFiniteDifferences) {
  for (const Index n : orders({1, 2, 3, 5, 8, 12, 20, 37, 70})) {
    const Array a = weakly_coupled(n);
    GradientInputs in = decompose(a);
    in.dw = normal({n}, real_type());
    in.dv = normal({n, n});
    const Array direction = matrix_batch(type(), {}, n, random());
    const auto values_loss = [&](const Array& moved) {
      return inner_product(in.dw, run(eigvalsh(moved, gk::Uplo::upper))[0]);
    };
    const auto full_loss = [&](const Array& moved) {
      const GradientInputs out = decompose(moved);
      return inner_product(in.dw, out.w) + inner_product(in.dv, out.v);
    };
    // eigh rounds in proportion to the matrix's norm, which is n times the scale of a gap.
    const auto condition = static_cast<Real>(n);
    expect_slope(values_loss, a, direction, check_values_only(in.v, in.dw), condition);
    expect_slope(full_loss, a, direction, check_full(in)[0], condition);
  }
}

TEST_P(EighGrad, EverySmallOrder) {
  for (Index n = 1; n <= 40; ++n) {
    check(batch(1, n));
    check(batch(n % 2 == 1 ? 37 : 3, n));
  }
}

TEST_P(EighGrad, LargerOrders) {
  for (const Index n : orders({47, 48, 49, 63, 64, 65, 96, 97, 127, 128, 129, 161})) {
    check(batch(n % 2 == 0 ? 3 : 1, n));
  }
  check(batch(1, order_of(300)));
}

// Whatever the budget: from this order, cuBLAS computes the Hermitian products too.
TEST_P(EighGrad, AllProductsFromTheVendor) {
  if (GetParam().backend->name != std::string("cuda")) GTEST_SKIP() << "there is no vendor";
  check(make_inputs({}, 513));
}

TEST_P(EighGrad, LargeBatches) {
  const std::pair<Index, Index> cases[] = {{1, 70001}, {2, 70001}, {3, 20003}, {4, 9001},
                                           {8, 2051},  {16, 531},  {32, 277},  {50, 139}};
  for (const auto& [n, members] : cases) check(batch(members, order_of(n)));
  for (Index members = 2; members <= 34; ++members) check(batch(members, 2 + members % 7));
}

TEST_P(EighGrad, RepeatedEigenvaluesMatterOnlyIfTheirVectorsAreUsed) {
  for (const Index n : orders(typical_orders)) {
    if (n == 1) continue;
    GradientInputs in = batch(n < 60 ? 12 : 4, n);
    // Members cycle through: a repeat with neither, one, or the other vector used, and no repeat.
    for (Index member = 0; member < in.w.shape()[0]; ++member) {
      if (member % 4 == 3) continue;
      const Index first = member < 4 ? n - 2 : random().below(n - 1);
      in.w.set(member * n + first + 1, in.w[member * n + first]);
      zero_column(in.dv, member, first);
      zero_column(in.dv, member, first + 1);
      if (member % 4 == 0) continue;
      // So small that its square is 0.
      const Real used = smallest_normal(type()) * 4;
      in.dv.set((member * n + random().below(n)) * n + first + member % 2,
                is_complex(type()) ? Value(0, used) : used);
    }
    expect_close("status", check_full(in)[1], [](Index member) {
      return Expected{member % 4 % 3 == 0 ? gk::status::ok : gk::status::repeated_eigenvalue};
    });
    check_full(in, 0, {Layout::dense}, Status::left_out);
    expect_status(check_full(in, 0.5)[1], gk::status::ok);
  }
}

TEST_P(EighGrad, FindsARepeatAmongEigenvaluesThatDoNotAscend) {
  for (const Index n : orders({3, 13, 70})) {
    GradientInputs in = batch(2, n);
    multiply(in.w, -1);
    in.w.set(n, in.w[2 * n - 1]);
    expect_values("status", check_full(in)[1], {0, gk::status::repeated_eigenvalue}, 0);
  }
}

TEST_P(EighGrad, AllEigenvaluesEqualAndNoVectorUsed) {
  for (const Index n : orders(typical_orders)) {
    GradientInputs in = batch(2, n);
    multiply(in.w, 0);
    multiply(in.dv, 0);
    check_full(in);
  }
}

TEST_P(EighGrad, GapsAndBroadeningOfAnySize) {
  for (const Index n : orders(typical_orders)) {
    // The squares of these underflow or overflow, and so does the widest gap itself at the last.
    const Real widest = largest(type()) / (static_cast<Real>(n) / 2 + 0.3L);
    for (const Real scale : {1.0L, smallest_normal(type()) / eps(), widest}) {
      if (n > 60 && scale != widest) continue;
      GradientInputs in = batch(2, n);
      multiply(in.w, scale);
      multiply(in.dw, 0);
      multiply(in.dv, std::sqrt(scale));
      for (const Real broadening : {0.0L, scale / 4, scale * eps()}) {
        check_full(in, static_cast<double>(broadening));
      }
    }
  }
}

TEST_P(EighGrad, EigenvalueGradientsNearTheEndsOfTheRange) {
  for (const Index n : orders(typical_orders)) {
    for (const Real scale : {largest(type()) / 3.01L, smallest_normal(type()) / eps()}) {
      GradientInputs in = batch(2, n);
      multiply(in.dw, scale);
      check(in);
    }
  }
}

TEST_P(EighGrad, ColumnsOfDvTooLongForTheType) {
  for (const Index n : orders({3, 13, 70})) {
    GradientInputs in = batch(2, n);
    multiply(in.w, std::sqrt(largest(type())));
    // Each column has the signs of the first eigenvector, so its sum with that one overflows.
    in.dv = Array::generate(type(), in.v.shape(), [&](Index i) {
      const Value first = in.v[i - i % n];
      return first / std::abs(first) * largest(type()) * 0.9L;
    });
    check_full(in);
  }
}

TEST_P(EighGrad, NonFiniteInputSpoilsOnlyItsOwnMatrix) {
  for (const Index n : orders(typical_orders)) {
    const GradientInputs clean = batch(n < 60 ? 19 : 8, n);
    GradientInputs in = clean;
    spoil_odd_members({&in.v, &in.dw, &in.dv, &in.w});
    expect_same_even_members("da", check_full(in)[0], run(call(clean))[0]);
    expect_same_even_members("da", run(eigvalsh_grad(in.v, in.dw))[0],
                             run(eigvalsh_grad(clean.v, clean.dw))[0]);
  }
}

TEST_P(EighGrad, EveryLayout) {
  for (const Index n : orders({2, 3, 8, 19, 40, 67})) {
    const GradientInputs in = batch(n < 30 ? 18 : 1, n);
    for (const Layouts& layouts : layout_mixes()) check(in, layouts);
  }
  check(batch(2, order_of(140)), {Layout::spread, Layout::reversed, Layout::transposed});
}

TEST_P(EighGrad, RandomShapesAndLayouts) {
  for (int trial = 0; trial < 60; ++trial) {
    const GradientInputs in = random_shape();
    check_values_only(in.v, in.dw, {Layout::random});
    check_full(in, random().pick({0.0, 0.7}), {Layout::random});
  }
}

TEST_P(EighGrad, IsRepeatable) {
  for (const Index n : orders(typical_orders)) {
    for (const Index members : {Index{1}, 900 / n}) {
      const GradientInputs in = batch(std::max<Index>(batch_of(members * 8, n) / 8, 1), n);
      expect_repeatable(call(in));
      expect_repeatable(eigvalsh_grad(in.v, in.dw));
    }
  }
}

TEST_P(EighGrad, WarmCallsAllocateNothing) {
  for (const Index n : orders(typical_orders)) {
    const GradientInputs in = batch(3, n);
    expect_no_allocation_when_warm(call(in));
    expect_no_allocation_when_warm(eigvalsh_grad(in.v, in.dw));
  }
}

TEST_P(EighGrad, RefusesBeforeWriting) {
  const GradientInputs in = make_inputs({}, 3);
  expect_refused(call(in, -1), "eigh_grad: broadening is -1");
  expect_refused(eigvalsh_grad(in.v, Array(real_type(), {2})), "eigvalsh_grad: dw has shape [2]");
}

TEST_P(EighGrad, ZeroSizes) {
  for (const Dims& shape : {Dims{0, 3, 3}, {0, 0}, {3, 70, 0, 0}}) {
    const Array v(type(), shape);
    const Array w(real_type(), eigenvalue_shape(v));
    EXPECT_EQ(run(eigvalsh_grad(v, w))[0].size(), 0);
    expect_status(run(eigh_grad(w, v, w, v), {Layout::random})[1], gk::status::ok);
  }
}

INSTANTIATE_TEST_SUITE_P(, EighGrad,
                         targets({Type::float32, Type::float64, Type::complex64, Type::complex128}),
                         target_name);

}  // namespace
}  // namespace test
