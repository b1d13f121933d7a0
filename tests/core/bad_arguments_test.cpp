#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "core/recording_context.hpp"
#include "gradkern/ops/diagonal.hpp"
#include "gradkern/ops/eigh.hpp"
#include "gradkern/ops/eigh_grad.hpp"
#include "gradkern/ops/eigh_jvp.hpp"
#include "gradkern/ops/logcumsumexp.hpp"
#include "gradkern/ops/matrix_function.hpp"
#include "gradkern/ops/mean.hpp"

namespace test {
namespace {

using gk::Dims;
using View = gk::TensorView<float>;
using Views = std::vector<View>;

constexpr std::int64_t highest = std::numeric_limits<std::int64_t>::max();
constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();

struct Operation {
  std::string name;
  /// The names and shapes of a good call's arguments, inputs first.
  std::vector<std::pair<std::string, Dims>> arguments;
  std::size_t inputs;
  void (*call)(RecordingContext& ctx, const Views& views);
};

std::vector<Operation> all_operations() {
  using C = RecordingContext;
  const Dims matrices{2, 3, 3};
  const Dims vectors{2, 3};
  return {{"logcumsumexp",
           {{"x", vectors}, {"y", vectors}},
           1,
           [](C& ctx, const Views& a) { gk::logcumsumexp(ctx, a[0], a[1]); }},
          {"logcumsumexp_grad",
           {{"x", vectors}, {"dy", vectors}, {"dx", vectors}},
           2,
           [](C& ctx, const Views& a) { gk::logcumsumexp_grad(ctx, a[0], a[1], a[2]); }},
          {"logcumsumexp_jvp",
           {{"x", vectors}, {"tx", vectors}, {"ty", vectors}},
           2,
           [](C& ctx, const Views& a) { gk::logcumsumexp_jvp(ctx, a[0], a[1], a[2]); }},
          {"mean",
           {{"x", matrices}, {"y", vectors}},
           1,
           [](C& ctx, const Views& a) { gk::mean(ctx, a[0], a[1], {.axes = {1}}); }},
          {"mean_grad",
           {{"dy", vectors}, {"dx", matrices}},
           1,
           [](C& ctx, const Views& a) { gk::mean_grad(ctx, a[0], a[1], {.axes = {1}}); }},
          {"diagonal",
           {{"x", matrices}, {"y", vectors}},
           1,
           [](C& ctx, const Views& a) { gk::diagonal(ctx, a[0], a[1], {0, 1, 2}); }},
          {"diagonal_grad",
           {{"dy", vectors}, {"dx", matrices}},
           1,
           [](C& ctx, const Views& a) { gk::diagonal_grad(ctx, a[0], a[1], {0, 1, 2}); }},
          {"eigh",
           {{"a", matrices}, {"w", vectors}, {"v", matrices}},
           1,
           [](C& ctx, const Views& a) { gk::eigh(ctx, a[0], a[1], a[2]); }},
          {"eigvalsh",
           {{"a", matrices}, {"w", vectors}},
           1,
           [](C& ctx, const Views& a) { gk::eigvalsh(ctx, a[0], a[1]); }},
          {"eigvalsh_grad",
           {{"v", matrices}, {"dw", vectors}, {"da", matrices}},
           2,
           [](C& ctx, const Views& a) { gk::eigvalsh_grad(ctx, a[0], a[1], a[2]); }},
          {"eigh_grad",
           {{"w", vectors}, {"v", matrices}, {"dw", vectors}, {"dv", matrices}, {"da", matrices}},
           4,
           [](C& ctx, const Views& a) { gk::eigh_grad(ctx, a[0], a[1], a[2], a[3], a[4]); }},
          {"eigvalsh_jvp",
           {{"v", matrices}, {"ta", matrices}, {"tw", vectors}},
           2,
           [](C& ctx, const Views& a) { gk::eigvalsh_jvp(ctx, a[0], a[1], a[2]); }},
          {"eigh_jvp",
           {{"w", vectors}, {"v", matrices}, {"ta", matrices}, {"tw", vectors}, {"tv", matrices}},
           3,
           [](C& ctx, const Views& a) { gk::eigh_jvp(ctx, a[0], a[1], a[2], a[3], a[4]); }},
          {"matrix_function",
           {{"a", matrices}, {"out", matrices}, {"w", vectors}, {"v", matrices}},
           1,
           [](C& ctx, const Views& a) {
             gk::matrix_function(ctx, a[0], a[1], a[2], a[3], gk::fn::Exp{});
           }},
          {"matrix_function_grad",
           {{"w", vectors}, {"v", matrices}, {"dout", matrices}, {"da", matrices}},
           3,
           [](C& ctx, const Views& a) {
             gk::matrix_function_grad(ctx, a[0], a[1], a[2], a[3], gk::fn::Exp{});
           }}};
}

class BadArguments : public testing::Test {
 protected:
  /// Row-major, in memory of its own.
  View fresh(const Dims& shape) { return {blocks_.emplace_back(64).data() + 32 - 9, shape}; }

  /// No problem reaches the back end, so nothing can have been written.
  void expect_refused(const std::function<void()>& action, const std::string& words) {
    const int problems = ctx.problems;
    EXPECT_PRED_FORMAT2(testing::IsSubstring, words, message_of(action));
    EXPECT_EQ(ctx.problems, problems);
  }

  /// Calls `visit(operation, good views, k)` for each argument k of each operation.
  void for_each_argument(const std::function<void(const Operation&, Views, std::size_t)>& visit) {
    for (const Operation& operation : all_operations()) {
      Views views;
      for (const auto& argument : operation.arguments) views.push_back(fresh(argument.second));
      const int problems = ctx.problems;
      operation.call(ctx, views);
      ASSERT_EQ(ctx.problems, problems + 1);
      for (std::size_t k = 0; k < views.size(); ++k) visit(operation, views, k);
    }
  }

  /// Each argument in turn is spoiled, and the message must give its name followed by `words`.
  void expect_each_refused(View (*spoil)(const View&), const std::string& words) {
    for_each_argument([&](const Operation& operation, Views views, std::size_t k) {
      views[k] = spoil(views[k]);
      expect_refused([&] { operation.call(ctx, views); },
                     "gradkern::" + operation.name + ": " + operation.arguments[k].first + words);
    });
  }

  RecordingContext ctx;

 private:
  std::vector<std::vector<float>> blocks_;
};

Dims with_first(Dims dims, std::int64_t value) {
  dims[0] = value;
  return dims;
}

TEST_F(BadArguments, NullData) {
  expect_each_refused([](const View& view) { return View(nullptr, view.shape()); },
                      " has null data, expected memory for shape [2, 3");
}

TEST_F(BadArguments, MisalignedData) {
  expect_each_refused(
      [](const View& view) {
        return View(reinterpret_cast<float*>(reinterpret_cast<char*>(view.data()) + 2),
                    view.shape());
      },
      " is misaligned, expected an address divisible by 4");
}

TEST_F(BadArguments, TooFewStrides) {
  expect_each_refused([](const View& view) { return View(view.data(), view.shape(), {1}); },
                      " has strides [1], expected one for each axis of [2, 3");
}

TEST_F(BadArguments, NegativeExtent) {
  expect_each_refused(
      [](const View& view) { return View(view.data(), with_first(view.shape(), -2)); },
      " has extents [-2, 3");
}

TEST_F(BadArguments, SizeThatOverflows) {
  expect_each_refused(
      [](const View& view) { return View(view.data(), with_first(view.shape(), highest / 4)); },
      " has extents [2305843009213693951, 3");
  expect_refused([&] { gk::mean(ctx, View(nullptr, {0, highest, 2}), fresh({})); }, "overflows");
}

TEST_F(BadArguments, StrideThatOverflows) {
  for_each_argument([&](const Operation& operation, Views views, std::size_t k) {
    for (const std::int64_t stride : {highest, highest / 4, lowest}) {
      views[k] = {views[k].data(), views[k].shape(), with_first(views[k].strides(), stride)};
      expect_refused([&] { operation.call(ctx, views); }, "reach overflows");
    }
  });
}

TEST_F(BadArguments, ShapesThatDisagree) {
  for_each_argument([&](const Operation& operation, Views views, std::size_t k) {
    views[k] = {views[k].data(), with_first(views[k].shape(), 1)};
    for (const char* words : {" has shape [", "], expected [", "[1, 3", "[2, 3"}) {
      expect_refused([&] { operation.call(ctx, views); }, words);
    }
  });
}

TEST_F(BadArguments, OutputThatRepeatsItsElements) {
  for_each_argument([&](const Operation& operation, Views views, std::size_t k) {
    for (const std::int64_t stride : {0, 1}) {
      views[k] = {views[k].data(), views[k].shape(), with_first(views[k].strides(), stride)};
      if (k < operation.inputs) {
        EXPECT_NO_THROW(operation.call(ctx, views));
      } else {
        expect_refused(
            [&] { operation.call(ctx, views); },
            operation.name + ": output " + operation.arguments[k].first + " has strides");
      }
    }
  });
}

TEST_F(BadArguments, OutputThatOverlapsAnotherArgument) {
  for_each_argument([&](const Operation& operation, Views views, std::size_t k) {
    const View own = views[k];
    for (std::size_t other = 0; k >= operation.inputs && other < k; ++other) {
      // The same start, one element in, its last element alone, and its first alone.
      for (const std::int64_t shift :
           {std::int64_t{0}, std::int64_t{1}, views[other].size() - 1, 1 - own.size()}) {
        views[k] = {views[other].data() + shift, own.shape()};
        expect_refused([&] { operation.call(ctx, views); },
                       operation.name + ": output " + operation.arguments[k].first + " overlaps " +
                           operation.arguments[other].first + ", expected separate memory");
      }
    }
  });
}

TEST_F(BadArguments, OverlapThroughOtherStrides) {
  float* data = fresh({}).data();
  const auto scan = [&](const View& x, const View& y) {
    return [=, this] { gk::logcumsumexp(ctx, x, y); };
  };
  expect_refused(scan({data, {6}}, {data + 5, {6}, {-1}}), "output y overlaps x");
  expect_refused(scan({data, {2, 3}}, {data + 2, {2, 3}, {1, 2}}), "output y overlaps x");
  expect_refused(scan({data, {4}, {2}}, {data, {4}, {3}}), "output y overlaps x");
  expect_refused(scan({data + 2, {4}, {0}}, {data, {4}}), "output y overlaps x");
}

TEST_F(BadArguments, DisjointBlocksOfOneBufferAreAccepted) {
  float* data = fresh({}).data();
  gk::logcumsumexp(ctx, View(data, {6}), View(data + 6, {6}));
  gk::logcumsumexp(ctx, View(data + 5, {6}, {-1}), View(data + 6, {6}));
  gk::logcumsumexp(ctx, View(data, {6}, {2}), View(data + 1, {6}, {2}));
  gk::logcumsumexp(ctx, View(data, {3, 2}, {4, 1}), View(data + 2, {3, 2}, {4, 1}));
  // Inputs may share memory, and an axis of one element may have any stride.
  gk::logcumsumexp_grad(ctx, View(data, {1, 3}), View(data, {1, 3}, {lowest, 1}),
                        View(data + 3, {1, 3}, {0, 1}), {.axis = 0, .reverse = true});
  EXPECT_EQ(ctx.problems, 5);
}

TEST_F(BadArguments, EmptyTensorsMayBeNullAndHaveAnyStrides) {
  const View empty(nullptr, {0, 3, 3}, {0, lowest, highest});
  const View values(nullptr, {0, 3}, {0, 0});
  gk::logcumsumexp(ctx, empty, empty, {.reverse = true});
  gk::logcumsumexp(ctx, empty, View(nullptr, {0}, {highest}), {.flatten = true});
  gk::mean(ctx, empty, values, {.axes = {1}});
  gk::diagonal(ctx, empty, values, {0, 1, 2});
  gk::diagonal_grad(ctx, values, empty, {0, 1, 2});
  gk::eigh(ctx, empty, values, empty);
  gk::eigh_grad(ctx, values, empty, values, empty, empty);
  EXPECT_EQ(ctx.problems, 0);
}

TEST_F(BadArguments, LogcumsumexpOptions) {
  const View x = fresh({2, 3});
  expect_refused([&] { gk::logcumsumexp(ctx, x, fresh({2, 3}), {.axis = -3}); },
                 "gradkern::logcumsumexp: axis is -3, expected an axis from -2 to 1");
  expect_refused([&] { gk::logcumsumexp_grad(ctx, x, x, fresh({2, 3}), {.axis = 1LL << 32}); },
                 "gradkern::logcumsumexp_grad: axis is 4294967296, expected an axis from -2 to 1");
  expect_refused([&] { gk::logcumsumexp(ctx, fresh({}), fresh({}), {.axis = 1}); },
                 "axis is 1, expected an axis from -1 to 0");
  expect_refused([&] { gk::logcumsumexp(ctx, x, fresh({3, 2}), {.flatten = true}); },
                 "y has shape [3, 2], expected [6] or [2, 3]");
  expect_refused([&] { gk::logcumsumexp_grad(ctx, x, x, fresh({6}), {.flatten = true}); },
                 "dx has shape [6], expected [2, 3]");
  expect_refused([&] { gk::logcumsumexp_jvp(ctx, x, fresh({6}), fresh({6}), {.flatten = true}); },
                 "gradkern::logcumsumexp_jvp: tx has shape [6], expected [2, 3]");
}

TEST_F(BadArguments, MeanOptions) {
  const View x = fresh({2, 3});
  expect_refused([&] { gk::mean(ctx, x, fresh({3}), {.axes = {0, 0}}); },
                 "gradkern::mean: axes [0, 0] repeats axis 0, expected each once");
  expect_refused([&] { gk::mean_grad(ctx, fresh({2}), x, {.axes = {1, -1}}); },
                 "gradkern::mean_grad: axes [1, -1] repeats axis 1, expected each once");
  expect_refused([&] { gk::mean(ctx, x, fresh({3}), {.axes = {0, 2}}); },
                 "an entry of axes is 2, expected an axis from -2 to 1");
  expect_refused([&] { gk::mean(ctx, fresh({}), fresh({}), {.axes = {0, -1}}); }, "repeats axis 0");
  expect_refused([&] { gk::mean(ctx, x, fresh({3}), {.axes = {0}, .keepdim = true}); },
                 "y has shape [3], expected [1, 3]");
}

TEST_F(BadArguments, DiagonalOptions) {
  const View x = fresh({2, 3});
  expect_refused([&] { gk::diagonal(ctx, fresh({3}), fresh({3})); },
                 "gradkern::diagonal: x has shape [3], expected rank 2 or more");
  expect_refused([&] { gk::diagonal(ctx, x, fresh({2}), {.axis1 = lowest}); },
                 "axis1 is -9223372036854775808, expected an axis from -2 to 1");
  expect_refused([&] { gk::diagonal_grad(ctx, fresh({2}), x, {.axis2 = 2}); },
                 "gradkern::diagonal_grad: axis2 is 2, expected an axis from -2 to 1");
  expect_refused([&] { static_cast<void>(gk::diagonal_view(x, {.axis2 = -2})); },
                 "gradkern::diagonal_view: axis1 and axis2 are both axis 0, expected two");
}

TEST_F(BadArguments, EighOptions) {
  const View a = fresh({2, 3, 3});
  const View w = fresh({2, 3});
  const View out = fresh({2, 3, 3});
  std::int32_t codes[2];
  const auto solve = [&](const gk::TensorView<std::int32_t>& status) {
    return [=, this] { gk::eigh(ctx, a, w, out, {.status = status}); };
  };
  expect_refused(solve({codes, {2, 1}}), "gradkern::eigh: status has shape [2, 1], expected [2]");
  expect_refused(solve({nullptr, {2}}), "status has null data");
  expect_refused(solve({codes, {2}, {0}}), "output status has strides [0]");
  expect_refused(solve({reinterpret_cast<std::int32_t*>(w.data() + 1), {2}}), "status overlaps w");
  expect_refused([&] { gk::eigvalsh(ctx, fresh({3}), fresh({})); },
                 "gradkern::eigvalsh: a has shape [3], expected square matrices [..., n, n]");
  expect_refused([&] { gk::eigvalsh(ctx, a, w, {.uplo = static_cast<gk::Uplo>(2)}); },
                 "uplo is 2, expected Uplo::lower or Uplo::upper");

  const auto differentiate = [&](const gk::EighGradOptions& options) {
    return [=, this] { gk::eigh_grad(ctx, w, a, w, a, out, options); };
  };
  expect_refused(differentiate({.status = gk::TensorView(codes, {})}),
                 "gradkern::eigh_grad: status has shape [], expected [2]");
  expect_refused(differentiate({-0.5}), "broadening is -0.5, expected a finite number, 0 or more");
  expect_refused(differentiate({-1e-30}), "broadening is -1e-30,");
  expect_refused(differentiate({std::numeric_limits<double>::infinity()}), "broadening is inf");
  expect_refused(differentiate({std::numeric_limits<double>::quiet_NaN()}), "broadening is nan");
}

TEST_F(BadArguments, ReturningFormsNameTheOperationAndLeakNothing) {
  const View negative(nullptr, {-1, 2, 2});
  const View null(nullptr, {2, 2});
  expect_refused([&] { static_cast<void>(gk::mean(ctx, negative)); }, "mean: x has extents");
  expect_refused([&] { static_cast<void>(gk::logcumsumexp(ctx, null)); },
                 "logcumsumexp: x has null");
  expect_refused([&] { static_cast<void>(gk::diagonal(ctx, negative)); },
                 "diagonal: x has extents");
  expect_refused([&] { static_cast<void>(gk::eigh(ctx, null)); }, "eigh: a has null data");
  expect_refused([&] { static_cast<void>(gk::eigvalsh(ctx, negative)); },
                 "eigvalsh: a has extents");
  EXPECT_EQ(*ctx.memory.blocks, 0);
}

}  // namespace
}  // namespace test
