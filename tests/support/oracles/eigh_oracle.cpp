#include "support/oracles/eigh_oracle.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "support/inputs/matrix_families.hpp"

namespace test {
namespace {

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream stream;
  stream.precision(10);
  (stream << ... << parts);
  return stream.str();
}

/// The matrix that eigh is to see.
template <class S>
Matrix<S> read_triangle(const Array& matrices, Index member, gk::Uplo uplo) {
  Matrix<S> a = load_matrix<S>(matrices, member);
  if (uplo == gk::Uplo::upper) a = adjoint(a);
  for (Index i = 0; i < a.n(); ++i) {
    a(i, i) = std::real(a(i, i));
    for (Index j = 0; j < i; ++j) a(j, i) = conjugate(a(i, j));
  }
  return a;
}

/// The larger part's magnitude, or NaN.
Real magnitude(Value value) {
  if (std::isnan(value.real()) || std::isnan(value.imag())) return nan;
  return std::max(std::abs(value.real()), std::abs(value.imag()));
}

/// Infinite if any entry isn't finite.
template <class S>
Real largest_entry(const Matrix<S>& a) {
  Real peak = 0;
  for (Index i = 0; i < a.n(); ++i) {
    for (Index j = 0; j < a.n(); ++j) {
      const Real size = magnitude(a(i, j));
      peak = std::isnan(size) ? inf : std::max(peak, size);
    }
  }
  return peak;
}

/// The exact eigenvalues, by Householder reduction and Sturm counts: no iteration to go wrong.
class Spectrum {
 public:
  template <class S>
  explicit Spectrum(Matrix<S> a) : n_(a.n()), diagonal_(n_), squared_couplings_(n_) {
    const Real peak = largest_entry(a);
    limit_ = 2 * peak * static_cast<Real>(n_);
    for (Index last = n_ - 1; last >= 0; --last) {
      diagonal_[last] = std::real(a(last, last));
      squared_couplings_[last] = std::real(dot(&a(last, 0), &a(last, 0), last));
      // A row this small moves no eigenvalue, and the reflection's arithmetic might underflow.
      if (last > 1 && squared_couplings_[last] > peak * peak * 1e-60L) eliminate_row(a, last);
    }
  }

  Index count_below(Real shift) const {
    Index count = 0;
    Real pivot = 1;
    for (Index i = 0; i < n_; ++i) {
      pivot = diagonal_[i] - shift - squared_couplings_[i] / pivot;
      if (pivot == 0) pivot = 1e-2000L;
      if (pivot < 0) ++count;
    }
    return count;
  }

  Real eigenvalue(Index k, int bits) const {
    Real low = -limit_;
    Real high = limit_;
    for (int step = 0; step < bits; ++step) {
      const Real middle = (low + high) / 2;
      (count_below(middle) > k ? high : low) = middle;
    }
    return (low + high) / 2;
  }

  Real norm() const { return std::max(-eigenvalue(0, 24), eigenvalue(n_ - 1, 24)); }

 private:
  /// Reflects the leading block's lower triangle so that row `last` keeps one entry beside it.
  template <class S>
  static void eliminate_row(Matrix<S>& a, Index last) {
    using R = RealPart<S>;
    Vector<S> u(last);
    for (Index i = 0; i < last; ++i) u[i] = conjugate(a(last, i));
    const R length = std::sqrt(std::real(dot(u.data(), u.data(), last)));
    const R tip = std::abs(u[last - 1]);
    u[last - 1] += tip == 0 ? S(length) : u[last - 1] / tip * length;
    for (S& entry : u) entry /= std::sqrt(length * (length + tip));

    Vector<S> q(last);
    for (Index i = 0; i < last; ++i) {
      S sum = a(i, i) * u[i];
      for (Index j = 0; j < i; ++j) {
        sum += a(i, j) * u[j];
        q[j] += conjugate(a(i, j)) * u[i];
      }
      q[i] = sum;
    }
    const R half = std::real(dot(q.data(), u.data(), last)) / 2;
    for (Index i = 0; i < last; ++i) q[i] -= half * u[i];
    for (Index i = 0; i < last; ++i) {
      for (Index j = 0; j <= i; ++j) a(i, j) -= u[i] * conjugate(q[j]) + q[i] * conjugate(u[j]);
    }
  }

  Index n_;
  Vector<Real> diagonal_;
  /// With the row before.
  Vector<Real> squared_couplings_;
  Real limit_ = 0;
};

std::string eigenvalue_fault(const Spectrum& spectrum, const Vector<Real>& w, Type type,
                             Real bound) {
  for (Index k = 0; k < std::ssize(w); ++k) {
    if (k > 0 && w[k] < w[k - 1]) return text("w descends at ", k, ": ", w[k - 1], ", ", w[k]);
    const Real finite = std::clamp(w[k], -largest(type), largest(type));
    const bool too_high = w[k] != -inf && spectrum.count_below(finite - bound) > k;
    const bool too_low = w[k] != inf && spectrum.count_below(finite + bound) <= k;
    if (std::isnan(w[k]) || too_high || too_low) {
      return text("w[", k, "] is ", w[k], ", expected ", spectrum.eigenvalue(k, 70), " within ",
                  bound);
    }
  }
  return {};
}

template <class S>
std::string pivot_fault(const Matrix<S>& v, Real eps) {
  for (Index j = 0; j < v.n(); ++j) {
    // Rounding may put an entry on either side of the threshold.
    const Index earliest = pivot_row(v, j, 1 - 0x1p-10L - 16 * eps);
    const Index latest = pivot_row(v, j, 1 - 0x1p-10L + 16 * eps);
    bool found = false;
    for (Index i = earliest; i <= latest; ++i) {
      found = found || (std::imag(v(i, j)) == 0 &&
                        std::real(v(i, j)) >= std::abs(v(earliest, j)) * (1 - 32 * eps));
    }
    if (!found) return text("the pivot v[", latest, "][", j, "] is ", v(latest, j));
  }
  return {};
}

/// Checks (A V - V W) z and (V^H V - I) z, for some combination z of columns.
template <class S>
class ResidualCheck {
 public:
  ResidualCheck(const Matrix<S>& a, const Matrix<S>& v, const Vector<Real>& w)
      : n_(a.n()), a_(a), v_adjoint_(adjoint(v)), w_(n_) {
    for (Index j = 0; j < n_; ++j) {
      w_[j] = static_cast<RealPart<S>>(std::isinf(w[j]) ? rayleigh_quotient(j) : w[j]);
    }
  }

  std::string fault(const Vector<RealPart<S>>& z, Real residual_bound, Real angle_bound) const {
    // Conjugated, as `dot` takes its second argument.
    Vector<S> vz(n_);
    Vector<S> vwz(n_);
    for (Index j = 0; j < n_; ++j) {
      for (Index i = 0; z[j] != 0 && i < n_; ++i) {
        vz[i] += v_adjoint_(j, i) * z[j];
        vwz[i] += v_adjoint_(j, i) * (z[j] * w_[j]);
      }
    }
    for (Index i = 0; i < n_; ++i) {
      const Real angle = std::norm(dot(&v_adjoint_(i, 0), vz.data(), n_) - z[i]);
      if (!(angle <= angle_bound * angle_bound)) {
        return text("V^H V - I is ", std::sqrt(angle), " in row ", i, ", above ", angle_bound);
      }
      const Real residual = std::norm(dot(&a_(i, 0), vz.data(), n_) - conjugate(vwz[i]));
      if (!(residual <= residual_bound * residual_bound)) {
        return text("AV - VW is ", std::sqrt(residual), " in row ", i, ", above ", residual_bound);
      }
    }
    return {};
  }

 private:
  Real rayleigh_quotient(Index j) const {
    const S* column = &v_adjoint_(j, 0);
    S sum = 0;
    for (Index i = 0; i < n_; ++i) sum += column[i] * dot(&a_(i, 0), column, n_);
    return std::real(sum) / std::real(dot(column, column, n_));
  }

  Index n_;
  const Matrix<S>& a_;
  Matrix<S> v_adjoint_;
  Vector<RealPart<S>> w_;
};

template <class S>
std::string eigenvector_fault(const Matrix<S>& a, const Matrix<S>& v, const Vector<Real>& w,
                              Real residual_bound, Real angle_bound) {
  const Index n = a.n();
  const ResidualCheck<S> check(a, v, w);
  // A large matrix gets a sample of its columns, and then all of them with random signs.
  const Index step = n <= 64 ? 1 : n / 16;
  for (Index j = n - 1; j >= 0; j -= step) {
    Vector<RealPart<S>> z(n);
    z[j] = 1;
    const std::string fault = check.fault(z, residual_bound, angle_bound);
    if (!fault.empty()) return text("in column ", j, ", ", fault);
  }
  if (step == 1) return {};
  Random random(static_cast<std::uint64_t>(n));
  Vector<RealPart<S>> signs(n);
  for (auto& sign : signs) sign = random.one_in(2) ? 1 : -1;
  // By Hoeffding's inequality, n terms within a bound exceed this once in 10^7 tries.
  const Real spread = 6 * std::sqrt(static_cast<Real>(n));
  return check.fault(signs, spread * residual_bound, spread * angle_bound);
}

bool all_nan(const Array& values, Index member, Index each) {
  for (Index i = member * each; i < (member + 1) * each; ++i) {
    if (!std::isnan(values.real(i)) || is_poison(values.bytes(i))) return false;
  }
  return true;
}

template <class S>
std::string member_fault(const Array& matrices, gk::Uplo uplo, const EighOutputs& outputs,
                         Index member) {
  const Matrix<S> a = read_triangle<S>(matrices, member, uplo);
  const Index n = a.n();
  const bool finite = std::isfinite(largest_entry(a));
  const Real code = finite ? gk::status::ok : gk::status::non_finite_input;
  if (outputs.status != nullptr && outputs.status->real(member) != code) {
    return text("the status is ", outputs.status->real(member), ", expected ", code);
  }
  if (!finite) {
    const bool marked = all_nan(outputs.w, member, n) &&
                        (outputs.v == nullptr || all_nan(*outputs.v, member, n * n));
    return marked ? "" : "the input isn't finite, but some output isn't NaN";
  }

  const Type type = matrices.type();
  Vector<Real> w(n);
  for (Index k = 0; k < n; ++k) w[k] = outputs.w.real(member * n + k);
  const Spectrum spectrum(a);
  const Real relative = 8 * static_cast<Real>(n) * epsilon(type);
  // A subnormal eigenvalue can be no closer than the numbers are spaced there.
  const Real bound = relative * spectrum.norm() + smallest_kept(type);
  std::string fault = eigenvalue_fault(spectrum, w, type, bound);
  if (!fault.empty() || outputs.v == nullptr) return fault;

  const Matrix<S> v = load_matrix<S>(*outputs.v, member);
  fault = eigenvector_fault(a, v, w, bound, relative);
  return fault.empty() ? pivot_fault(v, epsilon(type)) : fault;
}

}  // namespace

std::string find_eigh_fault(const Array& a, gk::Uplo uplo, const EighOutputs& outputs) {
  const Index members = product(batch_shape(a));
  for (Index member = 0; member < members; ++member) {
    if (repeats_earlier_member({&a, &outputs.w, outputs.v, outputs.status}, member, members)) {
      continue;
    }
    const std::string fault = with_wider_scalar(
        a.type(), [&]<class S>(S) { return member_fault<S>(a, uplo, outputs, member); });
    if (!fault.empty()) return text("matrix ", member, ": ", fault);
  }
  return {};
}

}  // namespace test
