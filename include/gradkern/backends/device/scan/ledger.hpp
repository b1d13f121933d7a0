#pragma once

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/backends/device/scan/math.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

/// An entry for each strip, each of `length` chunks or tiles, and each column.
template <class Entry>
struct Table {
  Entry* entries = nullptr;
  int length = 0;
  int columns = 0;

  GRADKERN_DEVICE Entry* at(std::int64_t strip, int index, int column) const {
    return entries + ((strip * length + index) * columns + column);
  }
};

/// What one launch leaves in the workspace for the next. A table that isn't needed has length 0.
template <class Real>
struct Ledger {
  Table<ExpSum<Real>> chunk_totals;
  /// For the gradient: the total from the start of its chunk up to each tile.
  Table<ExpSum<Real>> checkpoints;
  Table<Adjoint<Real>> chunk_adjoints;

  template <class Context>
  static Ledger open(Context& context, const Schedule& schedule, int columns, bool gradient) {
    const int chunks = schedule.chunks > 1 ? schedule.chunks : 0;
    Ledger ledger{{nullptr, chunks, columns},
                  {nullptr, gradient && schedule.tiles > 1 ? schedule.tiles : 0, columns},
                  {nullptr, gradient ? chunks : 0, columns}};
    const auto entries = [&](const auto& table) {
      return static_cast<std::size_t>(schedule.strips * table.length * columns);
    };
    const std::size_t totals = entries(ledger.chunk_totals) + entries(ledger.checkpoints);
    if (totals == 0) return ledger;
    auto* first = reinterpret_cast<ExpSum<Real>*>(context.workspace(
        totals * sizeof(ExpSum<Real>) + entries(ledger.chunk_adjoints) * sizeof(Adjoint<Real>)));
    ledger.chunk_totals.entries = first;
    ledger.checkpoints.entries = first + entries(ledger.chunk_totals);
    ledger.chunk_adjoints.entries = reinterpret_cast<Adjoint<Real>*>(first + totals);
    return ledger;
  }
};

}  // namespace gradkern::detail::device::scan
