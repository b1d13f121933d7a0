#include "support/eigh_jvp_oracle.hpp"

#include <algorithm>
#include <cmath>

#include "support/eigenbasis_oracle.hpp"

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

}  // namespace

void expect_tangents(const Array& w, const Array& v, const Array& ta, double broadening,
                     const std::vector<Array>& outputs, const std::string& call) {
  const Index n = order(v);
  const Index members = product(batch_shape(v));
  const bool vectors = outputs.size() > 1;
  const Array& tv = outputs[vectors ? 1 : 0];
  Comparison values("tw", outputs[0], call);
  Comparison entries("tv", tv, call);
  Comparison codes("status", outputs.back(), call);
  for (Index member = 0; member < members; ++member) {
    if (repeats_earlier_member({&w, &v, &ta, &outputs.front(), &tv, &outputs.back()}, member,
                               members)) {
      continue;
    }
    const bool finite =
        all_finite(w, member, n) && all_finite(v, member, n * n) && all_finite(ta, member, n * n);
    std::int32_t code = finite ? gk::status::ok : gk::status::non_finite_input;
    with_wider_scalar(v.type(), [&]<class S>(S) {
      const Matrix<S> basis = load_matrix<S>(v, member);
      const Matrix<S> tangent = load_matrix<S>(ta, member);
      const Matrix<S> m = to_eigenbasis(basis, tangent);
      const Real scale = longest_line(tangent);
      for (Index j = 0; j < n; ++j) {
        values.compare(member * n + j,
                       {finite ? std::real(m(j, j)) : nan, product_bound(v, scale)});
        if (!vectors) continue;
        Vector<Real> gaps(n);
        for (Index i = 0; i < n; ++i) gaps[i] = w.real(member * n + j) - w.real(member * n + i);
        Real weight = finite ? 0 : nan;
        const Vector<Value> column =
            finite ? eigenvector_tangent(basis, m, gaps, broadening, j, weight) : Vector<Value>(n);
        if (finite && std::isnan(weight)) code = gk::status::repeated_eigenvalue;
        for (Index i = 0; i < n; ++i) {
          const Index at = (member * n + i) * n + j;
          entries.compare(at, std::isnan(weight)
                                  ? Expected{Value(nan, tv[at].imag())}
                                  : Expected{column[i], product_bound(v, scale * weight)});
        }
      }
    });
    if (vectors) codes.compare(member, {code});
  }
  values.report();
  entries.report();
  codes.report();
}

}  // namespace test
