#include "support/oracles/eigh_grad_oracle.hpp"

#include <algorithm>
#include <cmath>

#include "support/oracles/eigenbasis_oracle.hpp"

namespace test {
namespace {

/// Row j is the conjugate of what column j of V is dotted with. Turning v_j by a phase is undone
/// by the pivot rule, so dv_j's part along i v_j moves to the pivot's imaginary part.
template <class S>
Matrix<S> effective_upstream(const Matrix<S>& v, const Matrix<S>& v_adjoint, const Matrix<S>& dv) {
  Matrix<S> g = adjoint(dv);
  for (Index j = 0; j < v.n(); ++j) {
    const Index pivot = pivot_row(v, j);
    const Real turn = std::imag(dot(&v_adjoint(j, 0), &g(j, 0), v.n()));
    g(j, pivot) += narrow<S>(Value(0, turn / std::real(v(pivot, j))));
  }
  return g;
}

template <class S>
ExactMatrix<S> exact_gradient(const GradientInputs& in, Real broadening, Index member) {
  const Index n = order(in.v);
  ExactMatrix<S> exact{Matrix<S>(n)};
  if (!all_finite(in.w, member, n) || !all_finite(in.dw, member, n) ||
      !all_finite(in.v, member, n * n) || !all_finite(in.dv, member, n * n)) {
    exact.status = gk::status::non_finite_input;
    return exact;
  }
  const Matrix<S> v = load_matrix<S>(in.v, member);
  const Matrix<S> v_adjoint = adjoint(v);
  const Matrix<S> dv = load_matrix<S>(in.dv, member);
  const Matrix<S> g = effective_upstream(v, v_adjoint, dv);
  Vector<Real> lengths(n);
  for (Index j = 0; j < n; ++j) {
    // With dv's own, since the phase's part may cancel it: it is 0 only for a vector not used.
    for (Index i = 0; i < n; ++i) lengths[j] += std::max(std::norm(g(j, i)), std::norm(dv(i, j)));
    lengths[j] = std::sqrt(lengths[j]);
  }

  // First-order perturbation: v_j changes by the sum of v_i (v_i^H E v_j) / (w_j - w_i).
  Matrix<S> k(n);
  Real scale = 0;
  bool diagonal = true;
  for (Index j = 0; j < n; ++j) {
    k(j, j) = narrow<S>(in.dw[member * n + j]);
    scale = std::max<Real>(scale, std::abs(k(j, j)));
    for (Index i = 0; i < n && lengths[j] > 0; ++i) {
      if (i == j) continue;
      const Real gap = in.w.real(member * n + j) - in.w.real(member * n + i);
      if (gap == 0 && broadening == 0) exact.status = gk::status::repeated_eigenvalue;
      const Real weight = gap == 0 ? 0 : gap / (gap * gap + broadening * broadening);
      const S half = dot(&v_adjoint(i, 0), &g(j, 0), n) * static_cast<RealPart<S>>(weight / 2);
      k(i, j) += half;
      k(j, i) += conjugate(half);
      scale = std::max(scale, lengths[j] * std::abs(weight));
      diagonal = false;
    }
  }
  Matrix<S> vk = diagonal ? v : times_adjoint(v, k);
  for (Index i = 0; diagonal && i < n * n; ++i) vk(i / n, i % n) *= k(i % n, i % n);
  exact.entries = times_adjoint(vk, v);
  exact.bound = product_bound(in.v, scale);
  return exact;
}

}  // namespace

void expect_gradient(const GradientInputs& inputs, double broadening, const Array& da,
                     const Array* status, const std::string& call) {
  expect_hermitian_results(
      "da", da, status, {&inputs.w, &inputs.v, &inputs.dw, &inputs.dv}, call,
      [&]<class S>(S, Index member) { return exact_gradient<S>(inputs, broadening, member); });
}

}  // namespace test
