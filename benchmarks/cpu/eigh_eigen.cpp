#include "eigh_eigen.hpp"

#include <Eigen/Eigenvalues>

#include "parallel.hpp"

namespace bench {
namespace {

template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;

}  // namespace

template <class T>
void PlainEigen<T>::eigh(const T* a, Real* w, T* v) const {
  parallel_for(count, [&](std::int64_t begin, std::int64_t end) {
    Eigen::SelfAdjointEigenSolver<Matrix<T>> solver(n);
    for (std::int64_t i = begin; i < end; ++i) {
      solver.compute(Eigen::Map<const RowMajor<T>>(a + i * n * n, n, n),
                     v != nullptr ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
      Eigen::Map<Vector<Real>>(w + i * n, n) = solver.eigenvalues();
      if (v != nullptr) Eigen::Map<RowMajor<T>>(v + i * n * n, n, n) = solver.eigenvectors();
    }
  });
}

template <class T>
void PlainEigen<T>::eigvalsh_grad(const T* v, const Real* dw, T* da) const {
  parallel_for(count, [&](std::int64_t begin, std::int64_t end) {
    RowMajor<T> scaled(n, n);
    for (std::int64_t i = begin; i < end; ++i) {
      const Eigen::Map<const RowMajor<T>> vectors(v + i * n * n, n, n);
      scaled = vectors * Eigen::Map<const Vector<Real>>(dw + i * n, n).asDiagonal();
      Eigen::Map<RowMajor<T>>(da + i * n * n, n, n).noalias() = scaled * vectors.adjoint();
    }
  });
}

template <class T>
void PlainEigen<T>::eigh_grad(const Real* w, const T* v, const Real* dw, const T* dv, T* da) const {
  parallel_for(count, [&](std::int64_t begin, std::int64_t end) {
    RowMajor<T> m(n, n);
    RowMajor<T> k(n, n);
    for (std::int64_t i = begin; i < end; ++i) {
      const Eigen::Map<const RowMajor<T>> vectors(v + i * n * n, n, n);
      const Eigen::Map<const Vector<Real>> values(w + i * n, n);
      m.noalias() = vectors.adjoint() * Eigen::Map<const RowMajor<T>>(dv + i * n * n, n, n);
      k = m - m.adjoint();
      for (std::int64_t row = 0; row < n; ++row) {
        k.row(row).array() /= 2 * (values.transpose().array() - values[row]);
        k(row, row) = dw[i * n + row];
      }
      m.noalias() = vectors * k;
      Eigen::Map<RowMajor<T>>(da + i * n * n, n, n).noalias() = m * vectors.adjoint();
    }
  });
}

// Each type takes Eigen many seconds to compile, so the others are compared with PyTorch alone.
template struct PlainEigen<float>;

}  // namespace bench
