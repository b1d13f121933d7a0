#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/context.hpp"
#include "gradkern/backends/device/eigh/kernel.hpp"
#include "gradkern/backends/device/eigh/plan.hpp"
#include "gradkern/backends/device/eigh/vendor.hpp"
#include "gradkern/ops/eigh.hpp"

namespace gradkern::detail::device {

template <bool Local, class Runtime, class T, bool Vectors>
void solve_in_groups(DeviceContext<Runtime>& context, const EighProblem<T, Vectors>& problem,
                     const EighPlan& plan) {
  const DeviceLimits& limits = context.limits();
  EighKernel<T, Vectors, Local> kernel{
      .problem = problem,
      .a = Triangle<T>::of(problem.a, problem.conjugate),
      .v_is_row_major = is_row_major(problem.v),
      .layout = {static_cast<int>(problem.n), plan.matrices},
      .by_n = Divisor(problem.n),
      .matrices_log2 = std::countr_zero(static_cast<unsigned>(plan.matrices)),
      .lanes = plan.lanes,
      .first_team_thread = plan.overlap ? limits.sub_group_width : 0,
      .bisect = plan.bisect,
      .first_matrix = 0,
      .workspace = nullptr};
  const int threads =
      kernel.first_team_thread +
      static_cast<int>(round_up(plan.matrices * plan.lanes, limits.sub_group_width));
  const std::int64_t groups = ceil_div(problem.batch.count, plan.matrices);
  const auto bytes = static_cast<std::size_t>(kernel.layout.bytes);
  if constexpr (Local) {
    context.launch({groups, threads, bytes}, kernel);
  } else {
    // Enough work-groups at a time to fill the device, so the workspace doesn't grow with the
    // batch.
    const std::int64_t most = std::min<std::int64_t>(groups, 4 * limits.compute_units);
    kernel.workspace = context.workspace(static_cast<std::size_t>(most) * bytes);
    for (std::int64_t done = 0; done < groups; done += most) {
      kernel.first_matrix = done * plan.matrices;
      context.launch({std::min(most, groups - done), threads}, kernel);
    }
  }
}

template <class Runtime, class T, bool Vectors>
void run(DeviceContext<Runtime>& context, const EighProblem<T, Vectors>& problem) {
  using E = Entry<T>;
  const int n = static_cast<int>(problem.n);
  const EighPlan plan = plan_eigh<E>(context.limits(), n, problem.batch.count, Vectors);
  // A vendor is up to twice as fast on a few medium matrices, but less accurate on graded ones.
  if (resident_matrices<E>(context.limits(), n, 1) > 0) {
    solve_in_groups<true>(context, problem, plan);
  } else if constexpr (vendor_library<Runtime>::available) {
    solve_with_vendor(context, problem);
  } else {
    solve_in_groups<false>(context, problem, plan);
  }
}

}  // namespace gradkern::detail::device
