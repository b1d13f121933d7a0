#pragma once

#include "gradkern/backends/device/linalg/eigh/kernel.hpp"
#include "gradkern/backends/device/linalg/eigh/large/solver.hpp"
#include "gradkern/backends/device/linalg/eigh/packed.hpp"
#include "gradkern/backends/device/linalg/eigh/plan.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/ops/eigh.hpp"

namespace gradkern::detail::device {

template <class Runtime, class T, bool Vectors>
void run(DeviceContext<Runtime>& context, const EighProblem<T, Vectors>& problem) {
  // A vendor is up to twice as fast on a few medium matrices, but less accurate on graded ones.
  if (fits_in_local_memory<T>(context.limits(), problem.n)) {
    solve_in_local_memory(context, problem);
  } else if constexpr (vendor_library<Runtime>::available) {
    // cuSOLVER loses orthogonality, or fails, where squares underflow. Dropping these entries moves
    // an eigenvalue by under a sixty-fourth of the error bound.
    solve_packed(context, problem, context.vendor(), Limits<Real<T>>::epsilon / 16);
  } else {
    LargeSolver<Runtime, Vectors> solver(context);
    solve_packed(context, problem, solver, 0);
  }
}

}  // namespace gradkern::detail::device
