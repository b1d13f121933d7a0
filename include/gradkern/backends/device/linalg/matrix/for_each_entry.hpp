#pragma once

// Entry-by-entry passes over large matrices, where entry (i, j) of the result may depend on entries
// (i, j) and (j, i) of the source. Both pass through local memory, so loads and stores run along
// memory whichever way each matrix lies.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/matrix/tile.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/runtime/divisor.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// out(i, j) = compute(i, j, read(i, j), read(j, i))
template <class T, class Read, class Compute>
struct EntryPass {
  StridedMatrix<T> out;
  bool source_is_row_major;
  Read read;
  Compute compute;
};

template <class T, class Read, class Compute>
GRADKERN_DEVICE EntryPass<T, Read, Compute> entry_pass(StridedMatrix<T> out,
                                                       bool source_is_row_major, Read read,
                                                       Compute compute) {
  return {out, source_is_row_major, read, compute};
}

/// A work-group takes a square patch on or below the diagonal, and its mirror image.
template <class T, class Action>
struct EntryKernel {
  /// Keeps the two patches under 20 KiB.
  static constexpr int side = sizeof(T) <= 8 ? 32 : 16;
  static constexpr int share = 4;
  static constexpr int max_threads = side * side / share;
  using Patch = Entry<T>[std::size_t{side}][std::size_t{side} + 1];

  Action action;
  int n;
  Divisor pairs;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const auto [matrix, pair] = pairs.divide(static_cast<std::uint32_t>(group));
    const TilePlace place = TilePlace::in_triangle(static_cast<int>(pair));
    const auto pass = action.entries(matrix);
    Patch* patches = static_cast<Patch*>(thread.local_memory());

    // Calls `visit(slot, patch, i, j, row, column)` for this thread's entries that exist.
    const auto for_own = [&](bool row_major, auto visit) {
      GRADKERN_UNROLL
      for (int slot = 0; slot < 2 * share; ++slot) {
        const int patch = slot / share;
        const int along = thread.index() % side;
        const int across = thread.index() / side + slot % share * (side / share);
        const int i = row_major ? across : along;
        const int j = row_major ? along : across;
        const int row = (patch == 0 ? place.row : place.column) * side + i;
        const int column = (patch == 0 ? place.column : place.row) * side + j;
        if (max(row, column) < n && (patch == 0 || place.row != place.column)) {
          visit(slot, patch, i, j, row, column);
        }
      }
    };
    // Each step ends before the next begins, so that its loads are in flight together.
    Entry<T> values[2 * share]{};
    for_own(pass.source_is_row_major, [&](int slot, int, int, int, int row, int column) {
      values[slot] = pass.read(row, column);
    });
    for_own(pass.source_is_row_major, [&](int slot, int patch, int i, int j, int, int) {
      patches[patch][i][j] = values[slot];
    });
    thread.barrier();
    const int mirror_patch = place.row == place.column ? 0 : 1;
    for_own(is_row_major(pass.out), [&](int slot, int patch, int i, int j, int row, int column) {
      values[slot] =
          pass.compute(row, column, patches[patch][i][j], patches[mirror_patch - patch][j][i]);
    });
    for_own(is_row_major(pass.out), [&](int slot, int, int, int, int row, int column) {
      store_entry(pass.out(row, column), values[slot]);
    });
  }
};

/// Runs the EntryPass that `action.entries(matrix)` returns, for each of `count` matrices. They fit
/// in a workspace, so their patches number under 2^31.
template <class T, class Runtime, class Action>
void for_each_entry(DeviceContext<Runtime>& context, std::int64_t count, int n,
                    const Action& action) {
  using Kernel = EntryKernel<T, Action>;
  const std::int64_t patches = ceil_div(n, Kernel::side);
  const std::int64_t pairs = patches * (patches + 1) / 2;
  context.launch({count * pairs, Kernel::max_threads, 2 * sizeof(typename Kernel::Patch)},
                 Kernel{action, n, Divisor(pairs)});
}

}  // namespace gradkern::detail::device
