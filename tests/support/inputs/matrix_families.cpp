#include "support/inputs/matrix_families.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace test {
namespace {

using Entry = std::function<Value(Index row, Index column)>;
using Sequence = std::function<Real(Index)>;

/// From its lower triangle.
Matrix<Value> hermitian(Index n, const Entry& entry) {
  Matrix<Value> a(n);
  for (Index i = 0; i < n; ++i) {
    a(i, i) = entry(i, i).real();
    for (Index j = 0; j < i; ++j) {
      a(i, j) = entry(i, j);
      a(j, i) = std::conj(a(i, j));
    }
  }
  return a;
}

Value random_phase(Type type, Random& random) {
  const Value direction = random.normal(type);
  return direction / std::abs(direction);
}

/// The off-diagonal gets random phases, which leave the eigenvalues alone.
Matrix<Value> tridiagonal(Index n, Type type, Random& random, const Sequence& diagonal,
                          const Sequence& off_diagonal) {
  return hermitian(n, [&](Index i, Index j) -> Value {
    if (i == j) return diagonal(i);
    return i == j + 1 ? off_diagonal(j) * random_phase(type, random) : 0;
  });
}

Vector<Value> unit_vector(Index n, Type type, Random& random) {
  Vector<Value> u(n);
  for (Value& entry : u) entry = random.normal(type);
  const Real length = std::sqrt(dot(u.data(), u.data(), n).real());
  for (Value& entry : u) entry /= length;
  return u;
}

/// Multiplies by I - 2 u u^H on the right.
void reflect(Matrix<Value>& a, const Vector<Value>& u) {
  for (Index i = 0; i < a.n(); ++i) {
    const Value twice = 2.0L * dot(&a(i, 0), u.data(), a.n());
    for (Index j = 0; j < a.n(); ++j) a(i, j) -= twice * u[j];
  }
}

Real fraction(Index i, Index n) { return static_cast<Real>(i) / static_cast<Real>(n); }

Family spectrum_family(const char* name, Real (*eigenvalue)(Index i, Index n, Real eps)) {
  return {name, [eigenvalue](Index n, Type type, Random& random) {
            return with_spectrum(n, type, random,
                                 [&](Index i) { return eigenvalue(i, n, epsilon(type)); });
          }};
}

using Term = Real (*)(Index i, Index n, Real eps);

Family tridiagonal_family(const char* name, Term diagonal, Term off_diagonal) {
  return {name, [=](Index n, Type type, Random& random) {
            return tridiagonal(
                n, type, random, [&](Index i) { return diagonal(i, n, epsilon(type)); },
                [&](Index i) { return off_diagonal(i, n, epsilon(type)); });
          }};
}

/// Random entries, each times a weight.
Family weighted_family(const char* name, Real (*weight)(Index i, Index j, Index n, Type type)) {
  return {name, [weight](Index n, Type type, Random& random) {
            return hermitian(
                n, [&](Index i, Index j) { return random.normal(type) * weight(i, j, n, type); });
          }};
}

/// Falls from 1 to the type's smallest normal number as `depth` goes from 0 to 2.
Real grade(Real depth, Type type) { return std::exp2(depth / 2 * info(type).min_exponent); }

Real zero(Index /*i*/, Index /*n*/, Real /*eps*/) { return 0; }
Real one(Index /*i*/, Index /*n*/, Real /*eps*/) { return 1; }
Real indicator(bool condition) { return condition ? 1 : 0; }

std::vector<Family> tridiagonal_families() {
  return {
      tridiagonal_family("zero", zero, zero),
      tridiagonal_family("identity", one, zero),
      tridiagonal_family(
          "unsorted diagonal with repeats",
          [](Index i, Index, Real) { return static_cast<Real>(i * 7 % 5 - 2); }, zero),
      tridiagonal_family("zero diagonal", zero, one),
      tridiagonal_family("nearly the identity", one, [](Index, Index, Real eps) { return eps; }),
      tridiagonal_family(
          "Wilkinson",
          [](Index i, Index n, Real) { return static_cast<Real>(std::abs(2 * i + 1 - n)) / 2; },
          one),
      tridiagonal_family(
          "glued Wilkinson",
          [](Index i, Index, Real) { return static_cast<Real>(std::abs(i % 11 - 5)); },
          [](Index i, Index, Real eps) { return i % 11 == 10 ? std::sqrt(eps) : 1; }),
      tridiagonal_family("Clement", zero,
                         [](Index i, Index n, Real) {
                           return std::sqrt(static_cast<Real>((i + 1) * (n - 1 - i)));
                         }),
      tridiagonal_family(
          "split by tiny couplings", zero,
          [](Index i, Index, Real eps) { return i % 3 == 2 ? std::pow(eps, 4) : 1; }),
      tridiagonal_family("graded couplings", zero, [](Index i, Index n, Real eps) {
        return std::pow(eps, 5 * fraction(n - 1 - i, n));
      })};
}

std::vector<Family> dense_families() {
  return {
      {"ones", [](Index n, Type, Random&) { return hermitian(n, [](Index, Index) { return 1; }); }},
      {"Hilbert",
       [](Index n, Type, Random&) {
         return hermitian(n, [](Index i, Index j) { return fraction(1, i + j + 1); });
       }},
      {"imaginary off the diagonal",
       [](Index n, Type type, Random& random) {
         return hermitian(n, [&](Index, Index) {
           return is_complex(type) ? Value(0, random.normal()) : Value(random.below(2) != 0);
         });
       }},
      spectrum_family("rank one", [](Index i, Index, Real) { return -indicator(i == 0); }),
      spectrum_family("two exact clusters",
                      [](Index i, Index, Real) { return 2 * indicator(i % 2 == 0) - 1; }),
      spectrum_family("one tight cluster",
                      [](Index i, Index, Real eps) { return 1 + static_cast<Real>(i) * eps; }),
      spectrum_family("close pairs",
                      [](Index i, Index n, Real eps) {
                        return fraction(i / 2, n) + indicator(i % 2 == 0) * std::sqrt(eps);
                      }),
      spectrum_family("geometric",
                      [](Index i, Index n, Real eps) { return std::pow(eps, fraction(i, n)); }),
      weighted_family(
          "graded downwards",
          [](Index i, Index j, Index n, Type type) { return grade(fraction(i + j, n), type); }),
      weighted_family("graded upwards",
                      [](Index i, Index j, Index n, Type type) {
                        return grade(2 - fraction(i + j + 2, n), type);
                      }),
      weighted_family("arrow",
                      [](Index i, Index j, Index, Type) { return indicator(j == 0 || i == j); }),
      weighted_family("blocks",
                      [](Index i, Index j, Index, Type) { return indicator(i / 3 == j / 3); }),
      weighted_family("anti-diagonal",
                      [](Index i, Index j, Index n, Type) { return indicator(i + j == n - 1); }),
      weighted_family(
          "squares underflow off the diagonal",
          [](Index i, Index j, Index, Type type) { return i == j ? 1 : grade(1.1L, type); }),
      weighted_family("one huge entry among tiny ones", [](Index i, Index j, Index n, Type type) {
        return grade(i == n / 2 && j == n / 3 ? -1.8L : 1.8L, type);
      })};
}

}  // namespace

Matrix<Value> random_hermitian(Index n, Type type, Random& random) {
  return hermitian(n, [&](Index, Index) { return random.normal(type); });
}

Matrix<Value> with_spectrum(Index n, Type type, Random& random, const Sequence& eigenvalue) {
  Matrix<Value> a(n);
  for (Index i = 0; i < n; ++i) a(i, i) = eigenvalue(i);
  for (int reflection = 0; reflection < 2; ++reflection) {
    const Vector<Value> u = unit_vector(n, type, random);
    reflect(a, u);
    a = adjoint(a);
    reflect(a, u);
  }
  return hermitian(n, [&](Index i, Index j) { return a(i, j); });
}

Matrix<Value> random_eigenvectors(Index n, Type type, Random& random) {
  // The cosine transform of type IV is dense and orthogonal, and costs only n^2 to write down.
  Vector<Real> cosines(8 * n);
  for (Index k = 0; k < 8 * n; ++k) {
    cosines[k] =
        std::sqrt(fraction(2, n)) * std::cos(std::numbers::pi_v<Real> * fraction(k, 4 * n));
  }
  Matrix<Value> v(n);
  for (Index i = 0; i < n; ++i) {
    const Value phase = random_phase(type, random);
    for (Index j = 0; j < n; ++j) v(i, j) = phase * cosines[(2 * i + 1) * (2 * j + 1) % (8 * n)];
  }
  reflect(v, unit_vector(n, type, random));
  for (Index j = 0; j < n; ++j) {
    const Index row = pivot_row(v, j);
    const Value turn = std::conj(v(row, j)) / std::abs(v(row, j));
    for (Index i = 0; i < n; ++i) v(i, j) *= turn;
    v(row, j).imag(0);
  }
  return v;
}

const std::vector<Family>& hard_families() {
  static const std::vector<Family> families = [] {
    std::vector<Family> all = tridiagonal_families();
    for (const Family& family : dense_families()) all.push_back(family);
    return all;
  }();
  return families;
}

void repeat_members(Array& values, Index members) {
  for (Index member = batch_period; member < members; ++member) {
    const Index each = values.size() / members;
    std::ranges::copy(values.bytes((member - batch_period) * each, each),
                      values.bytes(member * each, each).begin());
  }
}

bool repeats_earlier_member(std::initializer_list<const Array*> arrays, Index member,
                            Index members) {
  return member >= batch_period && std::ranges::all_of(arrays, [&](const Array* values) {
           if (values == nullptr) return true;
           const Index each = values->size() / members;
           return same_bits(values->bytes((member - batch_period) * each, each),
                            values->bytes(member * each, each));
         });
}

Array matrix_batch(Type type, Dims batch, Index n, Random& random, const MatrixMaker& make,
                   Real scale) {
  const Index members = product(batch);
  if (members == 0) throw std::logic_error("an empty batch would check nothing");
  batch.push_back(n);
  batch.push_back(n);
  Array matrices(type, batch);
  for (Index member = 0; member < std::min(members, batch_period); ++member) {
    store_matrix(matrices, member, make(n, type, random), scale);
  }
  repeat_members(matrices, members);
  return matrices;
}

}  // namespace test
