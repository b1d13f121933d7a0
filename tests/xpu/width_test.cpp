// A compiler that doesn't give the sub-groups that a kernel asks for, as AdaptiveCpp may not.

#include <gtest/gtest.h>

#include <cstdint>
#include <sycl/sycl.hpp>
#include <vector>

// NOLINTNEXTLINE(readability-identifier-naming): it replaces the attribute
#define reqd_sub_group_size(width) reqd_sub_group_size(8)
#include "core/recording_context.hpp"
#include "gradkern/xpu.hpp"

namespace {

/// Of this file alone, so that no other file's kernel is compiled with that attribute.
struct Clear {
  static constexpr int max_threads = 32;
  float* data;

  template <class Thread>
  void operator()(const Thread& /*thread*/, std::int64_t /*group*/) const {
    *data = 0;
  }
};

TEST(XpuWidth, AnotherThanWasAskedForIsAnErrorAndWritesNothing) {
  const gradkern::XpuContext context;
  gradkern::Tensor<float, gradkern::XpuContext> x(context, {1});
  x.copy_from_host(std::vector{1.0F});
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_EQ(test::message_of<gradkern::DeviceError>(
                  [&] { context.launch({1, Clear::max_threads}, Clear{x.data()}); }),
              "gradkern::XpuContext: the SYCL compiler gave a kernel sub-groups of 8, expected the "
              "32 that reqd_sub_group_size asks for");
  }
  EXPECT_EQ(x.to_host(), std::vector{1.0F});
}

}  // namespace
