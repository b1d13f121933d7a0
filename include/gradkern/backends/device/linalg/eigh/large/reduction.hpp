#pragma once

// A = Q T Q^H with T real and tridiagonal, for matrices that are each spread over the device, and
// the way back from T's eigenvectors to A's.
//
// Step k clears column k with a reflector u, and leaves A - u q^H - q u^H to be done. One pass over
// the matrix does that for step k - 1 and also finds p = tau A u for step k. So a step is two
// launches: that pass, and a short one that turns p into q and makes the next reflector.

#include <algorithm>
#include <cstdint>

#include "gradkern/backends/device/linalg/eigh/storage.hpp"
#include "gradkern/backends/device/linalg/matrix/for_each_line.hpp"
#include "gradkern/backends/device/linalg/tuning.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// Packed matrices in column-major order, and vectors of n entries for each.
template <class T>
struct Reduction {
  using E = Entry<T>;
  int n;
  std::int64_t count;
  /// Both triangles. The reduction overwrites them.
  E* matrices;
  /// Column k has step k's u, below the diagonal. It may be `matrices`.
  E* reflectors = nullptr;
  E* taus = nullptr;
  E* p = nullptr;
  E* q = nullptr;
  TridiagonalRow<Real<T>>* tridiagonal = nullptr;

  GRADKERN_DEVICE E* column(E* array, std::int64_t matrix, int j) const {
    return array + (matrix * n + j) * n;
  }
  /// The first step has none before it. Its q is zero, so any finite u will do.
  GRADKERN_DEVICE const E* u_before(std::int64_t matrix, int step) const {
    return column(step > 0 ? reflectors : matrices, matrix, max(step - 1, 0));
  }
};

/// Entry (i, j) of A - u q^H - q u^H.
template <class E>
GRADKERN_DEVICE E reflected(E a_ij, E u_i, E q_i, E u_j, E q_j) {
  return mul_add(u_i, -conj(q_j), mul_add(q_i, -conj(u_j), a_ij));
}

template <class T>
struct MakeReflector {
  Reduction<T> of;
  int step;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t matrix) const {
    using E = Entry<T>;
    // Rows are counted from the diagonal.
    const int rows = of.n - step;
    const std::int64_t place = matrix * of.n + step;
    const E* a = of.column(of.matrices, matrix, step) + step;
    const E* u = of.u_before(matrix, step) + step;
    const auto p = [&](int i) { return step > 0 ? of.p[place + i] : zero_entry<E>(); };

    const E p_dot_u = team.sum(rows, [&](int i) { return conj(p(i)) * u[i]; });
    const Real<T> correction = step > 0 ? reflection_correction(of.taus[place - 1], p_dot_u) : 0;
    const auto q = [&](int i) { return mul_add(u[i], correction, p(i)); };
    const E u_top = u[0];
    const E q_top = q(0);
    const auto entry = [&](int i) { return reflected(a[i], u[i], q(i), u_top, q_top); };

    const Real<T> diagonal = real(entry(0));
    const E head = rows > 1 ? entry(1) : zero_entry<E>();
    const Reflector<E> reflector = make_reflector(
        head, team.sum(rows - 2, [&](int i) { return squared_magnitude(entry(i + 2)); }));
    E* next_u = of.column(of.reflectors, matrix, step) + step;
    team.for_each(rows - 1, [&](int below) {
      const int i = below + 1;
      of.q[place + i] = q(i);
      next_u[i] = select(i == 1, make_entry<E>(1), entry(i) * reflector.tail_scale);
    });
    if (!team.leads) return;
    of.tridiagonal[place] = {diagonal, reflector.beta};
    of.taus[place] = reflector.tau;
  }
};

/// For one column of the rows and columns after `step`. It is the conjugate of that row.
template <class T>
struct ReflectAndMultiply {
  Reduction<T> of;
  int step;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    using E = Entry<T>;
    const int first = step + 1;
    const int rows = of.n - first;
    const std::int64_t matrix = line / rows;
    const int j = static_cast<int>(line % rows);
    const std::int64_t place = matrix * of.n + first;
    E* a = of.column(of.matrices, matrix, first + j) + first;
    const E* u = of.u_before(matrix, step) + first;
    const E* q = of.q + place;
    const E* next_u = of.column(of.reflectors, matrix, step) + first;

    const E u_j = u[j];
    const E q_j = q[j];
    const E product = team.sum(rows, [&](int i) {
      const E entry = reflected(a[i], u[i], q[i], u_j, q_j);
      a[i] = entry;
      return conj(entry) * next_u[i];
    });
    if (team.leads) of.p[place + j] = of.taus[place - 1] * product;
  }
};

template <class Runtime, class T>
void tridiagonalize(DeviceContext<Runtime>& context, const Reduction<T>& reduction) {
  for (int step = 0; step < reduction.n; ++step) {
    const int rows = reduction.n - step - 1;
    for_each_line<work_group_team>(context, reduction.count, MakeReflector<T>{reduction, step});
    for_each_line<sub_group_team>(context, reduction.count * rows,
                                  ReflectAndMultiply<T>{reduction, step}, reduction.n);
  }
}

/// Multiplies one column of `matrices` by the reflectors of steps `last` down to `first`.
template <class T>
struct ApplyReflectors {
  Reduction<T> of;
  int first;
  int last;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t line) const {
    using E = Entry<T>;
    const std::int64_t matrix = line / of.n;
    // A row stays with one thread through all the steps, so that they need no barrier.
    const int top = first + 1;
    E* v = of.matrices + line * of.n + top;
    GRADKERN_UNROLL_BY(1)
    for (int step = last; step >= first; --step) {
      const E* stored = of.column(of.reflectors, matrix, step) + top;
      const auto u = [&](int i) { return top + i > step ? stored[i] : zero_entry<E>(); };
      const E dot = team.sum(of.n - top, [&](int i) { return conj(u(i)) * v[i]; });
      const E weight = -(of.taus[matrix * of.n + step] * dot);
      team.for_each(of.n - top, [&](int i) { v[i] = mul_add(u(i), weight, v[i]); });
    }
  }
};

/// matrices = Q matrices
template <class Runtime, class T>
void back_transform(DeviceContext<Runtime>& context, const Reduction<T>& reduction) {
  for (int last = reduction.n - 2; last >= 0; last -= tuning::reflectors_per_launch) {
    const int first = std::max(last - tuning::reflectors_per_launch + 1, 0);
    for_each_line<sub_group_team>(context, reduction.count * reduction.n,
                                  ApplyReflectors<T>{reduction, first, last},
                                  std::int64_t{2} * tuning::reflectors_per_launch * reduction.n);
  }
}

}  // namespace gradkern::detail::device
