#include <complex>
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
  Operand<T> x(shape.x, shape.transposed);
  Operand<T> y(gk::diagonal_shape(shape.x, options));
  const std::string text = "offset=" + std::to_string(options.offset) +
                           " axis1=" + std::to_string(options.axis1) +
                           " axis2=" + std::to_string(options.axis2);
  const auto time = harness.timer<T>(shape.x, text, shape.transposed);
  time("diagonal", 2 * y.bytes(), Floor::copy,
       [&](int turn) { gk::diagonal(context, x[turn], y[turn], options); });
  time("diagonal_grad", x.bytes() + y.bytes(), Floor::fill,
       [&](int turn) { gk::diagonal_grad(context, y[turn], x[turn], options); });
}

template <class... Types>
void time_types(Harness& harness) {
  gk::CudaContext context;
  for (const Shape& shape : shapes) (time_shape<Types>(harness, context, shape), ...);
}

}  // namespace

int main(int argc, char** argv) { return run(argc, argv, time_types<float, gk::float16, double>); }
