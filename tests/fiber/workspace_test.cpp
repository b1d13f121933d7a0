#include <gtest/gtest.h>

#include <cstddef>
#include <set>
#include <vector>

#include "support/backends/fiber_runtime.hpp"

namespace {

using Context = gradkern::DeviceContext<fiber_backend::Runtime<32>>;

/// The memory of `depth` operations, each made of the next, and of a kernel inside the last.
std::vector<std::byte*> nested_workspaces(Context& context, int depth) {
  if (depth == 0) return {context.workspace(100)};
  const auto held = context.hold_workspace(100);
  std::vector<std::byte*> blocks = nested_workspaces(context, depth - 1);
  blocks.push_back(held.data());
  return blocks;
}

TEST(DeviceWorkspace, NestsToAnyDepthAndIsThenReused) {
  Context context;
  const std::vector<std::byte*> blocks = nested_workspaces(context, 5);
  EXPECT_EQ(std::set(blocks.begin(), blocks.end()).size(), 6U);
  EXPECT_EQ(nested_workspaces(context, 5), blocks);
}

}  // namespace
