#include "logcumsumexp_eigen.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "parallel.hpp"

namespace bench {
namespace {

template <class T>
auto array(T* data, std::int64_t size) {
  using Array = Eigen::Array<std::remove_const_t<T>, Eigen::Dynamic, 1>;
  return Eigen::Map<std::conditional_t<std::is_const_v<T>, const Array, Array>>(data, size);
}

/// Calls `body(first, width)` for runs of neighbouring rows.
template <class T, class Body>
void for_each_panel(const PlainScan<T>& scan, const Body& body) {
  parallel_for(scan.outer * scan.inner, [&](std::int64_t row, std::int64_t end) {
    while (row < end) {
      const std::int64_t width = std::min(end - row, scan.inner - row % scan.inner);
      body(row / scan.inner * scan.steps * scan.inner + row % scan.inner, width);
      row += width;
    }
  });
}

}  // namespace

// Each output is the log-add-exp of an element and the output before it. One shift for a whole row
// would be faster, but gives -inf wherever a prefix is far below the row's maximum.
template <class T>
void PlainScan<T>::forward(const T* x, T* y) const {
  for_each_panel(*this, [&](std::int64_t first, std::int64_t width) {
    array(y + first, width) = array(x + first, width);
    for (std::int64_t at = first + inner; at < first + steps * inner; at += inner) {
      if (width == 1) {
        y[at] =
            std::max(y[at - inner], x[at]) + std::log1p(std::exp(-std::abs(y[at - inner] - x[at])));
      } else {
        const auto before = array(y + at - inner, width);
        const auto next = array(x + at, width);
        array(y + at, width) = before.max(next) + (-(before - next).abs()).exp().log1p();
      }
    }
  });
}

template <class T>
void PlainScan<T>::gradient(const T* x, const T* y, const T* dy, T* dx) const {
  for_each_panel(*this, [&](std::int64_t first, std::int64_t width) {
    const std::int64_t last = first + (steps - 1) * inner;
    array(dx + last, width) = array(dy + last, width);
    if (inner == 1) {
      array(dx + first, steps - 1) =
          (array(y + first, steps - 1) - array(y + first + 1, steps - 1)).exp();
      for (std::int64_t at = last - 1; at >= first; --at) dx[at] = dy[at] + dx[at] * dx[at + 1];
      array(dx + first, steps) *= (array(x + first, steps) - array(y + first, steps)).exp();
      return;
    }
    for (std::int64_t at = last; at >= first; at -= inner) {
      if (at > first) {
        array(dx + at - inner, width) =
            array(dy + at - inner, width) +
            array(dx + at, width) * (array(y + at - inner, width) - array(y + at, width)).exp();
      }
      array(dx + at, width) *= (array(x + at, width) - array(y + at, width)).exp();
    }
  });
}

template struct PlainScan<float>;
template struct PlainScan<double>;

}  // namespace bench
