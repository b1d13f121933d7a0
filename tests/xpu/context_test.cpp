#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <future>
#include <optional>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include "gradkern/xpu.hpp"

namespace {

namespace gk = gradkern;
using Floats = gk::Tensor<float, gk::XpuContext>;

template <class Call>
testing::AssertionResult throws_device_error(const Call& call, const std::string& text) {
  try {
    call();
  } catch (const gk::DeviceError& error) {
    const std::string message = error.what();
    if (message.starts_with("gradkern::XpuContext: ") && message.find(text) != std::string::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << message;
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// Commands wait for the event until `open`, so one that ignores the queue's order runs first.
class Gate {
 public:
  explicit Gate(sycl::queue& queue)
      : event_(queue.submit([&](sycl::handler& handler) {
          handler.host_task([opened = opened_.get_future().share()] { opened.wait(); });
        })) {}

  const sycl::event& event() const { return event_; }

  void open() {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));  // time for such a one to finish
    opened_.set_value();
  }

 private:
  std::promise<void> opened_;
  sycl::event event_;
};

class Xpu : public testing::Test {
 protected:
  void SetUp() override { device = gk::XpuContext().stream().get_device(); }

  /// The caller writes x, gradkern computes y from it, and the caller reads y, all without waiting.
  static void expect_stream_order(sycl::queue queue) {
    gk::XpuContext context(queue);
    Floats x(context, {3, 3});
    Floats diagonal(context, {3});
    Floats y(context, {3, 3});
    const auto keep_diagonal = [&] {
      gk::diagonal(context, x, diagonal);
      gk::diagonal_grad(context, diagonal, y);
    };
    x.copy_from_host(std::vector<float>(9, -1));
    keep_diagonal();  // compiles the kernels, which would hide a race behind its delay
    context.synchronize();

    const std::vector<float> input = {1, 2, 3, 4, 5, 6, 7, 8, 9};
    std::vector<float> output(9);
    Gate gate(queue);
    queue.copy(input.data(), x.data(), 9, gate.event());
    keep_diagonal();  // would never return if it waited for the queue
    // Not queue.copy, which icpx 2025.3 lets past a barrier that is waiting for a host task.
    queue.submit([&](sycl::handler& handler) { handler.copy(y.data(), output.data(), 9); });
    gate.open();
    context.synchronize();
    EXPECT_EQ(output, (std::vector<float>{1, 0, 0, 0, 5, 0, 0, 0, 9}));
  }

  template <class Half>
  void expect_mean_of() {
    gk::XpuContext context;
    gk::Tensor<Half, gk::XpuContext> x(context, {3});
    x.copy_from_host(std::vector{Half(1.0F), Half(2.5F), Half(-8.0F)});
    EXPECT_EQ(static_cast<float>(gk::mean(context, x).to_host().at(0)), -1.5F);
  }

  std::optional<sycl::device> device;
};

TEST(NoDevice, MakingAContextSaysSo) {
  if (!sycl::device::get_devices().empty()) {
    GTEST_SKIP() << "there is a device; ONEAPI_DEVICE_SELECTOR='!*:*' hides it";
  }
  EXPECT_TRUE(throws_device_error([] { gk::XpuContext(); }, "no device or driver was found"));
}

TEST_F(Xpu, KeepsTheOrderOfAnInOrderQueue) {
  expect_stream_order(sycl::queue(*device, sycl::property::queue::in_order()));
}

TEST_F(Xpu, ActsAsAStreamOnAnOutOfOrderQueue) { expect_stream_order(sycl::queue(*device)); }

TEST_F(Xpu, FreesATensorOnlyAfterQueuedWork) {
  sycl::queue queue(*device);
  const gk::XpuContext context(queue);
  std::optional<Floats> x(std::in_place, context, gk::Dims{1});
  Gate gate(queue);
  const sycl::event written = queue.memset(x->data(), 0, sizeof(float), gate.event());
  const std::jthread opener([&] { gate.open(); });
  x.reset();
  EXPECT_EQ(written.get_info<sycl::info::event::command_execution_status>(),
            sycl::info::event_command_status::complete);
}

TEST_F(Xpu, AllocatesDeviceMemory) {
  const gk::XpuContext context;
  const Floats x(context, {1});
  EXPECT_EQ(sycl::get_pointer_type(x.data(), context.stream().get_context()),
            sycl::usm::alloc::device);
}

TEST_F(Xpu, TakesOnlyItsOwnUsmThroughDlpack) {
  const gk::XpuContext context;
  const Floats on_device(context, {2});
  const float on_host = 0;
  const auto reaches = [&](int type, const float* data) {
    return gk::dlpack_traits<gk::XpuContext>::reaches(context, {type, 0, data});
  };
  EXPECT_TRUE(reaches(gk::DlpackPlace::OneApi, on_device.data() + 1));
  EXPECT_TRUE(reaches(gk::DlpackPlace::OneApi, nullptr));
  EXPECT_FALSE(reaches(gk::DlpackPlace::OneApi, &on_host));
  EXPECT_FALSE(reaches(gk::DlpackPlace::Cuda, on_device.data()));
}

TEST_F(Xpu, ReportsAFailedAllocation) {
  const gk::XpuContext context;
  EXPECT_TRUE(throws_device_error([&] { Floats(context, {std::int64_t{1} << 58}); },
                                  "allocating 1152921504606846976 bytes failed"));
}

TEST_F(Xpu, ReportsAnAsynchronousErrorOnce) {
  const gk::XpuContext context;
  context.stream().submit([](sycl::handler& handler) {
    handler.host_task([] { throw sycl::exception(sycl::errc::runtime, "planted"); });
  });
  EXPECT_TRUE(throws_device_error([&] { context.synchronize(); }, "planted"));
  EXPECT_NO_THROW(context.synchronize());
}

TEST_F(Xpu, NamesASubGroupWidthThatTheDeviceLacks) {
  EXPECT_TRUE(throws_device_error([&] { gk::detail::xpu::query_limits(*device, 48); },
                                  "expected one of 48"));
}

/// Answers as a sycl::device does.
struct ImitatedDevice {
  std::uint32_t vendor;
  bool gpu;
  std::uint32_t compute_units;
  /// 0 if the driver doesn't say.
  std::uint32_t engines_per_core;

  bool is_gpu() const { return gpu; }
  bool has(sycl::aspect /*aspect*/) const { return engines_per_core > 0; }
  template <class Query>
  std::uint32_t get_info() const {
    if (std::is_same_v<Query, sycl::info::device::vendor_id>) return vendor;
    return std::is_same_v<Query, sycl::info::device::max_compute_units> ? compute_units
                                                                        : engines_per_core;
  }
};

TEST(XpuLimits, CountTheCoresOfIntelsGpusAndNotTheirVectorEngines) {
  using gk::detail::xpu::count_cores;
  constexpr std::uint32_t intel = 0x8086;
  constexpr std::uint32_t nvidia = 0x10de;
  EXPECT_EQ(count_cores(ImitatedDevice{intel, true, 512, 16}), 32);  // Arc A770
  EXPECT_EQ(count_cores(ImitatedDevice{intel, true, 448, 0}), 56);   // Max 1100
  EXPECT_EQ(count_cores(ImitatedDevice{intel, false, 16, 0}), 16);
  EXPECT_EQ(count_cores(ImitatedDevice{nvidia, true, 132, 0}), 132);
}

TEST_F(Xpu, TakesSyclsHalf) { expect_mean_of<sycl::half>(); }

#if defined(SYCL_IMPLEMENTATION_ONEAPI)
TEST_F(Xpu, TakesSyclsBfloat16) { expect_mean_of<sycl::ext::oneapi::bfloat16>(); }
#endif

}  // namespace
