#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/array.hpp"
#include "support/budget.hpp"
#include "support/calls.hpp"
#include "support/comparison.hpp"
#include "support/device_memory.hpp"
#include "support/layout.hpp"
#include "support/random.hpp"

namespace test {

/// One call of an operation, ready for any device and layout.
struct Call {
  struct Output {
    Type type;
    Dims shape;
  };
  /// The inputs, then the outputs.
  using Views = std::vector<RawView>;

  /// The operation and its options, for a failure's message.
  std::string text;
  std::vector<const Array*> inputs;
  std::vector<Output> outputs;
  std::function<void(Device&, const Views&)> invoke;
};

struct Target {
  const Backend* backend;
  Type type;
};

/// Every back end with each of `types` that it takes, as the arguments of INSTANTIATE_TEST_SUITE_P.
testing::internal::ParamGenerator<Target> targets(std::initializer_list<Type> types);
std::string target_name(const testing::TestParamInfo<Target>& target);
void PrintTo(const Target& target, std::ostream* stream);

/// The fixture of every typed suite: one context and one element type.
class OperationTest : public testing::TestWithParam<Target> {
 protected:
  void SetUp() override;
  void TearDown() override;

  static Type type() { return GetParam().type; }
  static Type real_type() { return info(type()).real; }
  static Real eps() { return epsilon(type()); }

  // See Budget.
  Index budget() const { return budget_.elements(); }
  bool affords(Index elements) { return budget_.affords(elements); }
  Dims fitted(const Dims& shape) { return budget_.shape(shape); }
  Index batch_of(Index wanted, Index n) { return budget_.batch(wanted, n); }
  Index order_of(Index n) { return budget_.order(n); }
  std::vector<Index> orders(std::span<const Index> wanted) { return budget_.orders(wanted); }
  std::vector<Index> orders(std::initializer_list<Index> wanted) { return budget_.orders(wanted); }

  /// Seeded by the test's name, so that every back end sees the same numbers.
  Random& random() { return random_; }
  Device& device() { return *device_; }
  /// Has the back end's own allocator, and holds the arguments.
  const Device& plain_device() const { return *plain_; }
  std::size_t workspace_bytes() const { return memory_->bytes_in_use(); }

  static Array array(const Dims& shape, std::initializer_list<Value> values) {
    return {type(), shape, values};
  }
  static Array filled(const Dims& shape, Value value) {
    return Array::filled(type(), shape, value);
  }
  Array normal(const Dims& shape, Type element = type());
  /// Gives some axes among the first `rank` a stride of 0.
  void broadcast_at_random(Array& values, int rank);

  Argument upload(const Array& values) const {
    return {*plain_, values, {dense_strides(values.shape())}};
  }
  /// Returns the outputs, having checked that the inputs and all gaps are untouched.
  std::vector<Array> run(const Call& call, const Layouts& layouts = {Layout::dense});
  /// What the last `run` was given, strides included.
  const std::string& last_call() const { return last_call_; }

  void expect_close(const char* name, const Array& got,
                    const std::function<Expected(Index)>& expected) const;
  /// Against numbers written to `relative` precision.
  void expect_values(const char* name, const Array& got, std::initializer_list<Value> values,
                     Real relative) const;
  void expect_same_bits(const char* name, const Array& got, const Array& expected) const;
  /// The same, for the slices at even indices of `axis` alone.
  void expect_same_even_members(const char* name, Array got, const Array& expected,
                                int axis = 0) const;

  /// Whether `gradient` gives the slope of `loss` at x along `direction`, by central differences.
  /// The loss may magnify rounding by `condition`.
  void expect_slope(const std::function<Real(const Array&)>& loss, const Array& x,
                    const Array& direction, const Array& gradient, Real condition = 1) const;

  /// Across runs, contexts, thread counts and addresses.
  void expect_repeatable(const Call& call, const Layouts& layouts = {Layout::dense});
  void expect_no_allocation_when_warm(const Call& call);
  /// Throws std::invalid_argument with `words` in its message, and writes nothing.
  void expect_refused(const Call& call, const std::string& words,
                      const Layouts& layouts = {Layout::dense});

 private:
  std::vector<Placement> plan(const Call& call, const Layouts& layouts);
  std::vector<Array> run_on(Device& device, const Call& call,
                            const std::vector<Placement>& placements);

  Budget budget_;
  Random random_{0};
  std::unique_ptr<Device> plain_;
  std::optional<WatchedMemory> memory_;
  std::unique_ptr<Device> device_;
  std::string last_call_;
};

/// Re sum(conj(left) * right)
Real inner_product(const Array& left, const Array& right);

}  // namespace test
