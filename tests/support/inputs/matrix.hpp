#pragma once

// Square matrices for the oracles of eigh and its gradients.

#include <algorithm>
#include <complex>
#include <cstddef>
#include <type_traits>
#include <vector>

#include "support/inputs/array.hpp"

namespace test {

/// A std::vector with signed indices.
template <class S>
class Vector : public std::vector<S> {
 public:
  explicit Vector(Index size) : std::vector<S>(static_cast<std::size_t>(size)) {}
  S& operator[](Index i) { return this->data()[i]; }
  const S& operator[](Index i) const { return this->data()[i]; }
};

template <class S>
class Matrix {
 public:
  explicit Matrix(Index n) : n_(n), entries_(n * n) {}

  Index n() const { return n_; }
  S& operator()(Index row, Index column) { return entries_[row * n_ + column]; }
  const S& operator()(Index row, Index column) const { return entries_[row * n_ + column]; }

 private:
  Index n_;
  Vector<S> entries_;
};

template <class S>
using RealPart = decltype(std::real(S{}));

/// Unlike std::conj, it leaves a real number real.
template <class S>
S conjugate(S value) {
  if constexpr (std::is_floating_point_v<S>) {
    return value;
  } else {
    return std::conj(value);
  }
}

template <class S>
S narrow(Value value) {
  if constexpr (std::is_floating_point_v<S>) {
    return static_cast<S>(value.real());
  } else {
    return static_cast<S>(value);
  }
}

/// Calls `function(S{})` with the cheapest scalar that is far more precise than `type`.
template <class Function>
auto with_wider_scalar(Type type, Function function) {
  if (type == Type::float32) return function(double{});
  if (type == Type::complex64) return function(std::complex<double>{});
  return type == Type::float64 ? function(Real{}) : function(Value{});
}

inline Index order(const Array& matrices) { return matrices.shape()[matrices.shape().size() - 1]; }
inline Dims batch_shape(const Array& matrices) {
  return matrices.shape().first(matrices.shape().size() - 2);
}
inline Dims eigenvalue_shape(const Array& matrices) {
  return matrices.shape().first(matrices.shape().size() - 1);
}

template <class S>
Matrix<S> load_matrix(const Array& matrices, Index member) {
  const Index n = order(matrices);
  Matrix<S> matrix(n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) matrix(i, j) = narrow<S>(matrices[(member * n + i) * n + j]);
  }
  return matrix;
}

template <class S>
void store_matrix(Array& matrices, Index member, const Matrix<S>& matrix, Real scale = 1) {
  const Index n = matrix.n();
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j)
      matrices.set((member * n + i) * n + j, Value(matrix(i, j)) * scale);
  }
}

template <class S>
Matrix<S> adjoint(const Matrix<S>& matrix) {
  Matrix<S> result(matrix.n());
  for (Index i = 0; i < matrix.n(); ++i) {
    for (Index j = 0; j < matrix.n(); ++j) result(i, j) = conjugate(matrix(j, i));
  }
  return result;
}

/// The sum of left[k] * conj(right[k]).
template <class S>
S dot(const S* left, const S* right, Index count) {
  RealPart<S> re = 0;
  [[maybe_unused]] RealPart<S> im = 0;
  for (Index k = 0; k < count; ++k) {
    re += std::real(left[k]) * std::real(right[k]);
    if constexpr (!std::is_floating_point_v<S>) {
      re += left[k].imag() * right[k].imag();
      im += left[k].imag() * right[k].real() - left[k].real() * right[k].imag();
    }
  }
  return narrow<S>({re, im});
}

/// left * right^H, which reads both along their rows.
template <class S>
Matrix<S> times_adjoint(const Matrix<S>& left, const Matrix<S>& right) {
  const Index n = left.n();
  Matrix<S> result(n);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j < n; ++j) result(i, j) = dot(&left(i, 0), &right(j, 0), n);
  }
  return result;
}

/// The first row whose magnitude is at least `fraction` of the column's largest.
template <class S>
Index pivot_row(const Matrix<S>& v, Index column, Real fraction = 1 - 0x1p-10L) {
  Real peak = 0;
  for (Index i = 0; i < v.n(); ++i) peak = std::max<Real>(peak, std::norm(v(i, column)));
  Index row = 0;
  while (std::norm(v(row, column)) < peak * fraction * fraction) ++row;
  return row;
}

}  // namespace test
