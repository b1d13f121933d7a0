// The launches for a matrix far larger than could be solved here. None of them is run.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <vector>

#include "support/backends/fiber_runtime.hpp"

namespace {

namespace gk = gradkern;

struct IdleRuntime : fiber_backend::Runtime<32> {
  using Runtime::Runtime;
  std::shared_ptr<std::vector<std::int64_t>> groups = std::make_shared<std::vector<std::int64_t>>();

  template <class Kernel>
  void launch(const gk::LaunchShape& shape, const Kernel& /*kernel*/) const {
    groups->push_back(shape.groups);
  }
};

class OneLargeMatrix : public testing::Test {
 protected:
  static constexpr std::int64_t n = 8192;
  static constexpr int units = 8;

  const std::vector<std::int64_t>& groups() const { return *context.runtime().groups; }

  // The memory is never touched.
  gk::DeviceContext<IdleRuntime> context{
      {.sub_group_width = 32,
       .compute_units = units,
       .local_bytes = std::size_t{64} << 10,
       .max_groups = 1 << 30,
       .has_double = true},
      {[](std::size_t bytes, std::size_t alignment) {
         return std::aligned_alloc(alignment, bytes);
       },
       [](void* data, std::size_t, std::size_t) { std::free(data); }}};
  gk::Tensor<float, decltype(context)> a{context, {n, n}};
  gk::Tensor<float, decltype(context)> v{context, {n, n}};
  gk::Tensor<float, decltype(context)> w{context, {n}};
};

TEST_F(OneLargeMatrix, EighFillsTheDeviceAtNearlyEveryStep) {
  gk::eigh(context, a, w, v);
  EXPECT_GT(std::ranges::count_if(groups(), [](std::int64_t count) { return count >= 4 * units; }),
            n);
}

TEST_F(OneLargeMatrix, AProductIsSplitIntoShortLaunches) {
  gk::eigvalsh_grad(context, v, w, a);
  // A work-group computes 64 by 64 entries. A unit does 2^30 multiply-adds in milliseconds.
  EXPECT_LE(std::ranges::max(groups()) * 64 * 64 * n / units, std::int64_t{1} << 30);
  EXPECT_GE(std::ranges::max(groups()), 4 * units);
}

}  // namespace
