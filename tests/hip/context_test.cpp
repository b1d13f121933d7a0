#include <concepts>
#include <string>

#include "gradkern/hip.hpp"

namespace gk = gradkern;

// Checked in each architecture's compiler pass.
static_assert(gk::Context<gk::HipContext>);
static_assert(std::same_as<gk::element_traits<__half>::format, gk::float16>);
static_assert(std::same_as<gk::element_traits<hip_bfloat16>::format, gk::bfloat16>);

#if defined(__gfx90a__)
static_assert(gk::detail::hip::Wavefront::width == 64);
#elif defined(__gfx1030__)
static_assert(gk::detail::hip::Wavefront::width == 32);
#endif

// GoogleTest's std::map crashes the device pass of hipcc 5.2.
#if !defined(__HIP_DEVICE_COMPILE__)
#include <gtest/gtest.h>

TEST(NoDevice, MakingAContextSaysSo) {
  int count = 0;
  if (hipGetDeviceCount(&count) == hipSuccess && count > 0) {
    GTEST_SKIP() << "there is a device; HIP_VISIBLE_DEVICES=-1 hides it";
  }
  try {
    const gk::HipContext context;
    FAIL() << "made a context without a device";
  } catch (const gk::DeviceError& error) {
    EXPECT_TRUE(std::string(error.what())
                    .starts_with("gradkern::HipContext: no device or driver was found: "))
        << error.what();
  }
}

#endif
