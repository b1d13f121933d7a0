// More than 2^31 elements. An input repeats a pattern of prime length, so that an index that wraps
// reads the wrong value, and outputs are judged by samples.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/harness/huge_array.hpp"
#include "support/harness/make_calls.hpp"
#include "support/inputs/matrix_families.hpp"
#include "support/oracles/eigh_grad_oracle.hpp"
#include "support/oracles/eigh_oracle.hpp"
#include "support/oracles/scan_oracle.hpp"

namespace test {
namespace {

constexpr Index int32_end = Index{1} << 31;
/// A whole number of rows of 8, 1000 and 1024.
constexpr Index huge = (int32_end / 128000 + 9) * 128000;
constexpr Index prime = 1'000'003;

class Huge : public OperationTest {
 protected:
  HugeArray allocate(Type element, Index size) {
    return {plain_device(), device(), GetParam().backend->on_host, element, size};
  }

  /// The instruction sets share their index arithmetic, so the fastest stands for them all.
  bool takes_dense() {
    const Backend* backend = GetParam().backend;
    if (!backend->on_host || backend == &backends().back()) return budget() >= huge;
    try {
      backend[1].open(1, {});
      return false;
    } catch (const gk::DeviceError&) {
      return budget() >= huge;
    }
  }

  /// Some of `count` equal parts of a huge array: at both ends, around 2^31, and at random.
  std::vector<Index> samples(Index count) {
    const Index edge = static_cast<Index>(static_cast<Real>(count) * int32_end / huge);
    std::vector<Index> parts = {0, edge - 1, edge, edge + 1, count - 2, count - 1};
    for (int i = 0; i < 10; ++i) parts.push_back(random().between(i < 5 ? 0 : edge, count - 1));
    return parts;
  }

  static void expect_element(const char* name, Index position, Real got, Real exact, Real bound) {
    EXPECT_TRUE(within(Type::bfloat16, got, exact, bound))
        << name << " at " << position << " is " << got << ", expected " << exact;
  }

  /// Runs `call` with the slices of each argument's first axis spread over more than 2^31
  /// elements, and expects what it gives on dense arguments. Little of the memory is touched.
  void expect_same_when_far_apart(HugeArray& memory, const Call& call) {
    constexpr Index room = 1 << 18;
    Call::Views views;
    const auto add = [&](Type element, const Dims& shape) {
      Dims strides = dense_strides(shape);
      if (shape[0] > 1) strides[0] = int32_end / (shape[0] - 1) + 4;
      views.push_back(memory.view(shape, strides, room * std::ssize(views)));
      views.back().type = element;
    };
    for (const Array* input : call.inputs) add(input->type(), input->shape());
    for (const Call::Output& output : call.outputs) add(output.type, output.shape);

    const std::vector<Array> expected = run(call);
    const auto slices = [&](std::size_t argument, auto visit) {
      const RawView& view = views[argument];
      const Index each = product(view.shape) / view.shape[0];
      for (Index i = 0; i < view.shape[0]; ++i) {
        visit(room * static_cast<Index>(argument) + i * view.strides[0], i * each, each);
      }
    };
    for (std::size_t k = 0; k < views.size(); ++k) {
      slices(k, [&](Index first, Index position, Index each) {
        if (k < call.inputs.size())
          return memory.write(first, call.inputs[k]->bytes(position, each));
        memory.write(first, poison(static_cast<std::size_t>(each) * sizeof(float)));
      });
    }
    call.invoke(device(), views);
    for (std::size_t k = 0; k < expected.size(); ++k) {
      slices(call.inputs.size() + k, [&](Index first, Index position, Index each) {
        const Array got = memory.read(first, {each}, expected[k].type());
        if (call.only_copies) {
          const bool same = same_bits(got.bytes(), expected[k].bytes(position, each));
          EXPECT_TRUE(same) << "a slice differs in " << last_call();
          return;
        }
        // Other strides may mean another order of sums.
        expect_close("a slice", got, [&](Index i) {
          const Value value = expected[k][position + i];
          return Expected{value, std::sqrt(eps()) * std::max<Real>(1, std::abs(value))};
        });
      });
    }
  }
};

TEST_P(Huge, FarApartSlicesInEveryOperation) {
  if (budget() < 1 << 17) GTEST_SKIP() << "too large for this back end";
  HugeArray memory(plain_device(), device(), /*huge_pages=*/false, Type::float32,
                   int32_end + (1 << 22));
  for (const Index length : {5, 100, 3000, 40000}) {
    const Array x = normal({3, length});
    for (const Index axis : {0, 1}) {
      expect_same_when_far_apart(memory, logcumsumexp(x, {.axis = axis}, x.shape()));
      expect_same_when_far_apart(memory, logcumsumexp_grad(x, x, {.axis = axis, .reverse = true}));
      expect_same_when_far_apart(memory, logcumsumexp_jvp(x, x, {.axis = axis}, x.shape()));
    }
    expect_same_when_far_apart(memory, mean(x, {.axes = {0}, .keepdim = true}, {1, length}));
    expect_same_when_far_apart(memory, mean(x, {.axes = {1}}, {3}));
    expect_same_when_far_apart(memory, mean_grad(normal({3}), {.axes = {1}}, x.shape()));
    expect_same_when_far_apart(memory, diagonal(x, {}, {3}));
    expect_same_when_far_apart(memory, diagonal_grad(normal({3}), {}, x.shape()));
  }
  for (const Index n : orders({2, 7, 26, 50, 100, 170})) {
    // With no batch, it is the rows of one matrix that lie far apart.
    for (const Dims& batch : {Dims{3}, Dims{}}) {
      const Status status = batch.empty() ? Status::left_out : Status::wanted;
      const Array a = matrix_batch(type(), batch, n, random());
      const std::vector<Array> outputs = run(eigh(a));
      const Array& w = outputs[0];
      const Array& v = outputs[1];
      expect_same_when_far_apart(memory, eigh(a, gk::Uplo::lower, status));
      expect_same_when_far_apart(memory, eigvalsh(a, gk::Uplo::upper, status));
      expect_same_when_far_apart(memory, eigvalsh_grad(v, w));
      expect_same_when_far_apart(memory, eigh_grad(w, v, w, a, 1, status));
      expect_same_when_far_apart(memory, eigvalsh_jvp(v, a));
      expect_same_when_far_apart(memory, eigh_jvp(w, v, a, 1, status));
      const Function cube{Function::pow, 3};
      expect_same_when_far_apart(
          memory, matrix_function(a, cube, Eigenpairs::wanted, gk::Uplo::lower, status));
      expect_same_when_far_apart(memory, matrix_function_grad(w, v, a, cube, status));
    }
  }
}

TEST_P(Huge, LogcumsumexpOfOneRow) {
  if (!takes_dense()) GTEST_SKIP() << "too large for this back end";
  // Ones, and one element beyond 2^31 that outweighs them all. x serves as dy too.
  constexpr Index spike = int32_end + 5;
  HugeArray x = allocate(Type::bfloat16, huge);
  HugeArray out = allocate(Type::bfloat16, huge);
  x.fill(Array::filled(Type::bfloat16, {prime}, 1));
  x.write(spike, Array::filled(Type::bfloat16, {}, 61).bytes());
  std::vector<Index> positions = samples(huge);
  positions.insert(positions.end(), {spike - 1, spike, spike + 1});

  calls::logcumsumexp(device(), x.view({huge}), out.view({huge}), {});
  for (const Index i : positions) {
    const Real exact = i < spike ? 1 + std::log(static_cast<Real>(i + 1)) : 61;
    expect_element("y", i, out[i], exact, 64 * eps() * exact);
  }

  calls::logcumsumexp_grad(device(), x.view({huge}), x.view({huge}), out.view({huge}), {});
  for (const Index i : positions) {
    // Before the spike, the sum of 1 / k for k from i + 1 to `spike`.
    Real exact = std::log((spike + 0.5L) / (static_cast<Real>(i) + 0.5L));
    if (i == 0) exact = std::log(static_cast<Real>(spike)) + std::numbers::egamma_v<Real>;
    if (i == spike) exact = huge - spike + 60;
    if (i > spike) exact = static_cast<Real>(huge - i) * std::exp(-60.0L);
    expect_element("dx", i, out[i], exact, 128 * eps() * (exact + eps()));
  }
}

TEST_P(Huge, LogcumsumexpOfManyRows) {
  if (!takes_dense()) GTEST_SKIP() << "too large for this back end";
  const Array pattern = normal({prime}, Type::bfloat16);
  HugeArray x = allocate(Type::bfloat16, huge);
  HugeArray out = allocate(Type::bfloat16, huge);
  x.fill(pattern);
  const auto check = [&](const Dims& shape, const gk::LogcumsumexpOptions& options, bool gradient) {
    if (gradient) {
      calls::logcumsumexp_grad(device(), x.view(shape), x.view(shape), out.view(shape), options);
    } else {
      calls::logcumsumexp(device(), x.view(shape), out.view(shape), options);
    }
    const ScanRows rows(shape, options);
    ExactScan exact(Type::bfloat16, options.exclusive);
    Row row(static_cast<std::size_t>(rows.length()));
    for (const Index index : samples(rows.count())) {
      rows.walk(index, [&](std::size_t step, Index i) { row[step] = pattern.real(i % prime); });
      exact.scan(row, row);
      rows.walk(index, [&](std::size_t step, Index i) {
        if (step % 37 > 0 && step + 1 < row.size()) return;
        const auto [value, bound] = gradient ? exact.dx(step) : exact.y(step);
        expect_element(gradient ? "dx" : "y", i, out[i], value.real(), bound);
      });
    }
  };
  check({huge / 1000, 1000}, {.reverse = true}, false);
  check({huge / 1024, 1024}, {}, true);
  check({8, huge / 8}, {.axis = 0}, false);
  check({huge / 8, 8}, {.exclusive = true}, true);
}

TEST_P(Huge, MeanAndItsGradient) {
  if (!takes_dense()) GTEST_SKIP() << "too large for this back end";
  const Array pattern = normal({prime}, Type::bfloat16);
  HugeArray x = allocate(Type::bfloat16, huge);
  HugeArray y = allocate(Type::bfloat16, huge / 8);
  x.fill(pattern);
  for (const auto& [shape, axis] :
       {std::pair<Dims, int>{{8, huge / 8}, 0}, {{huge / 8, 8}, 1}, {{huge / 1000, 1000}, 1}}) {
    const Index outputs = shape[1 - axis];
    calls::mean(device(), x.view(shape), y.view({outputs}), {.axes = {axis}});
    for (const Index output : samples(outputs)) {
      Real sum = 0;
      for (Index k = 0; k < shape[axis]; ++k) {
        sum += pattern.real((axis == 0 ? k * outputs + output : output * shape[1] + k) % prime);
      }
      expect_element("y", output, y[output], sum / static_cast<Real>(shape[axis]), 8 * eps());
    }
  }

  y.fill(pattern);
  calls::mean_grad(device(), y.view({huge / 1024}), x.view({huge / 1024, 1024}), {.axes = {1}});
  for (const Index i : samples(huge)) EXPECT_EQ(x[i], pattern.real(i / 1024 % prime) / 1024) << i;

  y.write(0, Array::filled(Type::bfloat16, {}, int32_end).bytes());
  calls::mean_grad(device(), y.view({}), x.view({huge}), {});
  for (const Index i : samples(huge)) expect_element("dx", i, x[i], Real{int32_end} / huge, eps());

  // That left ones. The last element alone now adds about 4 to their mean.
  x.write(huge - 1, Array::filled(Type::bfloat16, {}, 0x1p33).bytes());
  calls::mean(device(), x.view({huge}), y.view({}), {});
  expect_element("y", 0, y[0], 1 + 0x1p33L / huge, 40 * eps());
}

TEST_P(Huge, DiagonalAndItsGradient) {
  if (!takes_dense()) GTEST_SKIP() << "too large for this back end";
  constexpr Index n = 46341;
  static_assert((n - 1) * (n + 1) == 2'147'488'280 && n * n <= huge);
  const Array pattern =
      Array::generate(Type::uint8, {prime}, [&](Index) { return random().between(1, 255); });
  HugeArray x = allocate(Type::uint8, huge);
  HugeArray y = allocate(Type::uint8, huge);
  for (const Dims& shape : {Dims{1, n, n}, {huge / 64, 8, 8}, {huge, 1, 1}}) {
    const Index order = shape[1];
    const Dims y_shape{shape[0], order};
    const auto place_of = [&](Index i) {
      return i / order * order * order + i % order * (order + 1);
    };
    x.fill(pattern);
    calls::diagonal(device(), x.view(shape), y.view(y_shape), {.axis1 = 1, .axis2 = 2});
    const std::vector<Index> positions = samples(product(y_shape));
    for (const Index i : positions) EXPECT_EQ(y[i], pattern.real(place_of(i) % prime)) << i;

    // Reversed, so that a diagonal that is left as it was doesn't pass.
    const Index last = product(y_shape) - 1;
    calls::diagonal_grad(device(), y.view(y_shape, {-order, -1}, last), x.view(shape),
                         {.axis1 = 1, .axis2 = 2});
    for (const Index i : positions) {
      EXPECT_EQ(x[place_of(i)], y[last - i]) << i;
      EXPECT_TRUE(order == 1 || x[place_of(i) + (i % order == 0 ? 1 : -1)] == 0) << i;
    }
  }
}

// The inputs are broadcast, because two dense tensors of this size are more than a machine may
// have.
TEST_P(Huge, BatchOfTinyMatrices) {
  if (!takes_dense()) GTEST_SKIP() << "too large for this back end";
  constexpr Index n = 2;
  constexpr Index repeats = huge / (batch_period * n * n);
  const auto repeated = [&](const Argument& argument) {
    RawView view{argument.view().type, argument.view().data, {repeats}, {0}};
    for (const Index extent : argument.view().shape) view.shape.push_back(extent);
    for (const Index stride : argument.view().strides) view.strides.push_back(stride);
    return view;
  };
  const Array a = matrix_batch(type(), {batch_period}, n, random());
  const Argument a_on_device = upload(a);
  HugeArray values = allocate(type(), huge / n);
  HugeArray matrices = allocate(type(), huge);
  const RawView w = values.view({repeats, batch_period, n});
  const RawView v = matrices.view({repeats, batch_period, n, n});
  const auto w_at = [&](Index k) { return values.read(k * a.size() / n, eigenvalue_shape(a)); };
  const auto matrices_at = [&](Index k) { return matrices.read(k * a.size(), a.shape()); };

  calls::eigh(device(), repeated(a_on_device), w, v, {});
  for (const Index k : samples(repeats)) {
    const Array vectors = matrices_at(k);
    EXPECT_EQ(find_eigh_fault(a, gk::Uplo::lower, {w_at(k), &vectors, nullptr}), "") << k;
  }

  // The eigenvectors' lower triangles make a dense input.
  calls::eigvalsh(device(), v, w, {});
  for (const Index k : samples(repeats)) {
    EXPECT_EQ(find_eigh_fault(matrices_at(k), gk::Uplo::lower, {w_at(k), nullptr, nullptr}), "")
        << k;
  }

  GradientInputs in{w_at(0), matrices_at(0), w_at(0), a};
  const Argument v_on_device = upload(in.v);
  calls::eigh_grad(device(), w, repeated(v_on_device), w, repeated(a_on_device), v, {1});
  for (const Index k : samples(repeats))
    expect_gradient(in, 1, matrices_at(k), nullptr, "eigh_grad");

  in.dv = Array(type(), a.shape());
  calls::eigvalsh_grad(device(), repeated(v_on_device), w, v);
  for (const Index k : samples(repeats)) {
    expect_gradient(in, 1, matrices_at(k), nullptr, "eigvalsh_grad");
  }
}

INSTANTIATE_TEST_SUITE_P(, Huge, targets({Type::float32}),
                         [](const auto& target) { return target.param.backend->name; });

}  // namespace
}  // namespace test
