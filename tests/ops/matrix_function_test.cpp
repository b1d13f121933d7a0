#include <algorithm>
#include <cmath>
#include <vector>

#include "support/fixtures/eigenbasis_fixture.hpp"
#include "support/oracles/matrix_function_oracle.hpp"

namespace test {
namespace {

constexpr Function square_root{Function::sqrt};
constexpr Function logarithm{Function::log};
constexpr Function exponential{Function::exp};

class MatrixFunction : public EigenbasisTest {
 protected:
  /// A user's functor is built for one type, because each one compiles the kernels again.
  static std::vector<Function> functions() {
    std::vector<Function> all{square_root, {Function::inverse_sqrt}, logarithm, exponential};
    for (const double p : {0.25, -1.5, 2.0, 3.0, -1.0}) all.push_back({Function::pow, p});
    if (type() == Type::float32) all.push_back({Function::resolvent, 0.5});
    return all;
  }
  Function any_function() {
    const std::vector<Function> all = functions();
    return random().pick_from(all);
  }

  Array with_eigenvalues(const Dims& batch, Index n, const std::function<Real(Index)>& eigenvalue) {
    return matrix_batch(type(), batch, n, random(), [&](Index, Type, Random& source) {
      return with_spectrum(n, type(), source, eigenvalue);
    });
  }
  /// Inside every domain.
  Array positive_definite(const Dims& batch, Index n) {
    return with_eigenvalues(batch, n, [&](Index) { return 2 + random().uniform() * 1.5L; });
  }

  struct Results {
    Array out;
    Array w;
    Array v;
    Array status;
  };

  Results check_forward(const Function& f, const Array& a,
                        const Layouts& layouts = {Layout::dense}) {
    const gk::Uplo uplo = random().pick({gk::Uplo::lower, gk::Uplo::upper});
    const auto outputs = run(matrix_function(a, f, Eigenpairs::wanted, uplo), layouts);
    expect_function(f, outputs[1], outputs[2], outputs[0], outputs[3], last_call());
    return {outputs[0], outputs[1], outputs[2], outputs[3]};
  }

  /// Returns da and the status.
  std::vector<Array> check_gradient(const Function& f, const Array& w, const Array& v,
                                    const Array& dout, const Layouts& layouts = {Layout::dense}) {
    auto outputs = run(matrix_function_grad(w, v, dout, f), layouts);
    expect_function_gradient(f, w, v, dout, outputs[0], outputs[1], last_call());
    return outputs;
  }

  void check(const Array& a, const Layouts& layouts = {Layout::dense}) {
    const Function f = any_function();
    const Results results = check_forward(f, a, layouts);
    expect_status(results.status, gk::status::ok);
    Array dout = normal(a.shape());
    repeat_members(dout, product(batch_shape(a)));
    check_gradient(f, results.w, results.v, dout, layouts);
  }

  void expect_near(const char* name, const Array& got, const Array& expected, Real bound) const {
    expect_close(name, got, [&](Index i) { return Expected{expected[i], bound}; });
  }
};

Real peak(const Array& values) {
  Real found = 0;
  for (Index i = 0; i < values.size(); ++i) found = std::max(found, std::abs(values[i]));
  return found;
}

TEST_P(MatrixFunction, KnownValues) {
  const Array a = array({2, 2}, {5, 99, 4, 5});
  const auto apply = [&](const Function& f) { return run(matrix_function(a, f))[0]; };
  expect_values("out", apply(square_root), {2, 1, 1, 2}, 16 * eps());
  expect_values("out", apply({Function::inverse_sqrt}), {2 / 3.0L, -1 / 3.0L, -1 / 3.0L, 2 / 3.0L},
                16 * eps());
  expect_values("out", apply({Function::pow, 2}), {41, 40, 40, 41}, 16 * eps());
  expect_values("out", apply({Function::pow, 0}), {1, 0, 0, 1}, 16 * eps());
  const Real ln_3 = std::log(3.0L);
  expect_values("out", apply(logarithm), {ln_3, ln_3, ln_3, ln_3}, 16 * eps());

  const Argument swap = upload(array({2, 2}, {0, 1, 1, 0}));
  expect_values("out", Array(type(), calls::matrix_exp(device(), swap.view())),
                {std::cosh(1.0L), std::sinh(1.0L), std::sinh(1.0L), std::cosh(1.0L)}, 16 * eps());
}

TEST_P(MatrixFunction, KnownGradientsAtARepeatedEigenvalue) {
  for (const Function& f : {square_root, logarithm}) {
    const Results results = check_forward(f, array({2, 2}, {4, 0, 0, 4}));
    expect_values("da", check_gradient(f, results.w, results.v, filled({2, 2}, 1))[0],
                  {0.25, 0.25, 0.25, 0.25}, 4 * eps());
  }
}

// The oracle has no eigenvalues in it, so this tests the formula too.
TEST_P(MatrixFunction, AgreesWithItsPowerSeriesAtEveryGap) {
  const auto check_gap = [&](const Function& f, Index n, Real gap) {
    const Array a = with_eigenvalues(
        {}, n, [&](Index i) { return i % 3 == 2 ? 2.75L : 4 + static_cast<Real>(i % 3) * gap; });
    const Array dout = normal({n, n});
    const FunctionAndGradient exact = sum_series_about_four(f, a, dout);
    const Results results = check_forward(f, a);
    const Real relative = (32 + 8 * static_cast<Real>(n)) * eps();
    expect_near("out", results.out, exact.out, relative * peak(exact.out));
    expect_near("da", check_gradient(f, results.w, results.v, dout)[0], exact.da,
                relative * peak(exact.da));
  };
  for (const Function& f : functions()) {
    for (const Real gap : {1.0L, 0.1L, 1e-3L, std::sqrt(eps()), 64 * eps(), 4 * eps(), 0.0L}) {
      check_gap(f, random().pick<Index>({2, 3, 7}), gap);
    }
  }
  check_gap(logarithm, order_of(66), 64 * eps());
}

// With V = I and dout all ones, da is the divided differences themselves.
TEST_P(MatrixFunction, EachDividedDifferenceIsAccurate) {
  const Real root = std::pow(largest(type()), 0.3L);
  for (const Index n : orders({16, 66})) {
    const Array v =
        Array::generate(type(), {3, n, n}, [n](Index i) { return i / n % n == i % n ? 1 : 0; });
    std::vector<Function> all = functions();
    for (const double p : {0.0, 1.0, 0.015625, 2.5}) all.push_back({Function::pow, p});
    for (const Function& f : n < 60 ? all : std::vector{logarithm, any_function()}) {
      const bool signs = f.kind == Function::exp || (f.kind == Function::pow && f.p == 3);
      const Real centres[] = {f.kind == Function::exp ? 60 : root, 1, 1 / root};
      const Array w = Array::generate(real_type(), {3, n}, [&](Index i) {
        const Real gap = std::pow(eps(), (1 + random().uniform()) / 2) * 8 * random().uniform();
        const Real centre = centres[i % n == 0 ? random().below(3) : i / n];
        const Real value = f.kind == Function::exp ? centre + gap : centre * std::exp(gap / 8);
        return signs && random().one_in(4) ? -value : value;
      });
      const Array da = check_gradient(f, w, v, filled(v.shape(), 1))[0];
      expect_close("da", da, [&](Index i) {
        const Real slope = divided_difference(f, w.real(i / n), w.real(i / (n * n) * n + i % n));
        return Expected{slope, 16 * eps() * std::abs(slope)};
      });
    }
  }
}

TEST_P(MatrixFunction, GradientAgreesWithFiniteDifferences) {
  for (const Function& f : functions()) {
    const Index n = random().between(1, 9);
    const Array a = with_eigenvalues({}, n, [](Index i) { return 2 + static_cast<Real>(i % 2); });
    const Array dout = normal({n, n});
    const Results results = check_forward(f, a);
    expect_slope(
        [&](const Array& moved) { return inner_product(dout, run(matrix_function(moved, f))[0]); },
        a, matrix_batch(type(), {}, n, random(), random_hermitian, 0.25L),
        check_gradient(f, results.w, results.v, dout)[0], static_cast<Real>(n));
  }
}

// A = X X^H for fewer samples than dimensions. The trace of its root is the sum of X's singular
// values, whose gradient is X (X^H X)^(-1/2): here, X with its orthogonal columns made unit.
TEST_P(MatrixFunction, RootOfASingularCovariance) {
  Index negative = 0;
  for (const Index n : orders({2, 5, 12, 30, 70})) {
    const Matrix<Value> unit = random_eigenvectors(n, type(), random());
    Matrix<Value> x(n);
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j < n / 2; ++j) x(i, j) = unit(i, j) * static_cast<Real>(1 + j % 3);
    }
    Array a(type(), {n, n});
    store_matrix(a, 0, times_adjoint(x, x));
    const Results results = check_forward(square_root, a);
    expect_status(results.status, gk::status::ok);
    negative += results.w.real(0) < 0 ? 1 : 0;
    const Real noise = 8 * static_cast<Real>(n) * eps() * 9;
    const Matrix<Value> out = load_matrix<Value>(results.out, 0);
    const Matrix<Value> squared = times_adjoint(out, out);
    expect_close("out squared", a, [&](Index i) { return Expected{squared(i / n, i % n), noise}; });

    const Array identity =
        Array::generate(type(), {n, n}, [n](Index i) { return i % (n + 1) == 0 ? 1 : 0; });
    const auto gradient = check_gradient(square_root, results.w, results.v, identity);
    expect_status(gradient[1], gk::status::ok);
    const Matrix<Value> dx = times_adjoint(load_matrix<Value>(gradient[0], 0), adjoint(x));
    for (Index i = 0; i < n; ++i) {
      EXPECT_LE(std::abs(2.0L * dx(i, 0) - unit(i, 0)), std::sqrt(noise)) << "n = " << n;
    }
  }
  EXPECT_GT(negative, 0) << "no zero was rounded downwards, so the test showed nothing";
}

TEST_P(MatrixFunction, AnEigenvalueOutsideTheDomainSpoilsOnlyItsOwnMatrix) {
  const std::pair<Function, Real> cases[] = {
      {square_root, -0.01L},       {logarithm, -1},     {{Function::inverse_sqrt}, -1},
      {{Function::pow, 0.25}, -1}, {exponential, 1000}, {{Function::resolvent, 0.5}, -1}};
  for (const auto& [f, outside] : cases) {
    if (f.kind == Function::resolvent && type() != Type::float32) continue;
    const bool large = f.kind == Function::sqrt || f.kind == Function::resolvent;
    for (const Index n : orders({1, 5, large ? 70 : 2})) {
      const Index members = batch_of(n < 60 ? 11 : 2, n);
      const Array clean = positive_definite({members}, n);
      Array a = clean;
      for (Index member = 1; member < members; member += 2) {
        store_matrix(a, member, with_spectrum(n, type(), random(), [&, bad = outside](Index i) {
                       return i == 0 ? bad : 1;
                     }));
      }
      const auto odd_ones_outside = [](Index member) {
        return Expected{member % 2 == 0 ? gk::status::ok : gk::status::outside_domain};
      };
      const Results results = check_forward(f, a);
      expect_close("status", results.status, odd_ones_outside);
      expect_close("status", check_gradient(f, results.w, results.v, a)[1], odd_ones_outside);
      expect_same_even_members("out", run(matrix_function(a, f))[0],
                               run(matrix_function(clean, f))[0]);
    }
  }
}

TEST_P(MatrixFunction, ZeroIsInTheDomainsOfPositivePowersAlone) {
  const Array a = array({3, 3}, {0, 0, 0, 0, 0, 0, 0, 0, 4});
  std::vector<Function> all = functions();
  all.push_back({Function::pow, 1});
  for (const Function& f : all) {
    const Results results = check_forward(f, a);
    const bool pole = !std::isfinite(function_value(f, 0));
    expect_status(results.status, pole ? gk::status::outside_domain : gk::status::ok);
    expect_status(check_gradient(f, results.w, results.v, filled({3, 3}, 1))[1],
                  pole ? gk::status::outside_domain : gk::status::ok);
  }
}

TEST_P(MatrixFunction, ScalesNearTheEndsOfTheRange) {
  for (const Index n : orders({2, 13, 70})) {
    for (const Real scale : extreme_scales(type())) {
      Array a = positive_definite({batch_of(2, n)}, n);
      multiply(a, scale);
      // In the eigenbasis, such a matrix has an entry n times its own.
      const Array dout = filled(a.shape(), scale);
      const Results results = check_forward(logarithm, a);
      expect_status(results.status, gk::status::ok);
      check_gradient(logarithm, results.w, results.v, dout);
      check_gradient(square_root, results.w, results.v, dout);
      if (scale < 1) {
        // These powers underflow, and their slopes don't.
        for (const double p : {2.0, 1.5})
          check_gradient({Function::pow, p}, results.w, results.v, normal(a.shape()));
      }
      if (std::pow(scale, -1.5L) > largest(type())) {  // the slope of InvSqrt overflows
        expect_status(check_gradient({Function::inverse_sqrt}, results.w, results.v, dout)[1],
                      gk::status::outside_domain);
      }
    }
  }
}

TEST_P(MatrixFunction, NonFiniteInputSpoilsOnlyItsOwnMatrix) {
  for (const Index n : orders({1, 3, 13, 70})) {
    const Function f = any_function();
    Array a = positive_definite({batch_of(n < 60 ? 19 : 6, n)}, n);
    Results in = check_forward(f, a);
    Array dout = normal(a.shape());
    const Array da = run(matrix_function_grad(in.w, in.v, dout, f))[0];
    spoil_odd_members({&in.v, &dout, &in.w});
    expect_same_even_members("da", check_gradient(f, in.w, in.v, dout)[0], da);

    for (Index member = 1; member < a.shape()[0]; member += 2) a.set(member * n * n, nan);
    expect_close("status", check_forward(f, a).status, [](Index member) {
      return Expected{member % 2 == 0 ? gk::status::ok : gk::status::non_finite_input};
    });
  }
}

TEST_P(MatrixFunction, GivesEighsResultsOrTheSameBitsWithoutThem) {
  for (const Index n : orders(typical_orders)) {
    const Array a = positive_definite({batch_of(n < 30 ? 9 : 1, n)}, n);
    const auto outputs = run(matrix_function(a, logarithm, Eigenpairs::wanted));
    const auto eigenpairs = run(eigh(a));
    expect_same_bits("w", outputs[1], eigenpairs[0]);
    expect_same_bits("v", outputs[2], eigenpairs[1]);
    const Call bare =
        matrix_function(a, logarithm, Eigenpairs::left_out, gk::Uplo::lower, Status::left_out);
    expect_same_bits("out", run(bare)[0], outputs[0]);
  }
}

TEST_P(MatrixFunction, OrdersAndBatches) {
  for (Index n = 1; n <= 17; ++n) check(positive_definite({n % 2 == 1 ? batch_of(19, n) : 1}, n));
  for (const Index n : orders({32, 47, 65, is_double(type()) ? 129 : 270}))
    check(positive_definite({batch_of(n < 60 ? 17 : 1, n)}, n));
  check(positive_definite({batch_of(20003, 3)}, 3));
}

TEST_P(MatrixFunction, EveryLayout) {
  for (const Index n : {3, 8}) {
    const Array a = positive_definite({9}, n);
    for (const Layouts& layouts : layout_mixes()) check(a, layouts);
  }
  const Array a = positive_definite({1}, order_of(67));
  check(a, {Layout::spread, Layout::reversed, Layout::transposed});
  check(a, {Layout::transposed, Layout::padded});
}

TEST_P(MatrixFunction, RandomShapesAndLayouts) {
  for (int trial = 0; trial < 20; ++trial) {
    const GradientInputs in = random_shape();
    check(positive_definite(batch_shape(in.v), order(in.v)), {Layout::random});
    check_gradient({Function::pow, 3}, in.w, in.v, in.dv, {Layout::random});
  }
}

TEST_P(MatrixFunction, IsRepeatableAndAllocatesNothingWhenWarm) {
  for (const Index n : orders({3, 26, 170})) {
    const Array a = positive_definite({std::max<Index>(batch_of(4000 / n, n) / 16, 1)}, n);
    const Results in = check_forward(logarithm, a);
    for (const Call& call :
         {matrix_function(a, logarithm), matrix_function_grad(in.w, in.v, a, logarithm)}) {
      expect_repeatable(call);
      expect_no_allocation_when_warm(call);
    }
  }
}

TEST_P(MatrixFunction, RefusesBeforeWriting) {
  const GradientInputs in = make_inputs({}, 3);
  expect_refused(matrix_function(in.v, {Function::pow, std::nan("")}), "matrix_function: p is nan");
  expect_refused(matrix_function_grad(in.w, in.v, in.dv, {Function::pow, -HUGE_VAL}),
                 "matrix_function_grad: p is -inf");
  expect_refused(matrix_function(filled({3, 2}, 1), exponential),
                 "matrix_function: a has shape [3, 2]");
}

TEST_P(MatrixFunction, ZeroSizes) {
  for (const Dims& shape : {Dims{0, 3, 3}, {0, 0}, {3, 70, 0, 0}}) {
    const Array a(type(), shape);
    const Array w(real_type(), eigenvalue_shape(a));
    expect_status(run(matrix_function(a, logarithm), {Layout::random})[1], gk::status::ok);
    expect_status(run(matrix_function_grad(w, a, a, logarithm), {Layout::random})[1],
                  gk::status::ok);
  }
}

INSTANTIATE_TEST_SUITE_P(, MatrixFunction,
                         targets({Type::float32, Type::float64, Type::complex64, Type::complex128}),
                         target_name);

using MatrixFunctionSlices = MatrixFunction;

TEST_P(MatrixFunctionSlices, WorkspaceDoesNotGrowWithTheBatch) {
  const Index n = 16;
  const Index slice = (Index{GetParam().backend->on_host ? 32 : 128} << 20) /
                      (n * n * static_cast<Index>(info(type()).size));
  if (!affords(slice * n * n * 8)) GTEST_SKIP() << "too large for this back end";
  Array a = positive_definite({slice}, n);
  run(matrix_function(a, logarithm));
  const std::size_t bytes = workspace_bytes();
  a = positive_definite({slice + 4 * batch_period}, n);
  const Array out = run(matrix_function(a, logarithm))[0];
  EXPECT_EQ(workspace_bytes(), bytes);
  for (Index member = slice - 1; member < a.shape()[0]; ++member) {
    EXPECT_TRUE(repeats_earlier_member({&out}, member, a.shape()[0])) << member;
  }
}

INSTANTIATE_TEST_SUITE_P(, MatrixFunctionSlices, targets({Type::complex128}), target_name);

}  // namespace
}  // namespace test
