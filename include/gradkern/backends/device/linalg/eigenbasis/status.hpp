#pragma once

// A matrix's status, from those of its columns.

#include <cstdint>

#include "gradkern/backends/device/linalg/matrix/matrix_access.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// The worst `code(i)` for i < count. Bad input outranks the one other failure that it may give.
template <class Team, class Code>
GRADKERN_DEVICE std::int32_t worst_status(const Team& team, int count, Code code) {
  constexpr std::int32_t worst = 100;
  const std::int32_t found = team.fold(
      count,
      [&](int i) {
        const std::int32_t own = code(i);
        return own == status::non_finite_input ? worst : own;
      },
      [](std::int32_t a, std::int32_t b) { return max(a, b); });
  return found == worst ? status::non_finite_input : found;
}

template <class Team, class Column>
GRADKERN_DEVICE std::int32_t matrix_status(const Team& team, int n, const Column* columns) {
  return worst_status(team, n, [&](int j) { return columns[j].status; });
}

template <class Column>
struct ReportStatus {
  int n;
  const Column* columns;
  StridedVector<std::int32_t> codes;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t matrix) const {
    const std::int32_t code = matrix_status(team, n, columns + matrix * n);
    if (team.leads) codes[matrix] = code;
  }
};

}  // namespace gradkern::detail::device
