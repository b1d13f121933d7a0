#pragma once

// The four eigenvalue operations in plain Eigen, on `count` row-major matrices of order n.

#include <complex>
#include <cstdint>

namespace bench {

template <class T>
struct PlainEigen {
  using Real = decltype(std::abs(T{}));

  /// With a null `v`, this is eigvalsh.
  void eigh(const T* a, Real* w, T* v) const;
  void eigvalsh_grad(const T* v, const Real* dw, T* da) const;
  /// Has no term for the phase rule, which is 0 for real matrices.
  void eigh_grad(const Real* w, const T* v, const Real* dw, const T* dv, T* da) const;

  std::int64_t count;
  std::int64_t n;
};

}  // namespace bench
