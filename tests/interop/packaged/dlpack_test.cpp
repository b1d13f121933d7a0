// Against the real dlpack.h, so these also check the numbers that stand for its codes.

#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include "core/recording_context.hpp"
#include "gradkern/gradkern.hpp"
#include "interop/expect_view.hpp"

namespace test {
namespace {

static_assert(int{gk::DlpackPlace::Cuda} == kDLCUDA && int{gk::DlpackPlace::Rocm} == kDLROCM &&
              int{gk::DlpackPlace::OneApi} == kDLOneAPI);

struct Dlpack : testing::Test {
  template <class T = float>
  std::string refusal() {
    return message_of([&] { return gk::from_dlpack<T>(ctx, tensor); })
        .substr(sizeof("gradkern::from_dlpack:"));
  }

  template <class T>
  void expect_type(DLDataTypeCode code, std::uint8_t bits) {
    tensor.dtype = {static_cast<std::uint8_t>(code), bits, 1};
    EXPECT_NO_THROW(static_cast<void>(gk::from_dlpack<T>(ctx, tensor)));
  }

  gk::CpuContext ctx{1};
  alignas(16) float values[24] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  std::int64_t shape[2] = {2, 3};
  DLTensor tensor{values, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 0};
};

TEST_F(Dlpack, NullStridesMeanRowMajor) {
  expect_view(gk::from_dlpack<float>(ctx, tensor), {2, 3},
              [&](const gk::Dims& at) { return values + 3 * at[0] + at[1]; });
}

TEST_F(Dlpack, StridesCountElementsAndTheOffsetBytes) {
  std::int64_t strides[] = {-1, 4};
  tensor.strides = strides;
  tensor.byte_offset = 8;
  const auto x = gk::from_dlpack<const float>(ctx, DLManagedTensor{tensor, nullptr, nullptr});
  expect_view(x, {2, 3}, [&](const gk::Dims& at) { return values + 2 - at[0] + 4 * at[1]; });
  EXPECT_EQ(gk::diagonal(ctx, x).to_host(), (std::vector<float>{2, 5}));
}

TEST_F(Dlpack, RankZeroNeedsNoShape) {
  tensor.ndim = 0;
  tensor.shape = nullptr;
  expect_view(gk::from_dlpack<float>(ctx, tensor), {}, [&](const gk::Dims&) { return values; });
}

TEST_F(Dlpack, AnOffsetLeavesNullDataNull) {
  tensor.data = nullptr;
  tensor.byte_offset = 64;
  EXPECT_EQ(message_of([&] { return gk::diagonal(ctx, gk::from_dlpack<float>(ctx, tensor)); }),
            "gradkern::diagonal: x has null data, expected memory for shape [2, 3]");
}

TEST_F(Dlpack, EveryElementType) {
  expect_type<bool>(kDLBool, 8);
  expect_type<std::int8_t>(kDLInt, 8);
  expect_type<std::uint64_t>(kDLUInt, 64);
  expect_type<gk::float16>(kDLFloat, 16);
  expect_type<const Eigen::half>(kDLFloat, 16);
  expect_type<gk::bfloat16>(kDLBfloat, 16);
  expect_type<double>(kDLFloat, 64);
  expect_type<std::complex<float>>(kDLComplex, 64);
  expect_type<std::complex<double>>(kDLComplex, 128);
}

TEST_F(Dlpack, RefusesAnotherType) {
  EXPECT_EQ(refusal<std::int32_t>(), "dtype is float32, expected int32");
  EXPECT_EQ(refusal<double>(), "dtype is float32, expected float64");
  tensor.dtype.lanes = 4;
  EXPECT_EQ(refusal(), "dtype is float32x4, expected float32");
  tensor.dtype = {kDLBfloat, 16, 1};
  EXPECT_EQ(refusal<gk::float16>(), "dtype is bfloat16, expected float16");
  tensor.dtype = {kDLFloat8_e4m3, 8, 1};
  EXPECT_EQ(refusal(), "dtype is code 8 with bits 8, expected float32");
}

TEST_F(Dlpack, TakesOnlyMemoryThatTheHostReaches) {
  for (const DLDeviceType type : {kDLCUDAHost, kDLROCMHost, kDLCUDAManaged}) {
    tensor.device.device_type = type;
    EXPECT_EQ(gk::from_dlpack<float>(ctx, tensor).data(), values);
  }
  tensor.device = {kDLCUDA, 1};
  EXPECT_EQ(refusal(),
            "device has type 2 and id 1, expected kDLCPU, kDLCUDAHost, kDLROCMHost or "
            "kDLCUDAManaged");
}

TEST_F(Dlpack, RefusesABadOffsetOrShape) {
  tensor.byte_offset = 2;
  EXPECT_EQ(refusal(), "data with byte_offset 2 is misaligned, expected an address divisible by 4");
  tensor.byte_offset = std::uint64_t{1} << 63;
  EXPECT_EQ(refusal(), "byte_offset is 9223372036854775808, expected under 2^63");
  tensor.shape = nullptr;
  EXPECT_EQ(refusal(), "shape is null, expected 2 extents");
  tensor.ndim = 17;
  EXPECT_EQ(refusal(), "ndim is 17, expected 0 to 16");
  tensor.ndim = -1;
  EXPECT_EQ(refusal(), "ndim is -1, expected 0 to 16");
}

TEST_F(Dlpack, HeedsTheVersionAndTheReadOnlyFlag) {
  DLManagedTensorVersioned managed{
      {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION}, nullptr, nullptr, 0, tensor};
  EXPECT_EQ(gk::from_dlpack<float>(ctx, managed).data(), values);
  managed.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  EXPECT_EQ(gk::from_dlpack<const float>(ctx, managed).data(), values);
  EXPECT_EQ(message_of([&] { return gk::from_dlpack<float>(ctx, managed); }),
            "gradkern::from_dlpack: tensor is read-only, expected a const element type");
  managed.version.major = 2;
  EXPECT_EQ(message_of([&] { return gk::from_dlpack<const float>(ctx, managed); }),
            "gradkern::from_dlpack: tensor has major version 2, expected 1");
}

}  // namespace
}  // namespace test
