#pragma once

// What the oracles of the derivatives of eigh, and of matrix functions, share.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <string>

#include "gradkern/ops/matrix_batch.hpp"
#include "support/inputs/matrix_families.hpp"
#include "support/oracles/comparison.hpp"

namespace test {

inline bool all_finite(const Array& values, Index member, Index each) {
  for (Index i = member * each; i < (member + 1) * each; ++i) {
    if (!std::isfinite(values[i].real()) || !std::isfinite(values[i].imag())) return false;
  }
  return true;
}

inline bool is_hermitian(const Array& matrices, Index member) {
  const Index n = order(matrices);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      if (matrices[(member * n + i) * n + j] != std::conj(matrices[(member * n + j) * n + i]))
        return false;
    }
  }
  return true;
}

template <class S>
Matrix<S> hermitian_part(Matrix<S> x) {
  for (Index i = 0; i < x.n(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      x(i, j) = (x(i, j) + conjugate(x(j, i))) / RealPart<S>{2};
      x(j, i) = conjugate(x(i, j));
    }
  }
  return x;
}

/// V^H (X + X^H) V / 2
template <class S>
Matrix<S> to_eigenbasis(const Matrix<S>& v, const Matrix<S>& x) {
  const Matrix<S> v_adjoint = adjoint(v);
  return times_adjoint(times_adjoint(v_adjoint, hermitian_part(x)), v_adjoint);
}

/// The greatest length of a row or a column.
template <class S>
Real longest_line(const Matrix<S>& x) {
  Real longest = 0;
  for (Index i = 0; i < x.n(); ++i) {
    Real row = 0;
    Real column = 0;
    for (Index j = 0; j < x.n(); ++j) {
      row += std::norm(Value(x(i, j)));
      column += std::norm(Value(x(j, i)));
    }
    longest = std::max({longest, row, column});
  }
  return std::sqrt(longest);
}

/// What sums of n terms of this `scale`, rounded at random, stay within.
inline Real product_bound(const Array& v, Real scale) {
  return (16 + std::sqrt(static_cast<Real>(order(v)))) * epsilon(v.type()) * scale +
         underflow(v.type());
}

/// A NaN may have any imaginary part.
inline Expected any_nan(const Array& got, Index position) { return {{nan, got[position].imag()}}; }

template <class S>
struct ExactMatrix {
  Matrix<S> entries;
  Real bound = 0;
  std::int32_t status = gk::status::ok;
};

/// Compares each matrix of `got` with the ExactMatrix that `oracle(wider scalar, member)` makes
/// from `inputs`. It must be exactly Hermitian, or all NaN. `status` may be null.
template <class Oracle>
void expect_hermitian_results(const char* name, const Array& got, const Array* status,
                              std::initializer_list<const Array*> inputs, const std::string& call,
                              const Oracle& oracle) {
  const Index n = order(got);
  const Index members = product(batch_shape(got));
  Comparison entries(name, got, call);
  Comparison codes("status", status != nullptr ? *status : got, call);
  Index not_hermitian = 0;
  for (Index member = 0; member < members; ++member) {
    if (repeats_earlier_member(inputs, member, members) &&
        repeats_earlier_member({&got, status}, member, members)) {
      continue;
    }
    with_wider_scalar(got.type(), [&](auto scalar) {
      const auto exact = oracle(scalar, member);
      const bool ok = exact.status == gk::status::ok;
      if (status != nullptr) codes.compare(member, {exact.status});
      if (ok && !is_hermitian(got, member)) ++not_hermitian;
      for (Index i = 0; i < n * n; ++i) {
        const Index at = member * n * n + i;
        entries.compare(at,
                        ok ? Expected{exact.entries(i / n, i % n), exact.bound} : any_nan(got, at));
      }
    });
  }
  entries.report();
  codes.report();
  EXPECT_EQ(not_hermitian, 0) << call;
}

}  // namespace test
