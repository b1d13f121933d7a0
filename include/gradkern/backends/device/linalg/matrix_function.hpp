#pragma once

#include <cstdint>
#include <type_traits>

#include "gradkern/algorithms/matrix_function.hpp"
#include "gradkern/backends/device/linalg/derivatives.hpp"
#include "gradkern/backends/device/linalg/eigh.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

template <class R, class F>
struct MapEigenvalues {
  static_assert(std::is_trivially_copyable_v<F>,
                "gradkern: f is copied to the device, so it must be trivially copyable");
  EigenvalueMap<R, F> map;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t matrix) const {
    map_eigenvalues(team, map, matrix);
  }
};

template <class Runtime, class R, class F>
void run(DeviceContext<Runtime>& context, const EigenvalueMap<R, F>& map) {
  for_each_line(context, map.count, MapEigenvalues<R, F>{map});
}

template <class Runtime, class T, class F>
void run(DeviceContext<Runtime>& context, const MatrixFunctionProblem<T, F>& problem) {
  const ComposedFunction<T, F> composed(problem, tuning::slice_bytes);
  const HeldWorkspace workspace = context.hold_workspace(composed.workspace_bytes());
  composed.run(workspace.data(), [&](const auto& step) { run(context, step); });
}

}  // namespace gradkern::detail::device
