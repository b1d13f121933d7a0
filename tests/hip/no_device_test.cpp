#include <gtest/gtest.h>

#include <string>

#include "support/device.hpp"

TEST(NoDevice, MakingAContextSaysSo) {
  try {
    test::backends().front().open(1, {});
    GTEST_SKIP() << "there is a device; HIP_VISIBLE_DEVICES=-1 hides it";
  } catch (const gradkern::DeviceError& error) {
    const std::string message = error.what();
    EXPECT_TRUE(message.starts_with("gradkern::HipContext: no device or driver was found: "))
        << message;
  }
}
