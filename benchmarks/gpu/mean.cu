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
  gk::Dims axes;
  bool transposed = false;
};

const Shape shapes[] = {
    // Pooling, batch normalisation, column means and a short inner axis.
    {{512, 256, 32, 32}, {2, 3}},
    {{512, 256, 32, 32}, {0, 2, 3}},
    {{16384, 8192}, {0}},
    {{1 << 25, 4}, {1}},
    // Few outputs.
    {{1 << 27}, {0}},
    {{16, 1 << 23}, {1}},
    {{1 << 25, 4}, {0}},
    {{44739243, 3}, {0}},
    // Few terms.
    {{4, 1 << 25}, {0}},
    {{44739243, 3}, {1}},
    {{1 << 20, 16, 8}, {1}},
    // Odd sizes.
    {{1024, 2048, 7, 7}, {2, 3}},
    {{1024, 2048, 7, 7}, {0, 2, 3}},
    {{131071, 1001}, {1}},
    {{131071, 1001}, {0}},
    {{1301, 1001, 101}, {1}},
    {{16384, 8192}, {0}, true},
};

template <class T>
void time_shape(Harness& harness, gk::CudaContext& context, const Shape& shape) {
  const gk::MeanOptions options{.axes = shape.axes};
  const gk::Dims y_shape = gk::mean_shape(shape.x, options);
  const std::int64_t x_count = gk::detail::element_count(shape.x);
  const std::int64_t y_count = gk::detail::element_count(y_shape);
  const std::int64_t bytes = (x_count + y_count) * std::int64_t{sizeof(T)};
  const std::string text =
      "axes=" + join(shape.axes, ':') + (shape.transposed ? " transposed=1" : "");
  const Case forward{"mean", type_name<T>(), shape.x, text, bytes, Floor::copy};
  const Case backward{"mean_grad", type_name<T>(), shape.x, text, bytes, Floor::fill};
  if (!harness.selected(forward) && !harness.selected(backward)) return;

  const Rotation<T> x(x_count);
  const Rotation<T> y(y_count);
  const gk::Dims strides = strides_of(shape.x, shape.transposed);
  const auto x_view = [&](int turn) { return gk::TensorView<T>(x[turn], shape.x, strides); };
  const auto y_view = [&](int turn) { return gk::TensorView<T>(y[turn], y_shape); };
  if (harness.selected(forward)) {
    harness.measure(forward,
                    [&](int turn) { gk::mean(context, x_view(turn), y_view(turn), options); });
  }
  if (harness.selected(backward)) {
    harness.measure(backward,
                    [&](int turn) { gk::mean_grad(context, y_view(turn), x_view(turn), options); });
  }
}

template <class... Types>
void time_types(Harness& harness) {
  gk::CudaContext context;
  for (const Shape& shape : shapes) (time_shape<Types>(harness, context, shape), ...);
}

}  // namespace

int main(int argc, char** argv) {
  return run(argc, argv, time_types<float, gk::float16, gk::bfloat16, double, std::complex<float>>);
}
