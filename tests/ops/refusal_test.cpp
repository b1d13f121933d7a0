// One fault at random in an otherwise valid call: it must be refused, and nothing may be written.

#include <limits>

#include "support/harness/every_call.hpp"
#include "support/harness/make_calls.hpp"

namespace test {
namespace {

constexpr Index lowest = std::numeric_limits<Index>::min();
constexpr Index highest = std::numeric_limits<Index>::max();

/// Each is invalid in any argument whose extents are all 2 or more.
enum class Fault {
  null_data,
  misaligned_data,
  another_batch_size,
  another_rank,
  negative_extent,
  size_that_overflows,
  stride_that_overflows,
  missing_stride,
  // Only in an output:
  zero_stride,
  start_of_another
};

void plant(Fault fault, Call::Views& views, Index argument, Random& random) {
  RawView& view = views.begin()[argument];
  const Index axis = random.below(view.shape.size());
  switch (fault) {
    case Fault::null_data:
      view.data = nullptr;
      break;
    case Fault::misaligned_data:
      view.data = static_cast<std::byte*>(view.data) + 1;
      break;
    case Fault::another_batch_size:
      view.shape[0] += random.pick<Index>({-view.shape[0], -1, 1, 1000});
      break;
    case Fault::another_rank:
      view.shape.push_back(1);
      view.strides.push_back(1);
      break;
    case Fault::negative_extent:
      view.shape[axis] = random.pick<Index>({-1, -view.shape[axis], lowest});
      break;
    case Fault::size_that_overflows:
      view.shape[axis] = random.pick({highest, highest / 2});
      break;
    case Fault::stride_that_overflows:
      view.strides[axis] = random.pick({lowest, lowest / 2, highest / 2, highest});
      break;
    case Fault::missing_stride:
      view.strides = view.strides.first(view.strides.size() - 1);
      break;
    case Fault::zero_stride:
      view.strides[axis] = 0;
      break;
    case Fault::start_of_another:
      view.data = views.begin()[random.below(argument)].data;
      break;
  }
}

class Refusal : public OperationTest {
 protected:
  void expect_refused_by_name(const Call& call) {
    expect_refused(call, "gradkern::" + call.text.substr(0, call.text.find_first_of(", ")) + ": ",
                   {Layout::random});
  }

  void expect_refused_with_a_fault(const Call& call) {
    const Index inputs = std::ssize(call.inputs);
    const Index argument = random().below(inputs + std::ssize(call.outputs));
    const Fault last = argument < inputs ? Fault::missing_stride : Fault::start_of_another;
    const Index fault = random().between(0, static_cast<Index>(last));
    SCOPED_TRACE("fault " + std::to_string(fault) + " in argument " + std::to_string(argument));
    Call faulty = call;
    faulty.invoke = [&](Device& on, Call::Views views) {
      plant(static_cast<Fault>(fault), views, argument, random());
      call.invoke(on, views);
    };
    expect_refused_by_name(faulty);
  }

  Dims small_shape() {
    return {random().between(2, 4), random().between(2, 9), random().between(2, 9)};
  }
};

TEST_P(Refusal, RandomFaultsInArguments) {
  const auto visit = [&](const Call& call) { expect_refused_with_a_fault(call); };
  for (int trial = 0; trial < 100; ++trial) {
    const Dims shape = small_shape();
    for_each_tensor_call(type(), shape, random(), visit);
    for_each_matrix_call(type(), shape[0], shape[1], random(), visit);
  }
}

TEST_P(Refusal, RandomFaultsInOptions) {
  for (int trial = 0; trial < 30; ++trial) {
    const Array x = normal(small_shape());
    const Dims& shape = x.shape();
    const Array dy = normal({shape[0], std::min(shape[1], shape[2])});
    const Index axis = random().pick<Index>({3, -4, Index{1} << 32, lowest, highest});
    const Index offset = random().pick<Index>({0, lowest, highest});
    expect_refused_by_name(logcumsumexp(x, {.axis = axis}, shape));
    expect_refused_by_name(logcumsumexp_grad(x, x, {.axis = axis}));
    expect_refused_by_name(logcumsumexp_jvp(x, x, {.axis = axis}, shape));
    expect_refused_by_name(mean(x, {.axes = {1, axis}}, dy.shape()));
    expect_refused_by_name(mean_grad(dy, {.axes = {axis, 1}}, shape));
    expect_refused_by_name(diagonal(x, {offset, axis, 2}, dy.shape()));
    expect_refused_by_name(diagonal_grad(dy, {offset, 1, axis}, shape));

    const Array a = normal({shape[0], shape[1], shape[1]});
    const Array w = normal({shape[0], shape[1]});
    const auto uplo = static_cast<gk::Uplo>(random().pick({-1, 2, 256}));
    const auto broadening = static_cast<double>(random().pick<Real>({-1e-300L, -inf, inf, nan}));
    expect_refused_by_name(eigh(a, uplo));
    expect_refused_by_name(eigh_grad(w, a, w, a, broadening));
    expect_refused_by_name(eigh_jvp(w, a, a, broadening));
    const Function power{Function::pow, static_cast<double>(random().pick({-inf, inf, nan}))};
    expect_refused_by_name(matrix_function(a, {Function::exp}, Eigenpairs::wanted, uplo));
    expect_refused_by_name(matrix_function(a, power));
    expect_refused_by_name(matrix_function_grad(w, a, a, power));
  }
}

INSTANTIATE_TEST_SUITE_P(, Refusal, targets({Type::float32, Type::float64}), target_name);

}  // namespace
}  // namespace test
