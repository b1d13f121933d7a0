#include "support/oracles/eigh_jvp_oracle.hpp"

#include <algorithm>
#include <cmath>

#include "support/oracles/eigenbasis_oracle.hpp"

namespace test {
namespace {

/// First-order perturbation: v_j changes by the sum of v_i M[i][j] / (w_j - w_i), and then turns so
/// that its pivot stays real. Sets `weight` to the largest factor of M in it, or to NaN.
template <class S>
Vector<Value> eigenvector_tangent(const Matrix<S>& v, const Matrix<S>& m, const Vector<Real>& gaps,
                                  Real broadening, Index j, Real& weight) {
  const Index n = v.n();
  Vector<S> k(n);
  bool split = false;
  for (Index i = 0; i < n; ++i) {
    const Real factor = gaps[i] == 0 ? 0 : gaps[i] / (gaps[i] * gaps[i] + broadening * broadening);
    split = split || (i != j && gaps[i] == 0 && broadening == 0 && m(i, j) != S{});
    k[i] = conjugate(m(i, j)) * static_cast<RealPart<S>>(factor);
    weight = std::max(weight, std::abs(factor));
  }
  Vector<Value> tangent(n);
  for (Index i = 0; i < n; ++i) tangent[i] = dot(&v(i, 0), k.data(), n);
  const Index pivot = pivot_row(v, j);
  const Value turn(0, tangent[pivot].imag() / std::real(v(pivot, j)));
  for (Index i = 0; i < n; ++i) tangent[i] -= turn * Value(v(i, j));
  if (split) weight = nan;
  return tangent;
}

/// Compares one matrix's tv, and returns its status.
template <class S>
std::int32_t compare_vectors(Comparison& entries, const Array& tv, const Array& w, Index member,
                             const Matrix<S>& v, const Matrix<S>& m, Real scale, Real broadening) {
  const Index n = v.n();
  std::int32_t code = gk::status::ok;
  for (Index j = 0; j < n; ++j) {
    Vector<Real> gaps(n);
    for (Index i = 0; i < n; ++i) gaps[i] = w.real(member * n + j) - w.real(member * n + i);
    Real weight = 0;
    const Vector<Value> column = eigenvector_tangent(v, m, gaps, broadening, j, weight);
    if (std::isnan(weight)) code = gk::status::repeated_eigenvalue;
    for (Index i = 0; i < n; ++i) {
      const Index at = (member * n + i) * n + j;
      entries.compare(at, std::isnan(weight)
                              ? any_nan(tv, at)
                              : Expected{column[i], product_bound(tv, scale * weight)});
    }
  }
  return code;
}

}  // namespace

void expect_tangents(const Array& w, const Array& v, const Array& ta, double broadening,
                     const std::vector<Array>& outputs, const std::string& call) {
  const Index n = order(v);
  const Index members = product(batch_shape(v));
  const bool vectors = outputs.size() > 1;
  const Array& tw = outputs[0];
  const Array& tv = outputs[vectors ? 1 : 0];
  Comparison values("tw", tw, call);
  Comparison entries("tv", tv, call);
  Comparison codes("status", outputs.back(), call);
  for (Index member = 0; member < members; ++member) {
    if (repeats_earlier_member({&w, &v, &ta, &tw, &tv, &outputs.back()}, member, members)) continue;
    if (!all_finite(w, member, n) || !all_finite(v, member, n * n) ||
        !all_finite(ta, member, n * n)) {
      for (Index i = member * n; i < (member + 1) * n; ++i) values.compare(i, {nan});
      for (Index i = member * n * n; i < (member + 1) * n * n; ++i)
        entries.compare(i, any_nan(tv, i));
      codes.compare(member, {gk::status::non_finite_input});
      continue;
    }
    with_wider_scalar(v.type(), [&]<class S>(S) {
      const Matrix<S> basis = load_matrix<S>(v, member);
      const Matrix<S> tangent = load_matrix<S>(ta, member);
      const Matrix<S> m = to_eigenbasis(basis, tangent);
      const Real scale = longest_line(tangent);
      for (Index j = 0; j < n; ++j) {
        values.compare(member * n + j, {std::real(m(j, j)), product_bound(v, scale)});
      }
      if (!vectors) return;
      codes.compare(member, {compare_vectors(entries, tv, w, member, basis, m, scale, broadening)});
    });
  }
  values.report();
  entries.report();
  codes.report();
}

}  // namespace test
