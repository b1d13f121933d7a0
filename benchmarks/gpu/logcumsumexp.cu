#include <string>

#include "gradkern/cuda.cuh"
#include "harness.cuh"

namespace {

namespace gk = gradkern;
using namespace gpu_benchmark;

struct Shape {
  gk::Dims x;
  gk::LogcumsumexpOptions options;
  bool transposed = false;
};

const Shape shapes[] = {
    // Rows that fit on chip.
    {{1 << 22, 16}, {.axis = 1}},
    {{65536, 1024}, {.axis = 1}},
    {{8192, 8192}, {.axis = 1}},
    // Long rows, and few of them.
    {{1335, 50257}, {.axis = 1}},
    {{256, 1 << 18}, {.axis = 1}},
    {{16, 1 << 22}, {.axis = 1}},
    {{1 << 26}, {.axis = 0}},
    // Strided axes.
    {{8192, 8192}, {.axis = 0}},
    {{65536, 1024}, {.axis = 0}},
    {{64, 1024, 1024}, {.axis = 1}},
    {{4096, 16, 1024}, {.axis = 1}},
    // Short inner axes.
    {{22369621, 3}, {.axis = 1}},
    {{22369621, 3}, {.axis = 0}},
    {{4096, 4096, 4}, {.axis = 1}},
    // Odd sizes and the options.
    {{671088, 100}, {.axis = 1}},
    {{65536, 1001}, {.axis = 1}},
    {{1024, 65, 1001}, {.axis = 1}},
    {{65536, 1024}, {.axis = 1, .exclusive = true, .reverse = true}},
    {{8192, 8192}, {.axis = 1}, true},
};

std::string describe(const gk::LogcumsumexpOptions& options) {
  return "axis=" + std::to_string(options.axis) + (options.exclusive ? " exclusive=1" : "") +
         (options.reverse ? " reverse=1" : "");
}

template <class T>
void time_shape(Harness& harness, gk::CudaContext& context, const Shape& shape) {
  const gk::LogcumsumexpOptions& options = shape.options;
  Operand<T> x(shape.x, shape.transposed);
  Operand<T> seed(shape.x);
  Operand<T> output(shape.x);
  const auto time = harness.timer<T>(shape.x, describe(options), shape.transposed);
  time("logcumsumexp", 2 * x.bytes(), Floor::copy,
       [&](int turn) { gk::logcumsumexp(context, x[turn], output[turn], options); });
  time("logcumsumexp_grad", 3 * x.bytes(), Floor::copy, [&](int turn) {
    gk::logcumsumexp_grad(context, x[turn], seed[turn], output[turn], options);
  });
  time("logcumsumexp_jvp", 3 * x.bytes(), Floor::copy, [&](int turn) {
    gk::logcumsumexp_jvp(context, x[turn], seed[turn], output[turn], options);
  });
}

template <class... Types>
void time_types(Harness& harness) {
  gk::CudaContext context;
  for (const Shape& shape : shapes) (time_shape<Types>(harness, context, shape), ...);
}

}  // namespace

int main(int argc, char** argv) {
  return run(argc, argv, time_types<float, gk::float16, gk::bfloat16, double>);
}
