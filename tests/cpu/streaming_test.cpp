// Outputs so large that the CPU kernels write them past the caches.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "gradkern/gradkern.hpp"

namespace {

namespace gk = gradkern;
using Index = std::int64_t;

constexpr float untouched = -1;

/// 1, 2, 3, ...
std::vector<float> numbered(Index count) {
  std::vector<float> values(static_cast<std::size_t>(count));
  std::iota(values.begin(), values.end(), 1.0F);
  return values;
}

/// Has `write` fill a misaligned [a, b, c] view with `gap` elements after each row, and compares
/// every element of the buffer, the gaps included.
template <class Write, class Expected>
void check_output(const gk::Dims& shape, Index gap, const Write& write, const Expected& expected) {
  const Index pitch = shape[2] + gap;
  std::vector<float> buffer(static_cast<std::size_t>(shape[0] * shape[1] * pitch + 2), untouched);
  write(gk::TensorView<float>(buffer.data() + 1, shape, {shape[1] * pitch, pitch, 1}));

  Index wrong = 0;
  const float* next = buffer.data() + 1;
  for (Index a = 0; a < shape[0]; ++a) {
    for (Index b = 0; b < shape[1]; ++b) {
      for (Index c = 0; c < pitch; ++c) {
        wrong += *next++ != (c < shape[2] ? expected(a, b, c) : untouched) ? 1 : 0;
      }
    }
  }
  EXPECT_EQ(wrong, 0) << to_string(shape) << ", gap " << gap;
  EXPECT_EQ(buffer.front(), untouched);
  EXPECT_EQ(buffer.back(), untouched);
}

TEST(StreamWriter, JoinsPiecesOfAnyLengthAtAnyAddress) {
  std::vector<std::byte> source(1024);
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = static_cast<std::byte>(i % 251 + 1);
  for (Index start = 0; start < 64; ++start) {
    for (Index length = 0; length < 200; ++length) {
      std::vector<std::byte> written(source.size());
      std::vector<std::byte> expected(source.size());
      {
        gk::detail::cpu::StreamWriter writer;
        for (const Index first : {start, start + length, start + 2 * length + 1}) {
          writer.write(written.data() + first, source.data() + first, length);
          std::copy_n(source.data() + first, length, expected.data() + first);
        }
      }
      ASSERT_TRUE(written == expected) << "start " << start << ", length " << length;
    }
  }
}

TEST(Streaming, MeanGrad) {
  gk::CpuContext context(2);
  for (const gk::Dims& shape : {gk::Dims{1, 25'200'003, 1},
                                {8'400'001, 3, 1},
                                {25'201, 1001, 1},
                                {1'700'001, 5, 3},
                                {3, 2'800'001, 3},
                                {2, 4201, 3001},
                                {61, 601, 701}}) {
    const std::vector<float> dy = numbered(shape[0] * shape[2]);
    const auto write = [&](const gk::TensorView<float>& dx) {
      gk::mean_grad(context, gk::TensorView<const float>(dy.data(), {shape[0], shape[2]}), dx,
                    {.axes = {1}});
    };
    const auto expected = [&](Index a, Index /*b*/, Index c) {
      return static_cast<float>(static_cast<double>(a * shape[2] + c + 1) /
                                static_cast<double>(shape[1]));
    };
    check_output(shape, 0, write, expected);
    if (shape[2] > 100) check_output(shape, 1, write, expected);
  }
}

TEST(Streaming, DiagonalGrad) {
  gk::CpuContext context(2);
  for (const gk::Dims& shape : {gk::Dims{1'700'001, 3, 5}, {1301, 99, 101}, {1, 3601, 3603}}) {
    const Index length = shape[1];
    const std::vector<float> dy = numbered(shape[0] * length);
    const auto write = [&](const gk::TensorView<float>& dx) {
      gk::diagonal_grad(context, gk::TensorView<const float>(dy.data(), {shape[0], length}), dx,
                        {.offset = 1, .axis1 = 1, .axis2 = 2});
    };
    const auto expected = [&](Index a, Index b, Index c) {
      return c == b + 1 ? static_cast<float>(a * length + b + 1) : 0.0F;
    };
    check_output(shape, 0, write, expected);
    if (shape[2] > 100) check_output(shape, 1, write, expected);
  }
}

}  // namespace
