// logcumsumexp, alone and followed by its gradient.

#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include "harness.hpp"
#include "logcumsumexp_eigen.hpp"

namespace bench {
namespace {

enum class Input : std::uint8_t { plain, masked, transposed };

template <class T>
struct Operands {
  Operands(const gk::Dims& shape, Input input)
      : stored(random<T>(shape)),
        dy(random<T>(shape, 1)),
        y(zeros<T>(shape)),
        dx(zeros<T>(shape)),
        x(stored.data(), shape, input == Input::transposed ? gk::Dims{1, shape[0]} : y.strides()) {
    for (std::int64_t i = 0; input == Input::masked && i < stored.size(); ++i) {
      if (random_number(2, i) < 0) stored.data()[i] = T(-std::numeric_limits<float>::infinity());
    }
  }

  Array<T> stored, dy, y, dx;
  gk::TensorView<const T> x;
};

std::string describe(const gk::LogcumsumexpOptions& options, Input input) {
  std::string text = "axis=" + std::to_string(options.axis);
  if (options.exclusive) text += "/exclusive";
  if (options.reverse) text += "/reverse";
  if (input == Input::masked) text += "/masked";
  if (input == Input::transposed) text += "/transposed";
  return text;
}

template <class T>
void add_eigen(const Case& added, const gk::Dims& shape, std::int64_t axis, bool gradient) {
  PlainScan<T> plain{1, shape[axis], 1};
  for (int other = 0; other < shape.size(); ++other) {
    if (other != axis) (other < axis ? plain.outer : plain.inner) *= shape[other];
  }
  added.add("eigen", [=](Run& run) {
    Operands<T> data(shape, Input::plain);
    run.time([&] {
      plain.forward(data.x.data(), data.y.data());
      if (gradient) plain.gradient(data.x.data(), data.y.data(), data.dy.data(), data.dx.data());
    });
    // A float that is added to so often has stopped counting, so there is nothing to agree with.
    constexpr std::int64_t longest_accurate_row = 1 << 16;
    if (plain.steps <= longest_accurate_row) run.check(gradient ? data.dx : data.y);
  });
}

template <class T>
void add_shape(const gk::Dims& shape, const gk::LogcumsumexpOptions& options,
               Input input = Input::plain) {
  const std::int64_t bytes = gk::detail::element_count(shape) * std::int64_t{sizeof(T)};
  for (const bool gradient : {false, true}) {
    const Case added(gradient ? "logcumsumexp_and_grad" : "logcumsumexp", type_name<T>, shape,
                     describe(options, input));
    added.add("gradkern", [=](Run& run) {
      Operands<T> data(shape, input);
      run.time([&] {
        gk::logcumsumexp(context(), data.x, data.y, options);
        if (gradient) gk::logcumsumexp_grad(context(), data.x, data.dy, data.dx, options);
      });
      run.check(gradient ? data.dx : data.y);
    });
    if constexpr (std::is_floating_point_v<T>) {
      if (input == Input::plain && !options.exclusive && !options.reverse) {
        add_eigen<T>(added, shape, options.axis, gradient);
      }
    }
    added.add_floor(gradient ? 3 * bytes : bytes, gradient ? 2 * bytes : bytes);
  }
}

template <class T>
void add_main_shapes() {
  add_shape<T>({4096, 1024}, {.axis = 1});
  add_shape<T>({4096, 1024}, {.axis = 0});
  add_shape<T>({262144, 16}, {.axis = 1});
  add_shape<T>({1 << 22}, {.axis = 0});
}

}  // namespace

void add_cases() {
  add_main_shapes<float>();
  add_main_shapes<double>();
  add_main_shapes<gk::float16>();
  add_main_shapes<gk::bfloat16>();

  add_shape<float>({4099, 1001}, {.axis = 1, .exclusive = true, .reverse = true});
  add_shape<float>({4099, 1001}, {.axis = 0, .reverse = true});
  add_shape<float>({4000, 1000}, {.axis = 1}, Input::masked);
  add_shape<float>({4000, 1000}, {.axis = 1}, Input::transposed);
  add_shape<float>({83, 50257}, {.axis = 1});
  add_shape<float>({1398101, 3}, {.axis = 1});
  add_shape<float>({1398101, 3}, {.axis = 0});
  add_shape<float>({1024, 100, 40}, {.axis = 1});
}

}  // namespace bench
