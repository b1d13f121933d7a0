#include "support/scan_fixture.hpp"

#include <algorithm>

namespace test {

Array Logcumsumexp::make_rows(const Dims& shape, const Options& options,
                              std::span<const RowFamily> families) {
  Array values(type(), shape);
  const ScanRows rows(shape, options);
  const Real most = largest(type());
  Row row(static_cast<std::size_t>(rows.length()));
  for (Index index = 0; index < rows.count(); ++index) {
    random().pick_from(families).fill(row, type(), random());
    rows.walk(index, [&](std::size_t step, Index position) {
      values.set(position, row[step] == -inf ? -inf : std::clamp(row[step], -most, most));
    });
  }
  return values;
}

gk::LogcumsumexpOptions Logcumsumexp::random_direction(Index axis) {
  return {.axis = axis, .exclusive = random().one_in(2), .reverse = random().one_in(2)};
}

Logcumsumexp::Results Logcumsumexp::check(const Array& x, const Array& dy, const Options& options,
                                          const Layouts& layouts) {
  Array y = std::move(run(logcumsumexp(x, options, dy.shape()), layouts)[0]);
  const std::string forward_call = last_call();
  Array dx = std::move(run(logcumsumexp_grad(x, dy, options), layouts)[0]);
  const std::string backward_call = last_call();
  const Array tx = dy.shape() == x.shape()
                       ? dy
                       : Array::generate(type(), x.shape(), [&](Index i) { return dy[i]; });
  Array ty = std::move(run(logcumsumexp_jvp(x, tx, options, dy.shape()), layouts)[0]);

  Comparison forward("y", y, forward_call);
  Comparison backward("dx", dx, backward_call);
  Comparison tangent("ty", ty, last_call());
  const ScanRows rows(x.shape(), options);
  ExactScan exact(type(), options.exclusive);
  Row x_row(static_cast<std::size_t>(rows.length()));
  Row dy_row = x_row;
  for (Index index = 0; index < rows.count(); ++index) {
    rows.walk(index, [&](std::size_t step, Index position) {
      x_row[step] = x.real(position);
      dy_row[step] = dy.real(position);
    });
    exact.scan(x_row, dy_row);
    rows.walk(index, [&](std::size_t step, Index position) {
      forward.compare(position, exact.y(step));
      backward.compare(position, exact.dx(step));
      tangent.compare(position, exact.ty(step));
    });
  }
  forward.report();
  backward.report();
  tangent.report();
  return {std::move(y), std::move(dx), std::move(ty)};
}

void Logcumsumexp::check_noise(const Dims& shape, const Options& options) {
  if (!affords(product(shape))) return;
  const Array x = normal(shape);
  check(x, normal(shape), options);
}

void Logcumsumexp::check_mixed(const Dims& shape, const Options& options, const Layouts& layouts) {
  if (!affords(product(shape))) return;
  const Array x = make_rows(shape, options, input_families());
  check(x, make_rows(shape, options, upstream_families()), options, layouts);
}

}  // namespace test
