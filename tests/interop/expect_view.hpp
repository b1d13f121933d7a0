#pragma once

#include <gtest/gtest.h>

#include <cstdint>

#include "gradkern/core/tensor_view.hpp"

namespace test {

namespace gk = gradkern;

/// Expects `view` to have `shape`, and each element where `address(indices)` says that its owner
/// keeps it. That shows both that nothing was copied and that no axes were swapped.
template <class T, class Address>
void expect_view(const gk::TensorView<T>& view, const gk::Dims& shape, const Address& address) {
  ASSERT_EQ(to_string(view.shape()), to_string(shape));
  ASSERT_EQ(view.strides().size(), shape.size());
  for (std::int64_t flat = 0; flat < view.size(); ++flat) {
    gk::Dims indices = shape;
    const T* element = view.data();
    std::int64_t rest = flat;
    for (int axis = 0; axis < shape.size(); ++axis) {
      indices[axis] = rest % shape[axis];
      rest /= shape[axis];
      element += indices[axis] * view.strides()[axis];
    }
    ASSERT_EQ(element, address(indices)) << "at " << to_string(indices);
  }
}

}  // namespace test
