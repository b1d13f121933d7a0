#pragma once

// Our own solver for matrices that don't fit in local memory, with the interface of a vendor's:
// Householder reduction, then bisection for eigenvalues alone, or else divide and conquer.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/eigh/bisection.hpp"
#include "gradkern/backends/device/linalg/eigh/large/divide_and_conquer.hpp"
#include "gradkern/backends/device/linalg/eigh/large/reduction.hpp"
#include "gradkern/backends/device/linalg/tuning.hpp"
#include "gradkern/backends/device/runtime/workspace_plan.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

template <class R>
struct BisectEigenvalue {
  int order;
  const TridiagonalRow<R>* rows;
  R* values;
  int* failed;

  GRADKERN_DEVICE void operator()(std::int64_t line) const {
    const int rank = static_cast<int>(line % order);
    bisect(Matrix{order, rows + (line - rank), values + (line - rank)}, rank);
    if (rank == 0) failed[line / order] = 0;
  }

 private:
  /// What `bisect` asks of one matrix.
  struct Matrix {
    static constexpr int packet_size = 1;
    int order;
    const TridiagonalRow<R>* rows;
    R* values;

    GRADKERN_DEVICE int n() const { return order; }
    GRADKERN_DEVICE TridiagonalRow<R> tridiagonal(int row) const { return rows[row]; }
    GRADKERN_DEVICE R& bisected(int rank) const { return values[rank]; }
  };
};

/// Copies an eigenpair of a tridiagonal matrix, without its padding.
template <class T>
struct TrimEigenpair {
  using R = Real<T>;
  int n;
  int padded_n;
  const R* padded_values;
  const R* padded_vectors;
  R* values;
  Entry<T>* vectors;
  int* failed;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    const std::int64_t first = line / n * padded_n;
    const int j = static_cast<int>(line % n);
    team.for_each(n, [&](int i) {
      vectors[line * n + i] = make_entry<Entry<T>>(padded_vectors[(first + i) * padded_n + j]);
    });
    const int lost = team.maximum(j == 0 ? padded_n : 0,
                                  [&](int i) { return is_nan(padded_values[first + i]) ? 1 : 0; });
    if (!team.leads) return;
    values[line] = padded_values[first + j];
    if (j == 0) failed[line / n] = lost;
  }
};

template <class Runtime, bool Vectors>
class LargeSolver {
 public:
  explicit LargeSolver(DeviceContext<Runtime>& context) : context_(context) {}

  template <class T>
  static std::int64_t most_matrices(int n, std::int64_t count) {
    return matrices_within<T>(tuning::slice_bytes, n, count);
  }

  template <class T>
  std::int64_t eigh_workspace(const Runtime& /*runtime*/, bool /*vectors*/, int n,
                              std::int64_t count) const {
    Carving workspace;
    const Reduction<T> reduction = plan_reduction<T>(n, count, nullptr, workspace);
    if constexpr (Vectors) DivideAndConquer(n, count, reduction.tridiagonal, workspace);
    return static_cast<std::int64_t>(workspace.bytes());
  }

  /// Replaces packed column-major matrices with their eigenvectors.
  template <class T>
  void eigh(const Runtime& /*runtime*/, bool /*vectors*/, int n, std::int64_t count, T* matrices,
            Real<T>* values, int* failed, std::byte* memory) const {
    Carving workspace(memory);
    const Reduction<T> reduction = plan_reduction(n, count, matrices, workspace);
    tridiagonalize(context_, reduction);
    if constexpr (Vectors) {
      DivideAndConquer solver(n, count, reduction.tridiagonal, workspace);
      solver.solve(context_);
      for_each_line(context_, count * n,
                    TrimEigenpair<T>{n, solver.padded_n(), solver.values(), solver.vectors(),
                                     values, reduction.matrices, failed},
                    n);
      back_transform(context_, reduction);
    } else {
      for_each_item(context_, count * n,
                    BisectEigenvalue<Real<T>>{n, reduction.tridiagonal, values, failed},
                    std::int64_t{n} * bisection_halvings<Real<T>>);
    }
  }

 private:
  template <class T>
  static Reduction<T> plan_reduction(int n, std::int64_t count, T* matrices, Carving& workspace) {
    Reduction<T> reduction{n, count, reinterpret_cast<Entry<T>*>(matrices)};
    const std::int64_t rows = count * n;
    workspace.take(ScratchArray{reduction.taus, rows}, ScratchArray{reduction.p, rows},
                   ScratchArray{reduction.q, rows}, ScratchArray{reduction.tridiagonal, rows});
    // The eigenvectors will take the place of the matrices.
    reduction.reflectors = reduction.matrices;
    if constexpr (Vectors) workspace.take(ScratchArray{reduction.reflectors, rows * n});
    return reduction;
  }

  DeviceContext<Runtime>& context_;
};

}  // namespace gradkern::detail::device
