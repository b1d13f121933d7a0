#pragma once

#include "gradkern/backends/device/diagonal/diagonal.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/runtime/gather.hpp"
#include "gradkern/ops/diagonal.hpp"

namespace gradkern::detail::device {

/// One pass. Clearing first would write every sector of a small matrix twice.
template <class Runtime, class Word>
void run(DeviceContext<Runtime>& context, const DiagonalGradProblem<Word>& problem) {
  using T = Movable<Word>;
  const DiagonalPlace& diagonal = problem.diagonal;
  // Nothing bounds the stride of a dy with one entry or none.
  const std::int64_t dy_stride = diagonal.length > 1 ? problem.dy_stride : 0;
  const Loop<1>& rows = problem.rows;
  const Loop<1>& columns = problem.columns;
  LoopNest<3> nest;
  nest.wrap({columns.extent, {columns.stride[0], 0, 1}});
  nest.wrap({rows.extent, {rows.stride[0], dy_stride, -1}});
  for (int level = 0; level < problem.batch.rank; ++level) {
    const Loop<2>& loop = problem.batch.loops[level];
    nest.wrap({loop.extent,
               {loop.stride[problem.DX], diagonal.length > 0 ? loop.stride[problem.DY] : 0, 0}});
  }
  nest.sort_by_stride(0);
  const Offsets<3> start{
      0, -diagonal.first_row * dy_stride,
      diagonal.length > 0 ? diagonal.first_row - diagonal.first_column : rows.extent};
  gather_vectors(context, Gather<T, Unchanged, true>{reinterpret_cast<T*>(problem.dx),
                                                     reinterpret_cast<const T*>(problem.dy),
                                                     FastNest<3>(nest),
                                                     {},
                                                     start});
}

}  // namespace gradkern::detail::device
