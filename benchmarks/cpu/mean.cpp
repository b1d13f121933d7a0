// mean and its gradient.

#include <algorithm>
#include <complex>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include "harness.hpp"
#include "layout.hpp"
#include "mean_eigen.hpp"

namespace bench {
namespace {

/// Nothing if an averaged axis lies between two kept ones.
std::optional<PlainEigenMean> as_plain_eigen(const gk::Dims& shape, const gk::Dims& axes) {
  PlainEigenMean plain{1, 1, 1};
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (std::ranges::count(axes, axis) > 0) {
      (plain.kept == 1 ? plain.outer : plain.inner) *= shape[axis];
    } else if (plain.inner == 1) {
      plain.kept *= shape[axis];
    } else {
      return std::nullopt;
    }
  }
  if (plain.kept == 1) std::swap(plain.outer, plain.inner);
  return plain;
}

template <class T>
void add_shape(const gk::Dims& shape, const gk::Dims& axes, Layout layout = Layout::row_major) {
  std::string options;
  for (const std::int64_t axis : axes) {
    options += (options.empty() ? "axes=" : ",") + std::to_string(axis);
  }
  const Case mean("mean", type_name<T>, shape, options + option_for(layout));
  const Case mean_grad("mean_grad", type_name<T>, shape, options + option_for(layout));
  const gk::Dims y_shape = gk::mean_shape(shape, {axes});

  const auto add = [=](const char* contender, auto forward, auto backward) {
    mean.add(contender, [=](Run& run) {
      auto x = random<T>(shape);
      auto y = zeros<T>(y_shape);
      const auto in = view_of(x, layout);
      run.time([&] { forward(in, y); });
      run.check(y);
    });
    mean_grad.add(contender, [=](Run& run) {
      const auto dy = random<T>(y_shape);
      auto dx = zeros<T>(shape);
      const auto out = view_of(dx, layout);
      run.time([&] { backward(dy, out); });
      run.check(dx);
    });
  };
  add(
      "gradkern", [=](auto& x, auto& y) { gk::mean(context(), x, y, {axes}); },
      [=](auto& dy, auto& dx) { gk::mean_grad(context(), dy, dx, {axes}); });
  if constexpr (std::is_same_v<T, float>) {
    if (const auto plain = as_plain_eigen(shape, axes); plain && layout == Layout::row_major) {
      add(
          "eigen", [peer = *plain](auto& x, auto& y) { peer.mean(x.data(), y.data()); },
          [peer = *plain](auto& dy, auto& dx) { peer.mean_grad(dy.data(), dx.data()); });
    }
  }

  mean.add_floor(bytes_of<T>(shape), bytes_of<T>(y_shape));
  mean_grad.add_floor(bytes_of<T>(y_shape), bytes_of<T>(shape));
}

template <class T>
void add_main_shapes() {
  add_shape<T>({64, 256, 32, 32}, {2, 3});
  add_shape<T>({64, 256, 32, 32}, {0, 2, 3});
  add_shape<T>({4096, 4096}, {0});
  add_shape<T>({1 << 22, 4}, {1});
}

template <class T>
void add_awkward_shapes() {
  add_shape<T>({3000001, 3}, {1});
  add_shape<T>({3000001, 3}, {0});
  add_shape<T>({3, 3000001}, {0});
  add_shape<T>({500001, 19}, {1});
  add_shape<T>({3001, 3001}, {0, 1});
  add_shape<T>({3001, 3001}, {1}, Layout::transposed);
  add_shape<T>({100, 2000, 7, 7}, {2, 3});
  add_shape<T>({100, 2000, 7, 7}, {0, 2, 3});
  add_shape<T>({600001, 5, 3}, {1});
  add_shape<T>({4001, 49, 50}, {1});
  add_shape<T>({1500, 2, 1500, 2}, {1, 3});
  add_shape<T>({100, 300, 300}, {0}, Layout::transposed);
  // These fit in a cache.
  add_shape<T>({1000, 1000}, {0});
  add_shape<T>({256, 256}, {1});
}

}  // namespace

void add_cases() {
  add_main_shapes<float>();
  add_awkward_shapes<float>();
  add_main_shapes<gk::float16>();
  add_awkward_shapes<gk::float16>();
  add_main_shapes<gk::bfloat16>();
  add_main_shapes<double>();
  add_main_shapes<std::complex<float>>();
}

}  // namespace bench
