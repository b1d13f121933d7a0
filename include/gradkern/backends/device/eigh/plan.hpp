#pragma once

// Which strategy solves an eigenproblem, and with what shape. The numbers are from sweeps on an
// H100; docs/performance.md has the results.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/context.hpp"
#include "gradkern/backends/device/eigh/storage.hpp"

namespace gradkern::detail::device {

struct EighPlan {
  /// In a work-group.
  int matrices;
  /// Threads for each matrix.
  int lanes;
  /// Whether a sub-group of its own computes each sweep while the last is applied.
  bool overlap;
  /// Whether eigenvalues alone come from bisection, not QL.
  bool bisect;
};

/// Leaves room for the sub-group that computes the sweeps.
inline constexpr int most_team_threads = 256;

template <class E>
std::size_t eigh_group_bytes(int n, int matrices) {
  return static_cast<std::size_t>(EighLayout<E, std::int64_t>(n, matrices).bytes);
}

template <class E>
EighPlan plan_eigh(const DeviceLimits& limits, int n, std::int64_t count, bool vectors) {
  const int lanes = std::min(static_cast<int>(ceil_div(n, Chunk<E>::size)), most_team_threads);
  int matrices = 32;
  while (matrices > 1 && (matrices * lanes > most_team_threads ||
                          eigh_group_bytes<E>(n, matrices) > limits.local_bytes / 4 ||
                          count < std::int64_t{matrices} * limits.compute_units)) {
    matrices /= 2;
  }
  return {matrices, lanes, vectors && n > 8, n > 24};
}

template <class E>
bool vendor_is_faster(int n, std::int64_t count, bool vectors) {
  return n > (vectors ? 128 : 64) && count < 8;
}

}  // namespace gradkern::detail::device
