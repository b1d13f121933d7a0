#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <vector>

#include "support/harness/make_calls.hpp"
#include "support/inputs/matrix_families.hpp"
#include "support/oracles/eigh_oracle.hpp"

namespace test {
namespace {

using gk::Uplo;

class Eigh : public OperationTest {
 protected:
  Array batch(Index wanted, Index n, const MatrixMaker& make = random_hermitian, Real scale = 1) {
    return matrix_batch(type(), {batch_of(wanted, n)}, n, random(), make, scale);
  }

  /// Holds both eigh and eigvalsh to the contract, and returns the outputs of eigh.
  std::vector<Array> check(const Array& a, Uplo uplo = Uplo::lower,
                           const Layouts& layouts = {Layout::dense},
                           Status status = Status::wanted) {
    const auto codes = [&](const std::vector<Array>& outputs) {
      return status == Status::wanted ? &outputs.back() : nullptr;
    };
    const std::vector<Array> values = run(eigvalsh(a, uplo, status), layouts);
    const std::string values_call = last_call();
    std::vector<Array> both = run(eigh(a, uplo, status), layouts);
    EXPECT_EQ(find_eigh_fault(a, uplo, {both[0], &both[1], codes(both)}), "") << last_call();
    // Equal bits have just been judged.
    if (!same_bits(values[0].bytes(), both[0].bytes()) ||
        (status == Status::wanted && !same_bits(values[1].bytes(), both[2].bytes()))) {
      EXPECT_EQ(find_eigh_fault(a, uplo, {values[0], nullptr, codes(values)}), "") << values_call;
    }
    return both;
  }

  /// Overwrites all that `uplo` says is not read.
  void spoil_unread(Array& a, Uplo uplo) {
    const Index n = order(a);
    for (Index k = 0; k < a.size(); ++k) {
      const Index row = k / n % n;
      const Index column = k % n;
      const Real garbage = random().pick<Real>({nan, inf, -largest(type()), 99});
      if (row == column) a.set(k, {a.real(k), garbage});
      if (uplo == Uplo::lower ? row < column : row > column) a.set(k, {garbage, garbage});
    }
  }
};

TEST_P(Eigh, KnownEigenvectors) {
  const Real root = 1 / std::sqrt(5.0L);
  const auto singular = check(array({2, 2}, {1, 2, 2, 4}));
  expect_values("w", singular[0], {0, 5}, 16 * eps());
  expect_values("v", singular[1], {2 * root, root, -root, 2 * root}, 16 * eps());

  expect_values("w", check(array({2, 2}, {2, 99, 1, 2}))[0], {1, 3}, 16 * eps());
  expect_values("w", check(array({2, 2}, {2, 99, 1, 2}), Uplo::upper)[0], {-97, 101}, 16 * eps());
  for (const Real scale : {1e-30L, 1e30L}) {
    const auto scaled = check(array({2, 2}, {2 * scale, scale, scale, 2 * scale}));
    expect_values("w", scaled[0], {scale, 3 * scale}, 16 * eps());
  }
}

TEST_P(Eigh, ZerosAndOnes) {
  expect_close("w", check(filled({26, 26}, 0))[0], [](Index) { return Expected{0}; });
  expect_close("w", check(filled({64, 64}, 1))[0],
               [](Index k) { return Expected{k == 63 ? 64 : 0, 8 * 64 * eps() * 64}; });
}

TEST_P(Eigh, TiedEntriesPivotOnTheFirst) {
  const Real half = std::numbers::sqrt2_v<Real> / 2;
  expect_values("v", check(array({2, 2}, {2, 1, 1, 2}))[1], {half, half, -half, half}, 16 * eps());

  // The top eigenvector's first entry is just inside, then just outside, 2^-10 of its last.
  for (const Index n : orders(typical_orders)) {
    if (n == 1) continue;
    for (const Real ratio : {1 - 0x1p-11L, 1 - 0x1p-9L}) {
      const auto u = [&](Index i) { return i == 0 ? -ratio : i == n - 1 ? 1 : 0.125L; };
      const Array a = Array::generate(type(), {n, n}, [&](Index k) { return u(k / n) * u(k % n); });
      EXPECT_EQ(check(a)[1].real(n - 1) > 0, ratio > 1 - 0x1p-10L) << last_call();
    }
  }
}

TEST_P(Eigh, EverySmallOrder) {
  for (Index n = 1; n <= 40; ++n) {
    check(batch(1, n));
    check(batch(n % 2 == 0 ? 37 : 5, n), Uplo::upper);
  }
}

TEST_P(Eigh, MiddleOrders) {
  for (const Index n : orders({47, 48, 49, 63, 64, 65, 80, 95, 96, 97, 127, 128, 129, 160, 161})) {
    check(batch(1, n), Uplo::upper);
    check(batch(n < 90 ? 19 : 3, n));
  }
}

TEST_P(Eigh, LargeOrders) {
  check(batch(1, order_of(193)));
  check(batch(2, order_of(256)), Uplo::upper);
  check(batch(1, order_of(300)), Uplo::lower, {Layout::swapped, Layout::spread, Layout::padded});
  check(batch(1, order_of(520)));
}

TEST_P(Eigh, LargeBatches) {
  const std::pair<Index, Index> cases[] = {{1, 70001}, {2, 70001}, {3, 40003}, {4, 9001}, {5, 4099},
                                           {8, 4099},  {11, 2051}, {16, 1031}, {24, 531}, {32, 531},
                                           {45, 277},  {64, 139},  {72, 139}};
  for (const auto& [n, members] : cases) check(batch(members, order_of(n)));
  for (Index members = 2; members <= 34; ++members) check(batch(members, 3 + members % 7));
}

TEST_P(Eigh, SeventyThousandDiagonalMatrices) {
  const Real diagonal[] = {3, 0, 0, 0, 1, 0, 0, 0, 2};
  const Array a =
      Array::generate(type(), {batch_of(70000, 3), 3, 3}, [&](Index k) { return diagonal[k % 9]; });
  expect_close("w", check(a)[0],
               [](Index k) { return Expected{static_cast<Real>(k % 3 + 1), 8 * 3 * eps() * 3}; });
}

TEST_P(Eigh, HardFamiliesAlone) {
  for (const Family& family : hard_families()) {
    SCOPED_TRACE(family.name);
    for (const Index n : orders({2, 3, 6, 21, 44, 77, 135})) check(batch(1, n, family.make));
  }
}

// From these orders, the CPU's threads share every stage of one matrix.
TEST_P(Eigh, HardFamiliesSharedByThreads) {
  const Index n = type() == Type::float32 ? 261 : 181;
  if (!affords(16 * n * n * n / 32)) GTEST_SKIP() << "too large for this back end";
  const auto check_on_any_threads = [&](const Array& a) {
    check(a);
    expect_repeatable(eigh(a));
    expect_repeatable(eigvalsh(a));
  };
  for (const std::string name : {"Wilkinson", "glued Wilkinson", "one tight cluster",
                                 "two exact clusters", "graded downwards", "graded upwards",
                                 "rank one", "unsorted diagonal with repeats", "Clement"}) {
    SCOPED_TRACE(name);
    const auto family = std::ranges::find(hard_families(), name, &Family::name);
    ASSERT_NE(family, hard_families().end());
    check_on_any_threads(batch(1, n, family->make));
  }
  for (const Real scale : {smallest_normal(type()), largest(type()) / 1024}) {
    check_on_any_threads(batch(1, n, random_hermitian, scale));
  }
}

// The CPU reduces a triangle of over 16 MiB in blocks. The oracle would take minutes at this order,
// but the eigenvalues of a circulant matrix are the Fourier transform of its first column.
TEST_P(Eigh, CirculantBeyondTheCache) {
  const Index n = is_complex(type()) ? 1491 : 2091;
  if (!GetParam().backend->on_host || !is_double(type()) || order_of(n) < n) {
    GTEST_SKIP() << "only the CPU's 64-bit types get there quickly";
  }
  std::vector<Value> column(static_cast<std::size_t>(n));
  std::vector<Value> roots;
  roots.reserve(column.size());
  for (Index k = 0; k < n; ++k) {
    roots.push_back(std::polar(1.0L, 2 * std::numbers::pi_v<Real> * k / n));
  }
  const auto at = [n](auto& values, Index k) -> Value& {
    return values[static_cast<std::size_t>((k + n) % n)];
  };
  for (Index k = 1; k <= n / 2; ++k) {
    at(column, k) = random().normal(type());
    at(column, -k) = std::conj(at(column, k));
  }
  std::vector<Real> exact;
  for (Index frequency = 0; frequency < n; ++frequency) {
    Value sum = 0;
    for (Index k = 0; k < n; ++k) sum += at(column, k) * at(roots, k * frequency);
    exact.push_back(sum.real());
  }
  std::ranges::sort(exact);
  const Real bound = 8 * n * eps() * std::max(-exact.front(), exact.back());
  const Array a =
      Array::generate(type(), {n, n}, [&](Index k) { return at(column, k / n - k % n); });
  expect_close("w", run(eigvalsh(a))[0],
               [&](Index k) { return Expected{exact[static_cast<std::size_t>(k)], bound}; });
}

// Whatever the budget: this order doesn't fit in any device's local memory.
TEST_P(Eigh, BeyondLocalMemory) {
  if (GetParam().backend->on_host) GTEST_SKIP() << "only a device has local memory";
  const Index n = type() == Type::float32 ? 241 : type() == Type::complex128 ? 131 : 171;
  Array a = matrix_batch(type(), {2}, n, random());
  a.set(n, nan);
  check(a, Uplo::lower, {Layout::transposed, Layout::padded});
  EXPECT_GT(workspace_bytes(), 0U) << "the matrices still fit";
}

// Neighbours in a SIMD pack or a sub-group then deflate at different places and times.
TEST_P(Eigh, HardFamiliesInOneBatch) {
  const std::vector<Family>& families = hard_families();
  for (const Index n : orders({2, 3, 4, 5, 8, 11, 16, 23, 32, 64, 235})) {
    Array a(type(), {batch_of(std::ssize(families), n), n, n});
    for (Index member = 0; member < a.shape()[0]; ++member) {
      store_matrix(a, member, families.begin()[member].make(n, type(), random()));
    }
    check(a);
  }
}

// The bounds grow with n, so the smallest matrices leave the least room for bad luck.
TEST_P(Eigh, ManyDifferentTinyMatrices) {
  for (Index n = 2; n <= 5; ++n) {
    Array a(type(), {batch_of(8000 / n, n), n, n});
    for (Index member = 0; member < a.shape()[0]; ++member) {
      const MatrixMaker& make = random().pick_from(hard_families()).make;
      store_matrix(a, member, (member % 2 == 0 ? make : random_hermitian)(n, type(), random()));
    }
    check(a);
  }
}

TEST_P(Eigh, ScalesNearEitherEndOfTheRange) {
  const Real low = smallest_normal(type());
  const Real high = largest(type());
  // At the fifth some eigenvalues overflow. The entries of a random matrix are under 3.
  const Real scales[] = {low / eps(),  std::sqrt(low) / 8, 1,  std::sqrt(high) * 8,
                         high / 3.01L, high / 1024,        low};
  for (const Index n : orders(typical_orders)) {
    Array a(type(), {batch_of(std::ssize(scales), n), n, n});
    for (Index member = 0; member < a.shape()[0]; ++member) {
      store_matrix(a, member, random_hermitian(n, type(), random()), scales[member]);
    }
    check(a);
  }
}

TEST_P(Eigh, SubnormalMatrices) {
  for (const Index n : orders(typical_orders)) {
    check(batch(2, n, random_hermitian, smallest_normal(type()) / 4096));
  }
}

TEST_P(Eigh, AnEigenvalueTooLargeIsAnInfinity) {
  for (const Index n : orders(typical_orders)) {
    if (n == 1) continue;
    EXPECT_EQ(check(filled({n, n}, largest(type())))[0].real(n - 1), inf);
    EXPECT_EQ(check(filled({n, n}, -largest(type())))[0].real(0), -inf);
  }
}

TEST_P(Eigh, TheLargestNumberIsStillAnEigenvalue) {
  for (const Index n : orders(typical_orders)) {
    const Array a = Array::generate(type(), {1, n, n}, [&](Index k) {
      return k % (n + 1) == 0 ? largest(type()) * (k % 2 == 0 ? 1 : -1) : 0;
    });
    for (const Array& w : {check(a)[0], run(eigvalsh(a))[0]}) {
      for (Index k = 0; k < w.size(); ++k) ASSERT_TRUE(std::isfinite(w.real(k))) << last_call();
    }
  }
}

TEST_P(Eigh, ReadsOneTriangleAndTheRealDiagonal) {
  for (const Index n : orders(typical_orders)) {
    for (const Uplo uplo : {Uplo::lower, Uplo::upper}) {
      Array a = batch(n < 60 ? 9 : 1, n);
      spoil_unread(a, uplo);
      check(a, uplo);
    }
  }
}

TEST_P(Eigh, NonFiniteInputSpoilsOnlyItsOwnMatrix) {
  const auto between = check(array({3, 2, 2}, {2, 1, 1, 2, nan, 0, 0, nan, 1, 0, 0, 4}));
  expect_values("w", between[0], {1, 3, nan, nan, 1, 4}, 16 * eps());
  expect_values("status", between[2], {0, 1, 0}, 0);

  for (const Index n : orders(typical_orders)) {
    Array a = batch(n < 60 ? 21 : 3, n);
    for (Index member = 0; member < a.shape()[0]; member += 2) {
      const Index row = member == 0 ? n - 1 : random().below(n);
      const Index column = member == 2 ? row : random().below(row + 1);
      const Real bad = random().pick<Real>({nan, inf, -inf});
      const bool imaginary = is_complex(type()) && row != column && random().one_in(2);
      a.set((member * n + row) * n + column, imaginary ? Value(1, bad) : Value(bad, 1));
    }
    check(a);
    check(filled({1, n, n}, nan), Uplo::upper, {Layout::dense}, Status::left_out);
  }
}

TEST_P(Eigh, EveryLayout) {
  for (const Index n : orders({2, 3, 8, 19, 40, 67})) {
    const Array a = batch(n < 30 ? 18 : 2, n);
    for (const Layouts& layouts : layout_mixes()) {
      check(a, random().pick({Uplo::lower, Uplo::upper}), layouts);
    }
  }
}

TEST_P(Eigh, RandomShapesAndLayouts) {
  for (int trial = 0; trial < 80; ++trial) {
    const Index n = random().between(1, random().pick<Index>({4, 10, 36}));
    const int rank = random().rank(0, gk::max_rank - 2);
    const Dims members = random().shape(rank, std::max<Index>(batch_of(200 / n, n) / 4, 1));
    Array a = matrix_batch(type(), members, n, random());
    broadcast_at_random(a, a.shape().size());
    check(a, random().pick({Uplo::lower, Uplo::upper}), {Layout::random},
          random().pick({Status::wanted, Status::left_out}));
  }
}

TEST_P(Eigh, IsRepeatable) {
  for (const Index n : orders(typical_orders)) {
    for (const Index members : {Index{1}, 900 / n}) {
      const Array a = batch(std::max<Index>(batch_of(members * 8, n) / 8, 1), n);
      expect_repeatable(eigh(a));
      expect_repeatable(eigvalsh(a), {Layout::random});
    }
  }
}

TEST_P(Eigh, BitsIgnoreOtherBatchMembers) {
  for (const Index n : orders(typical_orders)) {
    const Array a = batch(n < 60 ? 19 : 3, n);
    const Index members = a.shape()[0];
    Array changed = a;
    for (Index member = 1; member < members; member += 2) {
      const Family& family = random().pick_from(hard_families());
      store_matrix(changed, member, family.make(n, type(), random()), member == 1 ? nan : 1);
    }
    for (const auto solver : {eigh, eigvalsh}) {
      const auto before = run(solver(a, Uplo::lower, Status::left_out));
      const auto after = run(solver(changed, Uplo::lower, Status::left_out));
      for (std::size_t i = 0; i < before.size(); ++i) {
        expect_same_even_members("an output", after[i], before[i]);
      }
    }
  }
}

TEST_P(Eigh, WarmCallsAllocateNothing) {
  for (const Index n : orders(typical_orders)) {
    const Array a = batch(3, n);
    expect_no_allocation_when_warm(eigh(a));
    expect_no_allocation_when_warm(eigvalsh(a));
  }
}

TEST_P(Eigh, TinyMatricesNeedNoWorkspaceThatGrowsWithTheBatch) {
  run(eigh(batch(20000, 3)));
  const std::size_t bytes = workspace_bytes();
  run(eigh(batch(100000, 3)));
  EXPECT_EQ(workspace_bytes(), bytes);
  if (!GetParam().backend->on_host) {
    EXPECT_EQ(bytes, 0U);
  }
}

TEST_P(Eigh, ReturningForms) {
  const Array a = matrix_batch(type(), {2, 3}, 5, random());
  const Argument input = upload(a);
  const auto [w, v] = calls::eigh(device(), input.view(), {.uplo = Uplo::upper});
  const auto expected = check(a, Uplo::upper);
  expect_same_bits("w", {real_type(), w}, expected[0]);
  expect_same_bits("v", {type(), v}, expected[1]);
  expect_same_bits("w", {real_type(), calls::eigvalsh(device(), input.view(), {})},
                   run(eigvalsh(a))[0]);
}

TEST_P(Eigh, RefusesBeforeWriting) {
  expect_refused(eigh(filled({2, 3}, 1)), "eigh: a has shape [2, 3], expected square");
  expect_refused(eigvalsh(filled({2, 2}, 1), static_cast<Uplo>(7)), "eigvalsh: uplo is 7");
}

TEST_P(Eigh, ZeroSizes) {
  for (const Dims& shape : {Dims{0, 3, 3}, {2, 0, 5, 5}, {0, 0, 0}, {0, 0}, {3, 70, 0, 0}}) {
    const Array a(type(), shape);
    for (const auto solver : {eigh, eigvalsh}) {
      const auto outputs = run(solver(a, Uplo::lower, Status::wanted), {Layout::random});
      expect_close("status", outputs.back(), [](Index) { return Expected{gk::status::ok}; });
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Eigh,
                         targets({Type::float32, Type::float64, Type::complex64, Type::complex128}),
                         target_name);

}  // namespace
}  // namespace test
