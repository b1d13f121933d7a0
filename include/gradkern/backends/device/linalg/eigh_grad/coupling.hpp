#pragma once

// From M = V^H dV to the K of ops/eigh_grad.hpp, for one matrix in any storage.

#include <cstdint>

#include "gradkern/backends/device/linalg/matrix/matrix_access.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// What K needs to know of eigenpair j.
template <class E>
struct EigenpairFacts {
  LaneOf<E> value;
  /// K[j][j]. It is NaN if the status isn't ok, and the products spread that over the matrix.
  LaneOf<E> diagonal;
  std::int32_t status;
  /// Complex only: G differs from dV by `correction`, in this row.
  int pivot;
  E correction;
};

/// Completes `facts`, which arrive with w[j] and dw[j]. `w(i)` reads an eigenvalue; `v(row)` and
/// `dv(row)` read column j.
template <class Team, class E, class Values, class Eigenvector, class Upstream>
GRADKERN_DEVICE void inspect_eigenpair(const Team& team, EigenpairFacts<E>& facts, int n, int j,
                                       E m_jj, bool broadened, Values w,
                                       [[maybe_unused]] Eigenvector v, Upstream dv) {
  const int repeated = team.maximum(
      broadened ? 0 : n, [&](int i) { return i != j && half_gap(w(i), facts.value) == 0 ? 1 : 0; });
  const bool used = team.maximum(repeated * n, [&](int i) { return largest_part(dv(i)); }) != 0;
  facts.status = used ? status::repeated_eigenvalue : status::ok;
  // M[j][j] sums a product of every entry in both columns, so it stands for them all.
  if (!is_finite(m_jj) || !is_finite(facts.value) || !is_finite(facts.diagonal)) {
    facts.status = status::non_finite_input;
  }
  if (facts.status != status::ok) facts.diagonal = quiet_nan<LaneOf<E>>();
  if constexpr (is_complex<E>) {
    facts.pivot = find_pivot(team, n, v);
    facts.correction = phase_corrected(zero<E>(), v(facts.pivot), m_jj.im);
  }
}

/// K[i][j]. `v(row, column)` reads V.
template <class E, class Vectors>
GRADKERN_DEVICE E coupling_entry(int i, int j, E m_ij, E m_ji, const EigenpairFacts<E>& facts_i,
                                 const EigenpairFacts<E>& facts_j, LaneOf<E> half_broadening,
                                 [[maybe_unused]] Vectors v) {
  if constexpr (is_complex<E>) {
    m_ij = mul_add(conj(v(facts_j.pivot, i)), facts_j.correction, m_ij);
    m_ji = mul_add(conj(v(facts_i.pivot, j)), facts_i.correction, m_ji);
  }
  const E coupling =
      eigenvector_coupling(m_ij, m_ji, half_gap(facts_i.value, facts_j.value), half_broadening);
  return i == j ? make_entry<E>(facts_i.diagonal) : coupling;
}

}  // namespace gradkern::detail::device
