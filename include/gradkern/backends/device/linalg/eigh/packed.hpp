#pragma once

// Large matrices go to a solver, the vendor's or ours, between kernels that give it our contract:
// it sees only scaled, finite, contiguous matrices, and its eigenvectors get our phases.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/matrix/for_each_entry.hpp"
#include "gradkern/backends/device/linalg/matrix/for_each_line.hpp"
#include "gradkern/backends/device/runtime/workspace_plan.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh.hpp"

namespace gradkern::detail::device {

/// Some consecutive matrices of a problem, and their workspace.
template <class T>
struct PackedBatch {
  using R = Real<T>;

  int n;
  MatrixBatch<T, 4> problem;
  Batched<Triangle<T>> a;
  VectorOperand<R> w;
  /// Null data for eigenvalues alone.
  MatrixOperand<T> v;
  StatusOperand codes;
  std::int64_t first = 0;
  /// Column-major: the scaled input, which the solver replaces with its eigenvectors.
  Series<StridedMatrix<T>> packed = packed_matrices<T>(nullptr, n, false);
  /// The largest entry of each row of the input, and then the solver's eigenvalues.
  R* values = nullptr;
  /// The largest entry of each matrix.
  R* largest = nullptr;
  /// Not 0 where the solver failed.
  int* failed = nullptr;
  /// Of each eigenvector.
  int* pivots = nullptr;
  Entry<T>* phases = nullptr;

  template <class Item>
  GRADKERN_DEVICE Item member(const Batched<Item>& operand, std::int64_t matrix) const {
    return problem.member(operand, first + matrix);
  }
};

template <class T>
struct MeasureRow {
  PackedBatch<T> of;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    const Triangle<T> a = of.member(of.a, line / of.n);
    const int row = static_cast<int>(line % of.n);
    const int first = a.lower ? 0 : row;
    const Real<T> size = team.maximum(a.lower ? row + 1 : of.n - row,
                                      [&](int i) { return size_or_infinity(a(row, first + i)); });
    if (team.leads) of.values[line] = size;
  }
};

template <class T>
struct MeasureMatrix {
  PackedBatch<T> of;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t matrix) const {
    const Real<T> size =
        team.maximum(of.n, [&](int row) { return of.values[matrix * of.n + row]; });
    if (team.leads) of.largest[matrix] = size;
  }
};

template <class T>
struct PackScaled {
  PackedBatch<T> of;
  Real<T> least;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    const Triangle<T> a = of.member(of.a, matrix);
    const bool finite = is_finite(of.largest[matrix]);
    const Real<T> scale = 1 / scaling_unit(of.largest[matrix]);
    return entry_pass(
        of.packed[matrix], true,
        [=](int i, int j) { return finite && a.contains(i, j) ? a(i, j) : zero_entry<E>(); },
        [=, least = least](int i, int j, E own, E across) {
          const E scaled = (a.contains(i, j) ? own : conj(across)) * scale;
          return largest_part(scaled) < least ? zero_entry<E>() : scaled;
        });
  }
};

/// Writes an eigenvalue and the status, and finds the eigenvector's phase: NaN for a failure.
template <class T>
struct FinishEigenpair {
  PackedBatch<T> of;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    const std::int64_t matrix = line / of.n;
    const int j = static_cast<int>(line % of.n);
    const auto entry = [&](int row) { return load_entry(of.packed[matrix](row, j)); };
    const int pivot = of.v.data == nullptr ? 0 : find_pivot(team, of.n, entry);
    if (!team.leads) return;

    const std::int32_t code =
        status_of(is_finite(of.largest[matrix]), of.failed[matrix] != 0, status::not_converged);
    const bool ok = code == status::ok;
    if (j == 0) of.member(of.codes, matrix).set(code);
    of.member(of.w, matrix)[j] =
        ok ? of.values[line] * scaling_unit(of.largest[matrix]) : quiet_nan<Real<T>>();
    if (of.v.data == nullptr) return;
    of.pivots[line] = ok ? pivot : -1;
    of.phases[line] = ok ? pivot_phase(entry(pivot)) : not_a_number<Entry<T>>();
  }
};

template <class T>
struct UnpackVectors {
  PackedBatch<T> of;

  GRADKERN_DEVICE auto entries(std::int64_t matrix) const {
    using E = Entry<T>;
    const int* pivots = of.pivots + matrix * of.n;
    const E* phases = of.phases + matrix * of.n;
    return entry_pass(
        of.member(of.v, matrix), false,
        [vectors = of.packed[matrix]](int i, int j) { return load_entry(vectors(i, j)); },
        [=](int i, int j, E own, E /*across*/) {
          const E turned = own * phases[j];
          return is_complex<E> && i == pivots[j] ? make_entry<E>(real(turned)) : turned;
        });
  }
};

/// Entries under `least`, in a matrix whose largest is about 1, are dropped.
template <class Runtime, class T, bool Vectors, class Solver>
void solve_packed(DeviceContext<Runtime>& context, const EighProblem<T, Vectors>& problem,
                  Solver& solver, Real<T> least) {
  const int n = static_cast<int>(problem.n);
  const std::int64_t total = problem.batch.count;
  const std::int64_t most = solver.template most_matrices<T>(n, total);
  const auto solver_bytes = [&](std::int64_t count) {
    return solver.template eigh_workspace<T>(context.runtime(), Vectors, n, count);
  };

  PackedBatch<T> batch{
      n,         problem,   {Triangle<T>::of(problem.a, problem.conjugate), problem.a.place},
      problem.w, problem.v, problem.status};
  std::byte* solver_workspace = nullptr;
  carve_workspace(context, ScratchArray{batch.packed.first.data, most * n * n},
                  ScratchArray{batch.values, most * n}, ScratchArray{batch.largest, most},
                  ScratchArray{batch.failed, most}, ScratchArray{batch.pivots, most * n},
                  ScratchArray{batch.phases, most * n},
                  ScratchArray{solver_workspace,
                               std::max(solver_bytes(most), solver_bytes((total - 1) % most + 1))});

  for (; batch.first < total; batch.first += most) {
    const std::int64_t count = std::min(most, total - batch.first);
    for_each_line(context, count * n, MeasureRow<T>{batch});
    for_each_line(context, count, MeasureMatrix<T>{batch});
    for_each_entry<T>(context, count, n, PackScaled<T>{batch, least});
    solver.eigh(context.runtime(), Vectors, n, count, batch.packed.first.data, batch.values,
                batch.failed, solver_workspace);
    for_each_line(context, count * n, FinishEigenpair<T>{batch});
    if constexpr (Vectors) for_each_entry<T>(context, count, n, UnpackVectors<T>{batch});
  }
}

}  // namespace gradkern::detail::device
