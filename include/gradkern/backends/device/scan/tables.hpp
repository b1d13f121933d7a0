#pragma once

#include <cstdint>

#include "gradkern/backends/device/runtime/workspace_plan.hpp"
#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/backends/device/scan/math.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

/// An entry for each row set, each of `length` chunks or tiles, and each column.
template <class Entry>
struct Table {
  Entry* entries = nullptr;
  int length = 0;
  int columns = 0;

  GRADKERN_DEVICE Entry* at(std::int64_t row_set, int index, int column) const {
    return entries + ((row_set * length + index) * columns + column);
  }
};

/// What one launch leaves in the workspace for the next. A table that isn't needed has length 0.
template <class Real, class Sum = Real>
struct Tables {
  Table<ExpSum<Real, Sum>> chunk_totals;
  /// For the gradient: the carry at the start of each tile, counted from the start of its chunk.
  Table<ExpSum<Real, Sum>> checkpoints;
  Table<Adjoint<Real>> chunk_adjoints;

  template <class Context>
  static Tables allocate(Context& context, const Schedule& schedule, int columns, bool gradient) {
    const int chunks = schedule.chunks > 1 ? schedule.chunks : 0;
    Tables tables{{nullptr, chunks, columns},
                  {nullptr, gradient && schedule.tiles > 1 ? schedule.tiles : 0, columns},
                  {nullptr, gradient ? chunks : 0, columns}};
    const auto part = [&](auto& table) {
      return ScratchArray{table.entries, schedule.row_sets * table.length * columns};
    };
    if (chunks > 0 || tables.checkpoints.length > 0) {
      carve_workspace(context, part(tables.chunk_totals), part(tables.checkpoints),
                      part(tables.chunk_adjoints));
    }
    return tables;
  }
};

}  // namespace gradkern::detail::device::scan
