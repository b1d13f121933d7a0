// Devices unlike the usual one, which only the fibers can imitate.

#include <gtest/gtest.h>

#include "core/recording_context.hpp"
#include "support/backends/dispatch.hpp"
#include "support/inputs/array.hpp"

namespace test {
namespace {

using Context = FiberContext<32>;

class WithoutDouble : public testing::Test {
 protected:
  DeviceOf<Context> device{[] {
    gk::DeviceLimits limits = fiber_backend::Runtime<32>::small_device;
    limits.has_double = false;
    return Context(limits);
  }};
};

TEST_F(WithoutDouble, ArithmeticInDoubleIsADeviceError) {
  Array matrix = Array::filled(Type::float64, {2, 2}, 1);
  Array row = Array::filled(Type::float64, {2}, 1);
  Array complex = Array::filled(Type::complex128, {2, 2}, 1);
  Array untouched(Type::float64, {2, 2});
  const RawView a = view_of(matrix);
  const RawView w = view_of(row);
  const RawView out = view_of(untouched);
  const std::function<void()> actions[] = {
      [&] { calls::logcumsumexp(device, a, out, {}); },
      [&] { calls::logcumsumexp_grad(device, a, a, out, {}); },
      [&] { calls::logcumsumexp_jvp(device, a, a, out, {}); },
      [&] { calls::mean(device, view_of(complex), {}); },
      [&] { calls::mean_grad(device, w, out, {.axes = {0}}); },
      [&] { calls::eigh(device, view_of(complex), {}); },
      [&] { calls::eigvalsh(device, a, {}); },
      [&] { calls::eigvalsh_jvp(device, a, a, w); },
      [&] { calls::matrix_exp(device, a); },
      [&] { calls::matrix_function_grad(device, w, a, a, out, {Function::exp}, {}); },
      [&] { calls::eigvalsh_grad(device, a, w, out); },
      [&] { calls::eigh_grad(device, w, a, w, a, out, {}); }};
  for (const auto& action : actions) {
    EXPECT_EQ(
        message_of<gk::DeviceError>(action),
        "gradkern::FiberContext: this device has no double precision, expected float elements");
  }
  EXPECT_TRUE(same_bits(untouched.bytes(), Array(Type::float64, {2, 2}).bytes()));
}

TEST_F(WithoutDouble, FloatsWorkAndDoublesCanBeMoved) {
  Array floats(Type::float32, {2}, {1, 3});
  EXPECT_EQ(Array(Type::float32, calls::mean(device, view_of(floats), {})).real(0), 2);
  Array doubles(Type::float64, {2, 2}, {1, 2, 3, 4});
  EXPECT_EQ(Array(Type::float64, calls::diagonal(device, view_of(doubles), {})).real(1), 4);
}

}  // namespace
}  // namespace test
