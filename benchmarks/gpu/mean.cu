#include <complex>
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
  Operand<T> x(shape.x, shape.transposed);
  Operand<T> y(gk::mean_shape(shape.x, options));
  const auto time = harness.timer<T>(shape.x, "axes=" + join(shape.axes, ':'), shape.transposed);
  time("mean", x.bytes() + y.bytes(), Floor::copy,
       [&](int turn) { gk::mean(context, x[turn], y[turn], options); });
  time("mean_grad", x.bytes() + y.bytes(), Floor::fill,
       [&](int turn) { gk::mean_grad(context, y[turn], x[turn], options); });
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
