#include "support/operation_test.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <stdexcept>
#include <string_view>

namespace test {
namespace {

/// Enough to split the work, and few enough for a small machine.
constexpr int usual_threads = 2;

/// A call's arguments on the device.
class Arguments {
 public:
  Arguments(const Device& device, const Call& call, const std::vector<Placement>& placements) {
    auto placement = placements.begin();
    for (const Array* input : call.inputs) all_.emplace_back(device, *input, *placement++);
    for (const auto& [type, shape] : call.outputs) {
      all_.emplace_back(device, type, shape, *placement++);
    }
    for (const Argument& argument : all_) views_.push_back(argument.view());
  }

  const std::deque<Argument>& all() const { return all_; }
  const Call::Views& views() const { return views_; }

 private:
  std::deque<Argument> all_;
  Call::Views views_;
};

std::string describe(const Call& call, const Call::Views& views) {
  std::string text = call.text;
  for (const RawView& view : views) {
    text += "\n  shape " + to_string(view.shape) + ", strides " + to_string(view.strides) +
            ", address 256 k + " +
            std::to_string(reinterpret_cast<std::uintptr_t>(view.data) % 256);
  }
  return text;
}

std::uint64_t seed_of(std::string_view test_name) {
  std::uint64_t seed = 0;
  for (const char letter : test_name.substr(0, test_name.find('/'))) {
    seed = seed * 131 + static_cast<unsigned char>(letter);
  }
  // --gtest_random_seed=N tries other numbers.
  return seed + static_cast<std::uint64_t>(GTEST_FLAG_GET(random_seed));
}

}  // namespace

testing::internal::ParamGenerator<Target> targets(std::initializer_list<Type> types) {
  std::vector<Target> all;
  for (const Backend& backend : backends()) {
    for (const Type type : types) {
      if (backend.takes(type)) all.push_back({&backend, type});
    }
  }
  return testing::ValuesIn(all);
}

std::string target_name(const testing::TestParamInfo<Target>& target) {
  return testing::PrintToString(target.param);
}

void PrintTo(const Target& target, std::ostream* stream) {
  *stream << target.backend->name << '_' << info(target.type).name;
}

Real inner_product(const Array& left, const Array& right) {
  Real sum = 0;
  for (Index i = 0; i < left.size(); ++i) sum += (std::conj(left[i]) * right[i]).real();
  return sum;
}

void OperationTest::SetUp() {
  random_ = Random(seed_of(testing::UnitTest::GetInstance()->current_test_info()->name()));
  budget_ = Budget(GetParam().backend->budget);
  plain_ = GetParam().backend->open(1, {});
  if (is_double(type()) && !plain_->has_double()) GTEST_SKIP() << "this device lacks double";
  memory_.emplace(*plain_);
  device_ = GetParam().backend->open(usual_threads, memory_->allocator());
}

void OperationTest::TearDown() {
  if (budget_.shrunk() > 0) RecordProperty("shrunk", budget_.shrunk());
  if (budget_.left_out() > 0) RecordProperty("left_out", budget_.left_out());
  EXPECT_FALSE(budget_.left_out() > 0 && last_call_.empty() && !IsSkipped())
      << "every case was too large for the budget, so the test checked nothing";
  device_.reset();
  if (memory_) {
    EXPECT_EQ(memory_->bytes_in_use(), 0U) << "the context leaked its workspace";
  }
}

Array OperationTest::normal(const Dims& shape, Type element) {
  return Array::generate(element, shape, [&](Index) { return random_.normal(element); });
}

void OperationTest::broadcast_at_random(Array& values, int rank) {
  for (int axis = 0; axis < rank; ++axis) {
    if (random_.one_in(Index{4} * rank)) values.broadcast(axis);
  }
}

std::vector<Placement> OperationTest::plan(const Call& call, const Layouts& layouts) {
  std::vector<Placement> placements;
  const auto add = [&](const Dims& shape) {
    placements.push_back(place(shape, layouts[placements.size() % layouts.size()], random_));
  };
  for (const Array* input : call.inputs) add(input->shape());
  for (const Call::Output& output : call.outputs) add(output.shape);
  return placements;
}

std::vector<Array> OperationTest::run(const Call& call, const Layouts& layouts) {
  return run_on(*device_, call, plan(call, layouts));
}

std::vector<Array> OperationTest::run_on(Device& device, const Call& call,
                                         const std::vector<Placement>& placements) {
  const Arguments arguments(*plain_, call, placements);
  last_call_ = describe(call, arguments.views());
  memory_->poison_blocks();
  try {
    call.invoke(device, arguments.views());
    device.synchronize();
  } catch (const std::exception& error) {
    throw std::runtime_error(error.what() + (", in " + last_call_));
  }
  std::vector<Array> outputs;
  for (std::size_t i = 0; i < arguments.all().size(); ++i) {
    const Argument& argument = arguments.all()[i];
    if (i < call.inputs.size()) {
      EXPECT_TRUE(argument.is_unchanged()) << "input " << i << " was written by " << last_call_;
    } else if (std::optional<Array> output = argument.fetch()) {
      outputs.push_back(std::move(*output));
    } else {
      throw std::runtime_error("a gap in or beside an output was written by " + last_call_);
    }
  }
  return outputs;
}

void OperationTest::expect_close(const char* name, const Array& got,
                                 const std::function<Expected(Index)>& expected) const {
  Comparison comparison(name, got, last_call_);
  for (Index i = 0, count = got.size(); i < count; ++i) comparison.compare(i, expected(i));
  comparison.report();
}

void OperationTest::expect_values(const char* name, const Array& got,
                                  std::initializer_list<Value> values, Real relative) const {
  ASSERT_EQ(got.size(), std::ssize(values));
  Real scale = 0;
  for (const Value value : values) {
    if (std::isfinite(std::abs(value))) scale = std::max(scale, std::abs(value));
  }
  expect_close(name, got, [&](Index i) { return Expected{values.begin()[i], relative * scale}; });
}

void OperationTest::expect_same_bits(const char* name, const Array& got,
                                     const Array& expected) const {
  ASSERT_EQ(to_string(got.shape()), to_string(expected.shape())) << name;
  if (same_bits(got.bytes(), expected.bytes())) return;
  Index first = 0;
  while (same_bits(got.bytes(first), expected.bytes(first))) ++first;
  ADD_FAILURE() << name << index_text(got.shape(), first) << " is " << got[first]
                << ", expected the bits of " << expected[first] << " in " << last_call_;
}

void OperationTest::expect_same_even_members(const char* name, Array got, const Array& expected,
                                             int axis) const {
  const Index slice = dense_strides(got.shape())[axis];
  for (Index first = 0; first < got.size(); first += slice) {
    if (first / slice % got.shape()[axis] % 2 == 0) continue;
    std::ranges::copy(expected.bytes(first, slice), got.bytes(first, slice).begin());
  }
  expect_same_bits(name, got, expected);
}

void OperationTest::expect_slope(const std::function<Real(const Array&)>& loss, const Array& x,
                                 const Array& direction, const Array& gradient,
                                 Real condition) const {
  // This step balances truncation against rounding, and leaves an error near its square.
  const Real step = std::cbrt(condition * ulp(type(), 1));
  const auto moved = [&](Real distance) {
    return Array::generate(x.type(), x.shape(),
                           [&](Index i) { return x[i] + distance * direction[i]; });
  };
  const Array ahead = moved(step);
  const Array behind = moved(-step);
  const Real measured = (loss(ahead) - loss(behind)) / (2 * step);
  // Along the step that rounding left, not the one that was meant.
  const Real predicted =
      (inner_product(gradient, ahead) - inner_product(gradient, behind)) / (2 * step);
  const Real scale = std::sqrt(inner_product(gradient, gradient));
  EXPECT_GT(scale, 0);
  EXPECT_LE(std::abs(measured - predicted), 64 * step * step * scale)
      << "the slope is " << measured << ", but the gradient gives " << predicted << " in "
      << last_call_;
}

void OperationTest::expect_repeatable(const Call& call, const Layouts& layouts) {
  std::vector<Placement> placements = plan(call, layouts);
  const std::vector<Array> first = run_on(*device_, call, placements);
  const auto compare = [&](const char* name, Device& device) {
    const std::vector<Array> again = run_on(device, call, placements);
    for (std::size_t i = 0; i < first.size(); ++i) expect_same_bits(name, again[i], first[i]);
  };
  compare("on another run, an output", *device_);
  if (GetParam().backend->on_host) {
    compare("on 1 thread, an output", *plain_);
    compare("on 5 threads, an output", *GetParam().backend->open(5, {}));
  }
  for (int attempt = 0; attempt < 2; ++attempt) {
    for (Placement& placement : placements) placement.shift += attempt == 0 ? 1 : random_.below(16);
    compare("at another address, an output", *device_);
  }
}

void OperationTest::expect_no_allocation_when_warm(const Call& call) {
  run(call);
  const Index allocations = memory_->allocations();
  for (int repeat = 0; repeat < 2; ++repeat) run(call);
  EXPECT_EQ(memory_->allocations(), allocations) << last_call_;
}

void OperationTest::expect_refused(const Call& call, const std::string& words,
                                   const Layouts& layouts) {
  const Arguments arguments(*plain_, call, plan(call, layouts));
  try {
    call.invoke(*device_, arguments.views());
    ADD_FAILURE() << "accepted " << describe(call, arguments.views());
  } catch (const std::invalid_argument& error) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, error.what());
  }
  device_->synchronize();
  for (const Argument& argument : arguments.all()) EXPECT_TRUE(argument.is_unchanged());
}

}  // namespace test
