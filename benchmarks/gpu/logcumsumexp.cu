#include <cstdint>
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

std::string describe(const Shape& shape) {
  return "axis=" + std::to_string(shape.options.axis) +
         (shape.options.exclusive ? " exclusive=1" : "") +
         (shape.options.reverse ? " reverse=1" : "") + (shape.transposed ? " transposed=1" : "");
}

template <class T>
void time_shape(Harness& harness, gk::CudaContext& context, const Shape& shape) {
  const std::int64_t count = gk::detail::element_count(shape.x);
  const std::int64_t bytes = count * std::int64_t{sizeof(T)};
  const Case forward{"logcumsumexp", type_name<T>(), shape.x, describe(shape), 2 * bytes};
  const Case backward{"logcumsumexp_grad", type_name<T>(), shape.x, describe(shape), 3 * bytes};
  if (!harness.selected(forward) && !harness.selected(backward)) return;

  const Rotation<T> x(count);
  const Rotation<T> dy(count);
  const Rotation<T> output(count);
  const gk::Dims strides = strides_of(shape.x, shape.transposed);
  const auto x_view = [&](int turn) { return gk::TensorView<T>(x[turn], shape.x, strides); };
  const auto view = [&](T* data) { return gk::TensorView<T>(data, shape.x); };
  if (harness.selected(forward)) {
    harness.measure(forward, [&](int turn) {
      gk::logcumsumexp(context, x_view(turn), view(output[turn]), shape.options);
    });
  }
  if (harness.selected(backward)) {
    harness.measure(backward, [&](int turn) {
      gk::logcumsumexp_grad(context, x_view(turn), view(dy[turn]), view(output[turn]),
                            shape.options);
    });
  }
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
