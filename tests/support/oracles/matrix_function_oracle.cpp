#include "support/oracles/matrix_function_oracle.hpp"

#include <algorithm>
#include <cmath>

#include "gradkern/ops/matrix_batch.hpp"
#include "support/oracles/eigenbasis_oracle.hpp"

namespace test {
namespace {

/// f is (x + shift)^exponent, unless it is Log or Exp.
Real exponent_of(const Function& f) {
  const Real exponents[] = {0.5L, -0.5L, 0, 0, f.p, -1};
  return exponents[f.kind];
}
Real shift_of(const Function& f) { return f.kind == Function::resolvent ? f.p : 0; }

/// The first `count` coefficients of f(x + unit t) in t.
Vector<Real> taylor_series(const Function& f, Real x, Real unit, Index count) {
  Vector<Real> terms(count);
  terms[0] = function_value(f, x);
  for (Index k = 1; k < count; ++k) {
    const auto order = static_cast<Real>(k);
    const Real ratio =
        f.kind == Function::exp ? 1 : (exponent_of(f) - (order - 1)) / (x + shift_of(f));
    terms[k] = f.kind == Function::log && k == 1 ? unit / x : terms[k - 1] * ratio * unit / order;
  }
  return terms;
}

/// The eigenvalues as f sees them, and their status.
std::int32_t read_eigenvalues(const Function& f, const Array& w, Index member, Vector<Real>& x) {
  const auto n = std::ssize(x);
  if (!all_finite(w, member, n)) return gk::status::non_finite_input;
  Real peak = 0;
  for (Index j = 0; j < n; ++j) peak = std::max(peak, std::abs(w.real(member * n + j)));
  const bool root = exponent_of(f) != std::round(exponent_of(f));
  for (Index j = 0; j < n; ++j) {
    x[j] = w.real(member * n + j);
    if (root && x[j] < 0 && -x[j] <= 8 * static_cast<Real>(n) * epsilon(w.type()) * peak) x[j] = 0;
    if (!(std::abs(function_value(f, x[j])) <= largest(w.type())))
      return gk::status::outside_domain;
  }
  return gk::status::ok;
}

template <class S>
Matrix<S> from_eigenbasis(const Matrix<S>& v, const Matrix<S>& k) {
  return times_adjoint(times_adjoint(v, k), v);
}

}  // namespace

Real function_value(const Function& f, Real x) {
  if (f.kind == Function::log) return x > 0 ? std::log(x) : nan;
  if (f.kind == Function::exp) return std::exp(x);
  if (f.kind == Function::resolvent && x <= -f.p) return nan;
  return std::pow(x + shift_of(f), exponent_of(f));
}

Real divided_difference(const Function& f, Real x, Real y) {
  if (f.kind != Function::exp && x + shift_of(f) == 0 && x == y) return exponent_of(f) == 1 ? 1 : 0;
  const Real middle = (x + y) / 2;
  const Real half = (y - x) / 2;
  const Real radius = f.kind == Function::exp ? 1 : std::abs(middle + shift_of(f)) / 4;
  if (std::abs(half) >= radius) {
    const Real rise = f.kind == Function::log ? std::log(y / x)  //
                                              : function_value(f, y) - function_value(f, x);
    return rise / (y - x);
  }
  const Vector<Real> terms = taylor_series(f, middle, radius, 48);
  Real sum = 0;
  for (Index k = 47; k > 0; k -= 2) sum = sum * (half / radius) * (half / radius) + terms[k];
  return sum / radius;
}

void expect_function(const Function& f, const Array& w, const Array& v, const Array& out,
                     const Array& status, const std::string& call) {
  const Index n = order(v);
  expect_hermitian_results("out", out, &status, {&w, &v}, call, [&]<class S>(S, Index member) {
    ExactMatrix<S> exact{Matrix<S>(n)};
    Vector<Real> x(n);
    exact.status = read_eigenvalues(f, w, member, x);
    if (exact.status != gk::status::ok) return exact;
    Real scale = 0;
    for (Index j = 0; j < n; ++j) {
      exact.entries(j, j) = narrow<S>(function_value(f, x[j]));
      scale = std::max<Real>(scale, std::abs(exact.entries(j, j)));
    }
    exact.entries = from_eigenbasis(load_matrix<S>(v, member), exact.entries);
    exact.bound = product_bound(v, scale);
    return exact;
  });
}

void expect_function_gradient(const Function& f, const Array& w, const Array& v, const Array& dout,
                              const Array& da, const Array& status, const std::string& call) {
  const Index n = order(v);
  expect_hermitian_results("da", da, &status, {&w, &v, &dout}, call, [&]<class S>(S, Index member) {
    ExactMatrix<S> exact{Matrix<S>(n)};
    Vector<Real> x(n);
    const bool finite = all_finite(v, member, n * n) && all_finite(dout, member, n * n);
    exact.status = finite ? read_eigenvalues(f, w, member, x) : gk::status::non_finite_input;
    if (exact.status != gk::status::ok) return exact;
    const Matrix<S> vectors = load_matrix<S>(v, member);
    const Matrix<S> upstream = load_matrix<S>(dout, member);
    Matrix<S> k = to_eigenbasis(vectors, upstream);
    Real steepest = 0;
    for (Index i = 0; i < n; ++i) {
      for (Index j = 0; j <= i; ++j) {
        const Real slope = divided_difference(f, x[i], x[j]);
        steepest = std::max(steepest, std::abs(slope));
        k(i, j) *= static_cast<RealPart<S>>(slope);
        k(j, i) = conjugate(k(i, j));
      }
    }
    if (steepest > largest(v.type())) exact.status = gk::status::outside_domain;
    exact.entries = from_eigenbasis(vectors, k);
    exact.bound = product_bound(v, steepest * longest_line(upstream));
    return exact;
  });
}

FunctionAndGradient sum_series_about_four(const Function& f, const Array& a, const Array& dout) {
  const Index n = order(a);
  const Vector<Real> terms = taylor_series(f, 4, 1, is_double(a.type()) ? 48 : 24);
  FunctionAndGradient sums{Array(a.type(), a.shape()), Array(a.type(), a.shape())};
  with_wider_scalar(a.type(), [&]<class S>(S) {
    Matrix<S> b = load_matrix<S>(a, 0);
    for (Index i = 0; i < n; ++i) b(i, i) -= 4;
    const Matrix<S> e = hermitian_part(load_matrix<S>(dout, 0));
    // Horner's rule, and its derivative along E.
    Matrix<S> value(n);
    Matrix<S> slope(n);
    for (Index k = std::ssize(terms) - 1; k >= 0; --k) {
      const Matrix<S> moved = times_adjoint(value, e);
      slope = times_adjoint(slope, b);
      value = times_adjoint(value, b);
      for (Index i = 0; i < n * n; ++i) slope(i / n, i % n) += moved(i / n, i % n);
      for (Index i = 0; i < n; ++i) value(i, i) += narrow<S>(terms[k]);
    }
    store_matrix(sums.out, 0, value);
    store_matrix(sums.da, 0, slope);
  });
  return sums;
}

}  // namespace test
