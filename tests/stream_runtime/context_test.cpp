// What CudaContext and HipContext have in common. The host's compiler builds it for each.

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/recording_context.hpp"
#include "support/backends/calls.hpp"
#include "support/harness/device_memory.hpp"

#if defined(GRADKERN_TEST_CUDA)
#include <cuda_runtime_api.h>
#define API(name) cuda##name
#define CONTEXT "gradkern::CudaContext"
#else
#define __HIP_PLATFORM_AMD__  // NOLINT(readability-identifier-naming): hipcc's, for HIP files
#include <hip/hip_runtime_api.h>
#define API(name) hip##name
#define CONTEXT "gradkern::HipContext"
#endif

namespace test {
namespace {

std::unique_ptr<Device> open_device() { return backends().front().open(1, {}); }

int device_count() {
  int count = 0;
  return API(GetDeviceCount)(&count) == API(Success) ? count : 0;
}

TEST(NoDevice, MakingAContextSaysSo) {
  if (device_count() > 0) GTEST_SKIP() << "there is a device; *_VISIBLE_DEVICES=-1 hides it";
  const std::string message = message_of<gk::DeviceError>(open_device);
  EXPECT_TRUE(message.starts_with(CONTEXT ": no device or driver was found: ")) << message;
}

TEST(StreamRuntime, RefusesACallWhileAnotherDeviceIsCurrent) {
  if (device_count() < 2) GTEST_SKIP() << "there is only one device";
  const std::unique_ptr<Device> device = open_device();
  const Argument x(*device, Array(Type::float32, {2}, {1, 3}), {{1}});
  const Argument y(*device, Type::float32, {}, {{}});
  const std::function<void()> actions[] = {[&] { calls::mean(*device, x.view(), y.view(), {}); },
                                           [&] { const DeviceBuffer buffer(*device, 4); },
                                           [&] { x.is_unchanged(); },
                                           [&] { device->synchronize(); }};
  ASSERT_EQ(API(SetDevice)(1), API(Success));
  for (const auto& action : actions) {
    EXPECT_EQ(message_of<gk::DeviceError>(action),
              CONTEXT ": device 1 is current, expected device 0, on which the context was made");
  }
  ASSERT_EQ(API(SetDevice)(0), API(Success));
  EXPECT_TRUE(y.is_unchanged());
  calls::mean(*device, x.view(), y.view(), {});
  EXPECT_EQ(y.fetch().value().real(0), 2);
}

TEST(StreamRuntime, AllocatingAndFreeingDoNotSpoilACapture) {
  const std::unique_ptr<Device> device = open_device();
  std::optional<DeviceBuffer> buffer(std::in_place, *device, 64);
  API(Stream_t) stream = nullptr;
  ASSERT_EQ(API(StreamCreateWithFlags)(&stream, API(StreamNonBlocking)), API(Success));
  ASSERT_EQ(API(StreamBeginCapture)(stream, API(StreamCaptureModeGlobal)), API(Success));
  buffer.emplace(*device, 128);
  buffer.reset();

  auto mode = API(StreamCaptureModeGlobal);
  ASSERT_EQ(API(ThreadExchangeStreamCaptureMode)(&mode), API(Success));
  EXPECT_EQ(mode, API(StreamCaptureModeGlobal)) << "the thread's mode was not restored";
  API(Graph_t) graph = nullptr;
  ASSERT_EQ(API(StreamEndCapture)(stream, &graph), API(Success));
  EXPECT_EQ(API(GraphDestroy)(graph), API(Success));
  EXPECT_EQ(API(StreamDestroy)(stream), API(Success));
}

}  // namespace
}  // namespace test
