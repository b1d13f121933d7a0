// diagonal and its gradient.

#include <algorithm>
#include <complex>
#include <cstdint>
#include <string>
#include <type_traits>

#include "diagonal_eigen.hpp"
#include "harness.hpp"
#include "layout.hpp"

namespace bench {
namespace {

constexpr gk::DiagonalOptions last_two_axes = {.axis1 = 1, .axis2 = 2};

template <class T>
void add_shape(const gk::Dims& shape, const gk::DiagonalOptions& options = last_two_axes,
               Layout layout = Layout::row_major) {
  const std::string described = "offset=" + std::to_string(options.offset) +
                                "/axis1=" + std::to_string(options.axis1) +
                                "/axis2=" + std::to_string(options.axis2) + option_for(layout);
  const Case diagonal("diagonal", type_name<T>, shape, described);
  const Case diagonal_grad("diagonal_grad", type_name<T>, shape, described);
  const gk::Dims y_shape = gk::diagonal_shape(shape, options);

  const auto add = [=](const char* contender, auto forward, auto backward) {
    diagonal.add(contender, [=](Run& run) {
      auto x = random<T>(shape);
      auto y = zeros<T>(y_shape);
      const auto in = view_of(x, layout);
      run.time([&] { forward(in, y); });
      run.check(y);
    });
    diagonal_grad.add(contender, [=](Run& run) {
      const auto dy = random<T>(y_shape);
      auto dx = random<T>(shape);
      const auto out = view_of(dx, layout);
      run.time([&] { backward(dy, out); });
      run.check(dx);
    });
  };
  add(
      "gradkern", [=](auto& x, auto& y) { gk::diagonal(context(), x, y, options); },
      [=](auto& dy, auto& dx) { gk::diagonal_grad(context(), dy, dx, options); });
  const bool matrices_inner = shape.size() == 3 && options.axis1 == 1;
  if constexpr (std::is_same_v<T, float>) {
    if (matrices_inner && shape[1] == shape[2] && options.offset == 0) {
      const PlainEigenDiagonal plain{shape[0], shape[1]};
      add(
          "eigen", [=](auto& x, auto& y) { plain.diagonal(x.data(), y.data()); },
          [=](auto& dy, auto& dx) { plain.diagonal_grad(dy.data(), dx.data()); });
    }
  }

  // Memory is read in whole cache lines, and each element of the diagonal may have its own.
  constexpr std::int64_t line_bytes = 64;
  const std::int64_t y_bytes = bytes_of<T>(y_shape);
  const std::int64_t lines_bytes = bytes_of<char>(y_shape) * line_bytes;
  diagonal.add_floor(matrices_inner ? std::min(lines_bytes, bytes_of<T>(shape)) : y_bytes, y_bytes);
  const bool sparse = lines_bytes < bytes_of<T>(shape);
  diagonal_grad.add_floor(y_bytes, bytes_of<T>(shape), sparse ? Written::zeros : Written::numbers);
}

template <class... Types>
void add_main_shapes() {
  ((add_shape<Types>({16, 1024, 1024}), add_shape<Types>({262144, 8, 8})), ...);
}

}  // namespace

void add_cases() {
  add_main_shapes<float, gk::float16, double, std::complex<double>, std::uint8_t>();
  add_shape<float>({2000001, 2, 2});
  add_shape<float>({1000001, 3, 3});
  add_shape<float>({10001, 33, 33});
  add_shape<float>({1001, 70, 130}, {.offset = 9, .axis1 = 1, .axis2 = 2}, Layout::transposed);
  add_shape<float>({1, 3001, 3001});
  // The batch is innermost, or between the two axes.
  add_shape<float>({8, 8, 262144}, {.axis1 = 0, .axis2 = 1});
  add_shape<float>({128, 128, 1024}, {.axis1 = 0, .axis2 = 1});
  add_shape<float>({100, 1001, 100}, {.axis1 = 0, .axis2 = 2});
  // This fits in a cache.
  add_shape<float>({256, 16, 16});
}

}  // namespace bench
