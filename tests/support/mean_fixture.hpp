#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "support/make_calls.hpp"

namespace test {

/// How the elements of x map to those of y.
struct Reduction {
  Reduction(const Dims& x_shape, const gk::MeanOptions& options) {
    Dims kept = x_shape;
    Dims averaged;
    for (int axis = 0; axis < x_shape.size(); ++axis) {
      const bool named = std::ranges::count(options.axes, axis) > 0 ||
                         std::ranges::count(options.axes, axis - x_shape.size()) > 0;
      if (named || options.axes.empty()) {
        averaged.push_back(axis);
        count *= std::exchange(kept[axis], 1);
        if (!options.keepdim) continue;
      }
      y_shape.push_back(kept[axis]);
    }
    y_strides = dense_strides(kept);
    for (const Index axis : averaged) y_strides[axis] = 0;
  }

  Dims y_shape;
  /// Along the axes of x.
  Dims y_strides;
  Index count = 1;
};

/// The fixture of mean and its gradient, with their oracles.
class Mean : public OperationTest {
 protected:
  using Options = gk::MeanOptions;

  Array check_forward(const Array& x, const Options& options = {},
                      const Layouts& layouts = {Layout::dense}) {
    struct Total {
      Sum re;
      Sum im;
      Real magnitude = 0;
    };
    const Reduction reduction(x.shape(), options);
    Array y = std::move(run(mean(x, options, reduction.y_shape), layouts)[0]);
    std::vector<Total> totals(static_cast<std::size_t>(y.size()));
    const bool complex = is_complex(type());
    for_each_offset(x.shape(), reduction.y_strides, [&](Index position, Index output) {
      const Value value = x[position];
      Total& total = totals.begin()[output];
      total.re.add(value.real());
      if (complex) total.im.add(value.imag());
      // One part may be finite where the other isn't.
      const Real re = std::isfinite(value.real()) ? value.real() : 0;
      const Real im = std::isfinite(value.imag()) ? value.imag() : 0;
      total.magnitude += complex ? std::sqrt(re * re + im * im) : std::abs(re);
    });
    const auto count = static_cast<Real>(reduction.count);
    expect_close("y", y, [&](Index i) {
      const Total& total = totals.begin()[i];
      return Expected{{total.re.value() / count, total.im.value() / count},
                      8 * eps() * total.magnitude / count + underflow(type())};
    });
    return y;
  }

  Array check_backward(const Array& dy, const Dims& shape, const Options& options = {},
                       const Layouts& layouts = {Layout::dense}) {
    const Reduction reduction(shape, options);
    Array dx = std::move(run(mean_grad(dy, options, shape), layouts)[0]);
    Comparison comparison("dx", dx, last_call());
    // Where each dy was first seen. Later copies with the same bits need no arithmetic.
    std::vector<Index> first_copy(static_cast<std::size_t>(dy.size()), -1);
    for_each_offset(shape, reduction.y_strides, [&](Index position, Index output) {
      Index& first = first_copy.begin()[output];
      if (first >= 0 && same_bits(dx.bytes(position), dx.bytes(first))) return;
      first = position;
      const Value exact = dy[output] / static_cast<Real>(reduction.count);
      const Real size = std::max(std::abs(exact.real()), std::abs(exact.imag()));
      const Type computed_in = is_half(type()) ? Type::float32 : type();
      const Real bound = std::isfinite(size) ? ulp(computed_in, size) : 0;
      comparison.compare(position, {exact, std::max(bound, smallest_kept(computed_in))});
    });
    comparison.report();
    return dx;
  }

  /// Off centre, so that an element that is lost or counted twice shows.
  Array noise(const Dims& shape) {
    return Array::generate(type(), shape, [&](Index) {
      return Value(1 + random().uniform(), is_complex(type()) ? random().uniform() - 2 : 0);
    });
  }

  void check(const Dims& shape, const Options& options, const Layouts& layouts = {Layout::dense}) {
    if (!affords(product(shape))) return;
    check_forward(noise(shape), options, layouts);
    check_backward(normal(Reduction(shape, options).y_shape), shape, options, layouts);
  }
};

}  // namespace test
