#include <cmath>

#include "support/fixtures/eigenbasis_fixture.hpp"
#include "support/oracles/eigh_jvp_oracle.hpp"

namespace test {
namespace {

/// The `dv` of GradientInputs serves as ta.
class EighJvp : public EigenbasisTest {
 protected:
  /// Returns tw, tv and the status.
  std::vector<Array> check_full(const GradientInputs& in, double broadening = 0,
                                const Layouts& layouts = {Layout::dense}) {
    auto outputs = run(eigh_jvp(in.w, in.v, in.dv, broadening), layouts);
    expect_tangents(in.w, in.v, in.dv, broadening, outputs, last_call());
    return outputs;
  }

  void check(const GradientInputs& in, const Layouts& layouts = {Layout::dense}) {
    const auto outputs = run(eigvalsh_jvp(in.v, in.dv), layouts);
    expect_tangents(in.w, in.v, in.dv, 0, outputs, last_call());
    check_full(in, 0, layouts);
  }

  /// <left, tangent> = <right, ta>, to the rounding of sums of that many products.
  void expect_same_product(Real forward, Real backward, Real scale) const {
    EXPECT_GT(std::abs(forward), 256 * eps() * scale) << "too small to tell";
    EXPECT_LE(std::abs(forward - backward), 16 * eps() * scale) << last_call();
  }
};

TEST_P(EighJvp, KnownTangents) {
  GradientInputs in = decompose(array({2, 2}, {1, 0, 0, 3}));
  in.dv = array({2, 2}, {5, 0, 2, 7});
  const std::vector<Array> outputs = check_full(in);
  expect_values("tw", outputs[0], {5, 7}, 4 * eps());
  expect_values("tv", outputs[1], {0, 0.5, -0.5, 0}, 4 * eps());
  expect_values("tw", run(eigvalsh_jvp(in.v, in.dv))[0], {5, 7}, 4 * eps());
}

TEST_P(EighJvp, IsTheAdjointOfTheGradient) {
  for (const Index n : orders(typical_orders)) {
    const GradientInputs in = batch(2, n);
    const Array ta = normal(in.v.shape());
    const Real scale = std::sqrt(inner_product(ta, ta) * static_cast<Real>(n));
    expect_same_product(inner_product(in.dw, run(eigvalsh_jvp(in.v, ta))[0]),
                        inner_product(run(eigvalsh_grad(in.v, in.dw))[0], ta), scale);
    for (const double broadening : {0.0, 0.5}) {
      const auto tangents = run(eigh_jvp(in.w, in.v, ta, broadening, Status::left_out));
      const Array da = run(eigh_grad(in.w, in.v, in.dw, in.dv, broadening))[0];
      expect_same_product(inner_product(in.dw, tangents[0]) + inner_product(in.dv, tangents[1]),
                          inner_product(da, ta), scale);
    }
  }
}

TEST_P(EighJvp, AgreesWithFiniteDifferences) {
  for (const Index n : {2, 3, 8, 20}) {
    const Array a = weakly_coupled(n);
    GradientInputs in = decompose(a);
    in.dv = matrix_batch(type(), {}, n, random());
    const std::vector<Array> tangents = check_full(in);
    const Real step = std::cbrt(static_cast<Real>(n) * eps());
    const auto moved = [&](Real distance) {
      return run(eigh(
          Array::generate(type(), {n, n}, [&](Index i) { return a[i] + distance * in.dv[i]; })));
    };
    const std::vector<Array> ahead = moved(step);
    const std::vector<Array> behind = moved(-step);
    for (const std::size_t k : {0U, 1U}) {
      expect_close(k == 0 ? "tw" : "tv", tangents[k], [&](Index i) {
        return Expected{(ahead[k][i] - behind[k][i]) / (2 * step), 64 * step * step};
      });
    }
  }
}

TEST_P(EighJvp, EverySmallOrder) {
  for (Index n = 1; n <= 21; ++n) check(batch(n % 2 == 1 ? 19 : 1, n));
}

TEST_P(EighJvp, LargerOrders) {
  for (const Index n : orders({32, 47, 64, 65, 129})) check(batch(n < 60 ? 17 : 1 + n % 2, n));
  if (!is_double(type())) check(batch(1, order_of(270)));  // the oracle of double is far slower
}

TEST_P(EighJvp, LargeBatches) {
  check(batch(20003, 3));
  check(batch(531, 16));
}

TEST_P(EighJvp, OnlyVectorsThatTheTangentMixesAreSpoiledByARepeat) {
  for (const Index n : orders({3, 7, 26, 70})) {
    // With V = I, the tangent's zeros are exact in the eigenbasis too.
    GradientInputs in = make_inputs({3}, n);
    in.v =
        Array::generate(type(), in.v.shape(), [n](Index i) { return i / n % n == i % n ? 1 : 0; });
    for (const Index member : {0, 1}) in.w.set(member * n + n - 1, in.w[member * n + n - 2]);
    in.dv.set((n - 1) * n + n - 2, 0);
    in.dv.set((n - 2) * n + n - 1, 0);
    const std::vector<Array> outputs = check_full(in);
    expect_values("status", outputs[2], {0, gk::status::repeated_eigenvalue, 0}, 0);
    EXPECT_TRUE(std::isnan(outputs[1].real(n * n + n - 1)));
    EXPECT_FALSE(std::isnan(outputs[1].real(n * n + n - 3)));
    expect_status(check_full(in, 0.5)[2], gk::status::ok);
  }
}

TEST_P(EighJvp, ScalesNearTheEndsOfTheRange) {
  for (const Index n : orders({2, 13, 70})) {
    for (const Real scale : extreme_scales(type())) {
      GradientInputs in = batch(2, n);
      // Every sum of a row with the first eigenvector's signs is as large as it can be.
      in.dv = Array::generate(type(), in.v.shape(), [&](Index i) {
        const Value first = in.v[i / (n * n) * n * n + i % n * n];
        return std::conj(first) / std::abs(first) *
               (i / n % n == 0 ? scale / std::sqrt(static_cast<Real>(n)) * 3 : 0);
      });
      multiply(in.w, scale / static_cast<Real>(n));
      check(in);
    }
  }
}

TEST_P(EighJvp, NonFiniteInputSpoilsOnlyItsOwnMatrix) {
  for (const Index n : orders({1, 3, 13, 70})) {
    const GradientInputs clean = batch(n < 60 ? 19 : 6, n);
    GradientInputs in = clean;
    spoil_odd_members({&in.v, &in.dv, &in.w});
    expect_same_even_members("tv", check_full(in)[1], run(eigh_jvp(clean.w, clean.v, clean.dv))[1]);
    expect_same_even_members("tw", run(eigvalsh_jvp(in.v, in.dv))[0],
                             run(eigvalsh_jvp(clean.v, clean.dv))[0]);
  }
}

TEST_P(EighJvp, EveryLayout) {
  for (const Index n : orders({3, 8, 67})) {
    const GradientInputs in = batch(n < 30 ? 9 : 1, n);
    for (const Layouts& layouts : layout_mixes()) check(in, layouts);
  }
}

TEST_P(EighJvp, RandomShapesAndLayouts) {
  for (int trial = 0; trial < 30; ++trial) check(random_shape(), {Layout::random});
}

TEST_P(EighJvp, IsRepeatableAndAllocatesNothingWhenWarm) {
  for (const Index n : orders({3, 26, 170})) {
    const GradientInputs in = batch(std::max<Index>(batch_of(4000 / n, n) / 16, 1), n);
    for (const Call& call : {eigh_jvp(in.w, in.v, in.dv), eigvalsh_jvp(in.v, in.dv)}) {
      expect_repeatable(call);
      expect_no_allocation_when_warm(call);
    }
  }
}

TEST_P(EighJvp, RefusesBeforeWriting) {
  const GradientInputs in = make_inputs({}, 3);
  expect_refused(eigh_jvp(in.w, in.v, in.dv, -1), "eigh_jvp: broadening is -1");
  expect_refused(eigvalsh_jvp(in.v, filled({3, 2}, 1)), "eigvalsh_jvp: ta has shape [3, 2]");
}

TEST_P(EighJvp, ZeroSizes) {
  for (const Dims& shape : {Dims{0, 3, 3}, {0, 0}, {3, 70, 0, 0}}) {
    const Array v(type(), shape);
    const Array w(real_type(), eigenvalue_shape(v));
    EXPECT_EQ(run(eigvalsh_jvp(v, v))[0].size(), 0);
    expect_status(run(eigh_jvp(w, v, v), {Layout::random})[2], gk::status::ok);
  }
}

INSTANTIATE_TEST_SUITE_P(, EighJvp,
                         targets({Type::float32, Type::float64, Type::complex64, Type::complex128}),
                         target_name);

}  // namespace
}  // namespace test
