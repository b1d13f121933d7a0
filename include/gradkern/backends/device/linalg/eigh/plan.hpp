#pragma once

// How our own kernel lays out an eigenproblem.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/eigh/storage.hpp"
#include "gradkern/backends/device/linalg/tuning.hpp"
#include "gradkern/backends/device/runtime/context.hpp"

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

/// How many matrices a multiprocessor holds, in work-groups of `matrices`; 0 if one doesn't fit.
template <class E>
std::int64_t resident_matrices(const DeviceLimits& limits, int n, int matrices) {
  constexpr std::int64_t reserved_for_each_group = 1024;
  const std::int64_t bytes =
      EighLayout<E, std::int64_t>(n, matrices).bytes + reserved_for_each_group;
  return (static_cast<std::int64_t>(limits.local_bytes) + reserved_for_each_group) / bytes *
         matrices;
}

template <class T>
bool fits_in_local_memory(const DeviceLimits& limits, std::int64_t n) {
  return resident_matrices<Entry<T>>(limits, static_cast<int>(n), 1) > 0;
}

template <class E>
EighPlan plan_eigh(const DeviceLimits& limits, int n, std::int64_t count, bool vectors) {
  const int lanes =
      std::min(static_cast<int>(ceil_div(n, Packet<E>::size)), tuning::most_threads_per_matrix);

  // The more matrices a work-group has, the fuller that sub-group is. The fewer it has, the less
  // they wait for each other, and the more finely they fill local memory and the device.
  const auto too_many = [&](int matrices) {
    const std::int64_t resident = resident_matrices<E>(limits, n, matrices);
    const bool half_fills_a_sub_group = matrices * lanes >= 2 * limits.sub_group_width;
    return resident == 0 || matrices * lanes > tuning::most_threads_for_several ||
           count < std::int64_t{matrices} * limits.compute_units ||
           (half_fills_a_sub_group &&
            10 * resident_matrices<E>(limits, n, matrices / 2) > 11 * resident);
  };
  int matrices = tuning::most_matrices_per_group;
  while (matrices > 1 && too_many(matrices)) matrices /= 2;
  return {.matrices = matrices,
          .lanes = lanes,
          .overlap = vectors && n >= tuning::least_order_to_overlap,
          .bisect = n >= tuning::least_order_to_bisect};
}

}  // namespace gradkern::detail::device
