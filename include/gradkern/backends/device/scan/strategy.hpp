#pragma once

// Chooses the kind of tile, from the shape and strides alone.

#include <algorithm>
#include <cstdint>

#include "gradkern/backends/device/scan/plan.hpp"
#include "gradkern/backends/device/scan/staged_plan.hpp"
#include "gradkern/ops/scan_operands.hpp"

namespace gradkern::detail::device::scan {

template <int Steps>
Plan<DirectLayout<Steps>> plan_direct(const Job& job, const ScanLayout<3>& scan) {
  const int width = job.limits.sub_group_width;
  const int lanes = static_cast<int>(std::min<std::int64_t>(scan.rows.count, direct_lanes));
  const std::int64_t needed = ceil_div(scan.steps.count, std::int64_t{width} / lanes * Steps);
  const int boards = static_cast<int>(job.limits.local_bytes) / (job.board_bytes * lanes);
  const int threads = walking_threads(job, ceil_div(scan.rows.count, lanes), direct_threads);
  const int levels = even_levels(needed, std::min(threads / width, boards - 1));
  const int teams = std::max(std::min(direct_threads / width / levels, boards / (levels + 1)), 1);
  const Seating seating = make_seating(job, lanes, teams, levels);
  const std::int64_t strips = ceil_div(scan.rows.count, seating.columns());
  return {{scan.rows, scan.steps.loops[0]},
          seating,
          make_schedule(job, seating, strips, ceil_div(needed, levels)),
          0,
          scan.steps.count <= Steps};
}

/// Calls `launch` with the plan that suits the layout.
template <class Value, class Launch>
void with_plan(const Job& job, ScanLayout<3> scan, Launch launch) {
  scan.rows.sort_by_stride(scan_output);
  const std::int64_t inner = scan.rows.loops[0].extent;
  const std::int64_t direction = scan.steps.loops[0].stride[scan_output] < 0 ? -1 : 1;
  const bool interleave = inner <= most_interleaved && rows_interleave(scan, direction);
  const int lanes = interleave ? static_cast<int>(inner) : 1;
  const bool across = !interleave && rows_side_by_side(scan);
  // A staged tile takes its lines from one loop, and that may have only a few elements a thread.
  const LoopNest<3> lines = lanes > 1 ? scan.rows.outer() : scan.rows;
  const std::int64_t run = lines.loops[0].extent * lanes * scan.steps.count;
  const bool scraps = lines.rank > 1 && run < job.limits.sub_group_width * 4;
  if (scan.steps.rank > 1 || !(across || scraps)) {
    launch(plan_staged(job, scan, lanes));
  } else if (scan.steps.count <= stub_steps) {
    launch(plan_direct<stub_steps>(job, scan));
  } else {
    launch(plan_direct<direct_segment_bytes / int{sizeof(Value)}>(job, scan));
  }
}

}  // namespace gradkern::detail::device::scan
