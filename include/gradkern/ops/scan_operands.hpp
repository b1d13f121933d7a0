#pragma once

// Lets a back end plan a scan and its derivatives with the same code.

#include <cstdint>
#include <cstdlib>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/logcumsumexp.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

/// The seed of a derivative is dy or tx. The output is y, dx or ty.
enum ScanOperand : std::uint8_t { scan_x, scan_seed, scan_output };

/// The same loops, with x's strides standing in for those of a seed.
inline ScanLayout<3> with_seed(const ScanLayout<2>& layout) {
  const auto widen = [](const LoopNest<2>& nest, LoopNest<3>& wider) {
    for (int level = 0; level < nest.rank; ++level) {
      const Loop<2>& loop = nest.loops[level];
      wider.wrap({loop.extent, {{loop.stride[0], loop.stride[0], loop.stride[1]}}});
    }
  };
  ScanLayout<3> wider;
  widen(layout.rows, wider.rows);
  widen(layout.steps, wider.steps);
  return wider;
}

/// Whether the output's rows are closer together than its steps. Kernels go by the output, because
/// scattered stores cost more than scattered loads. The rows must be sorted by its strides.
inline bool rows_side_by_side(const ScanLayout<3>& layout) {
  const Loop<3>& inner = layout.rows.loops[0];
  return layout.steps.rank == 1 && inner.extent > 1 &&
         std::abs(inner.stride[scan_output]) < std::abs(layout.steps.loops[0].stride[scan_output]);
}

/// Whether each step of the innermost loop of rows follows on the last in every operand, upwards
/// (`direction` = 1) or downwards, so that those rows together are one evenly spaced *line*.
inline bool rows_interleave(const ScanLayout<3>& layout, std::int64_t direction) {
  const Loop<3>& inner = layout.rows.loops[0];
  bool interleave = layout.steps.rank == 1;
  for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
    interleave &=
        layout.steps.loops[0].stride[operand] == direction * inner.stride[operand] * inner.extent;
  }
  return interleave;
}

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
