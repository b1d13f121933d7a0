#include "support/eigh_grad_oracle.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "gradkern/ops/eigh_grad.hpp"
#include "support/comparison.hpp"
#include "support/matrix_families.hpp"

namespace test {
namespace {

bool all_finite(const Array& values, Index member, Index each) {
  for (Index i = member * each; i < (member + 1) * each; ++i) {
    if (!std::isfinite(values[i].real()) || !std::isfinite(values[i].imag())) return false;
  }
  return true;
}

template <class S>
struct ExactGradient {
  Matrix<S> da;
  Real bound = 0;
  std::int32_t status = gk::status::ok;
};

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
ExactGradient<S> exact_gradient(const GradientInputs& in, Real broadening, Index member) {
  const Index n = order(in.v);
  ExactGradient<S> exact{Matrix<S>(n)};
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
  exact.da = times_adjoint(vk, v);
  // The contract gives no figure. This is what sums of n terms, rounded at random, stay within.
  const Type type = in.v.type();
  exact.bound = (16 + std::sqrt(static_cast<Real>(n))) * epsilon(type) * scale + underflow(type);
  return exact;
}

bool is_hermitian(const Array& da, Index member) {
  const Index n = order(da);
  for (Index i = 0; i < n; ++i) {
    for (Index j = 0; j <= i; ++j) {
      if (da[(member * n + i) * n + j] != std::conj(da[(member * n + j) * n + i])) return false;
    }
  }
  return true;
}

}  // namespace

void expect_gradient(const GradientInputs& inputs, double broadening, const Array& da,
                     const Array* status, const std::string& call) {
  const Index n = order(da);
  const Index members = product(batch_shape(da));
  Comparison entries("da", da, call);
  Comparison codes("status", status != nullptr ? *status : da, call);
  Index not_hermitian = 0;
  for (Index member = 0; member < members; ++member) {
    if (repeats_earlier_member({&inputs.w, &inputs.v, &inputs.dw, &inputs.dv, &da, status}, member,
                               members)) {
      continue;
    }
    with_wider_scalar(da.type(), [&]<class S>(S) {
      const ExactGradient<S> exact = exact_gradient<S>(inputs, broadening, member);
      const bool ok = exact.status == gk::status::ok;
      if (status != nullptr) codes.compare(member, {exact.status});
      if (ok && !is_hermitian(da, member)) ++not_hermitian;
      for (Index i = 0; i < n * n; ++i) {
        // A NaN may have any imaginary part.
        const Value value =
            ok ? Value(exact.da(i / n, i % n)) : Value(nan, da[member * n * n + i].imag());
        entries.compare(member * n * n + i, {value, exact.bound});
      }
    });
  }
  entries.report();
  codes.report();
  EXPECT_EQ(not_hermitian, 0) << call;
}

}  // namespace test
