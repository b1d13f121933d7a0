#include <complex>
#include <cstdint>
#include <string>

#include "gradkern/cuda.cuh"
#include "harness.cuh"

namespace {

namespace gk = gradkern;
using namespace gpu_benchmark;

struct Shape {
  gk::Dims x;
  gk::DiagonalOptions options;
  bool transposed = false;
};

const Shape shapes[] = {
    {{128, 1024, 1024}, {0, 1, 2}},
    {{1 << 21, 8, 8}, {0, 1, 2}},
    // Odd sizes, and other places for the two axes.
    {{14913081, 3, 3}, {0, 1, 2}},
    {{13157, 101, 101}, {-2, 1, 2}},
    {{11585, 11585}, {1, 0, 1}},
    {{64, 64, 32768}, {0, 0, 1}},
    {{131072, 32, 32}, {0, 1, 2}, true},
};

template <class T>
void time_shape(Harness& harness, gk::CudaContext& context, const Shape& shape) {
  const gk::DiagonalOptions& options = shape.options;
  const gk::Dims y_shape = gk::diagonal_shape(shape.x, options);
  const std::int64_t x_count = gk::detail::element_count(shape.x);
  const std::int64_t y_count = gk::detail::element_count(y_shape);
  constexpr std::int64_t size = sizeof(T);
  const std::string text =
      "offset=" + std::to_string(options.offset) + " axis1=" + std::to_string(options.axis1) +
      " axis2=" + std::to_string(options.axis2) + (shape.transposed ? " transposed=1" : "");
  const Case forward{"diagonal", type_name<T>(), shape.x, text, 2 * y_count * size};
  const Case backward{"diagonal_grad", type_name<T>(), shape.x, text, (x_count + y_count) * size,
                      Floor::fill};
  if (!harness.selected(forward) && !harness.selected(backward)) return;

  const Rotation<T> x(x_count);
  const Rotation<T> y(y_count);
  const gk::Dims strides = strides_of(shape.x, shape.transposed);
  const auto x_view = [&](int turn) { return gk::TensorView<T>(x[turn], shape.x, strides); };
  const auto y_view = [&](int turn) { return gk::TensorView<T>(y[turn], y_shape); };
  if (harness.selected(forward)) {
    harness.measure(forward,
                    [&](int turn) { gk::diagonal(context, x_view(turn), y_view(turn), options); });
  }
  if (harness.selected(backward)) {
    harness.measure(backward, [&](int turn) {
      gk::diagonal_grad(context, y_view(turn), x_view(turn), options);
    });
  }
}

template <class... Types>
void time_types(Harness& harness) {
  gk::CudaContext context;
  for (const Shape& shape : shapes) (time_shape<Types>(harness, context, shape), ...);
}

}  // namespace

int main(int argc, char** argv) { return run(argc, argv, time_types<float, gk::float16, double>); }
