#pragma once

// How a mean is divided. Everything here counts real numbers: a complex one is two.
//
// A tile of outputs is *groups* x *columns*: two of the kept loops. Each group sums a sequence of
// *rows*, and a row holds *fold* consecutive terms of each of the group's columns, so that it fills
// packs even when the columns are few. The `fold` sums of a column are added together at the end.
// Long sequences of rows are split into *chunks*, whose partial sums are added afterwards.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "gradkern/backends/cpu/runtime/tiling.hpp"
#include "gradkern/core/element.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// A mean treats the two parts of a complex number as separate real numbers.
template <class T>
using Component = std::conditional_t<ComplexFormat<T>, Real<T>, T>;

template <class T>
inline constexpr int components_in = ComplexFormat<T> ? 2 : 1;

namespace mean_tuning {
/// A *block* of terms is added without compensation, as a tree: three roundings.
inline constexpr int block = 8;
/// Up to this many blocks are added without compensation too: three more roundings.
inline constexpr int plain_blocks = 4;
/// Numbers that it takes to repay finding a tile and writing its means.
inline constexpr std::int64_t fewest_tile_numbers = 512;
/// The sums of a tile. With their errors they fill the first-level cache.
inline constexpr int tile_bytes = 16 << 10;
/// The most numbers in a folded row: adding up its sums takes at most seven roundings.
inline constexpr std::int64_t longest_fold = 128;
/// Rows that it takes to repay adding up a folded row, one number at a time.
inline constexpr std::int64_t rows_worth_folding = 32;
/// Contiguous numbers that it takes to repay setting up a tile and starting the prefetcher.
inline constexpr std::int64_t tile_numbers = 128 << 10;
/// Sums are split into this many tasks, whatever the thread count, which must not change the bits.
inline constexpr std::int64_t tasks_wanted = 128;
/// With fewer rows, storing a chunk's partial sums would cost over 1% of reading its rows.
inline constexpr std::int64_t fewest_chunk_rows = 256;
/// A compensated sum of n terms errs by n^2 eps^2, which in float is under a rounding up to here.
inline constexpr std::int64_t most_chunk_rows = 4096;
}  // namespace mean_tuning

struct MeanPlan {
  enum Operand { X, Y };
  enum Level { Columns, Groups };
  /// How often each sum is added to. Only `many` need compensation.
  enum class Additions { one, few, many };

  /// `reduced` is not empty, and x steps along all of `kept`. A pack holds `lanes` sums of
  /// `sum_bytes` each.
  MeanPlan(const LoopNest<2>& kept, const LoopNest<1>& reduced, int components, int lanes,
           int sum_bytes) {
    LoopNest<2> outputs;
    LoopNest<1> terms;
    outputs.wrap({components, {1, 1}});
    for (int level = 0; level < kept.rank; ++level) {
      const auto& [extent, stride] = kept.loops[level];
      outputs.wrap(forwards<2>({extent, {stride[X] * components, stride[Y] * components}}, start));
    }
    for (int level = 0; level < reduced.rank; ++level) {
      const auto& [extent, stride] = reduced.loops[level];
      // Repeating every term changes no mean.
      if (stride[0] != 0) terms.wrap(forwards<1>({extent, {stride[0] * components}}, start));
    }
    count = terms.count;
    gapless_size = size_if_gapless(outputs, terms);
    arrange(outputs, terms, lanes);
    size_tiles(lanes, mean_tuning::tile_bytes / sum_bytes);
    split();
  }

  std::int64_t row_count() const { return rows.extent * runs.count; }
  std::int64_t x_stride(Level level) const { return tiles.loops[level].stride[X]; }
  std::int64_t y_stride(Level level) const { return tiles.loops[level].stride[Y]; }

  /// Where the loops begin.
  std::int64_t start[2] = {};
  /// The terms of each mean.
  std::int64_t count;
  /// The numbers in x if nothing lies between them, else 0. A load may overshoot within those.
  std::int64_t gapless_size;
  Tiling<2, 2> tiles;

  /// Whether a row is a block of packs, which are added together into one. The columns then divide
  /// a pack. Otherwise each number of a row has a sum to itself.
  bool along_rows;
  std::int64_t fold;
  std::int64_t fold_stride;
  /// Whether the numbers of a row are adjacent.
  bool dense;

  /// A run of rows, of which the last has only `last_fold` terms, for each iteration of `runs`.
  Loop<1> rows;
  std::int64_t last_fold;
  LoopNest<1> runs;

  /// The rows of all the groups make one long row.
  bool groups_adjacent;
  Additions additions;
  /// The groups are so short and regular that shuffles bring their terms together.
  bool by_shuffles;

  /// From one group's sums to the next's.
  int pitch;

  /// The rows of each tile are summed in `chunks` tasks.
  std::int64_t chunks;
  std::int64_t chunk_rows;

 private:
  static std::int64_t size_if_gapless(const LoopNest<2>& outputs, LoopNest<1> all) {
    for (int level = 0; level < outputs.rank; ++level) {
      const auto& [extent, stride] = outputs.loops[level];
      all.wrap({extent, {stride[X]}});
    }
    all.sort_by_stride(0);
    return all.rank == 1 && all.loops[0].stride[0] == 1 ? all.count : 0;
  }

  void arrange(const LoopNest<2>& outputs, const LoopNest<1>& terms, int lanes) {
    using namespace mean_tuning;
    LoopQueue kept(outputs);
    LoopQueue reduced(terms);
    const Loop<1> inner = reduced.pop();
    fold_stride = inner.stride[0];

    // A pack holds terms of one output only if those are nearer than outputs, or fill it better.
    const Loop<2> first = kept.front();
    const bool outputs_nearer = first.stride[X] != 0 && first.stride[X] < fold_stride;
    const bool terms_scarce =
        fold_stride != 1 && inner.extent < std::min<std::int64_t>(lanes, first.extent);
    const Loop<2> columns = kept.pop_if(outputs_nearer || terms_scarce);
    tiles.loops[Columns] = columns;
    tiles.loops[Groups] = kept.pop();
    // Too few groups are exchanged for a longer loop, though x is then read in several passes.
    while (columns.extent * tiles.loops[Groups].extent * count < fewest_tile_numbers &&
           kept.front().extent > tiles.loops[Groups].extent) {
      tiles.outer.wrap(std::exchange(tiles.loops[Groups], kept.pop()));
    }
    kept.pop_rest_into(tiles.outer);

    const bool columns_dense = columns.extent == 1 || columns.stride[X] == 1;
    const bool foldable = columns.extent == 1 || (columns_dense && fold_stride == columns.extent);
    const std::int64_t run_numbers = inner.extent * columns.extent;
    const bool many_short_runs =
        run_numbers <= longest_fold && terms.count / inner.extent >= rows_worth_folding;
    along_rows = foldable && !many_short_runs && columns.extent <= lanes &&
                 std::has_single_bit(static_cast<std::uint64_t>(columns.extent));

    if (along_rows) {
      fold = block * lanes / columns.extent;
    } else if (foldable && many_short_runs) {
      fold = inner.extent;
    } else if (foldable && columns.extent > 1) {
      fold = std::max<std::int64_t>(
          1, std::min(terms.count / rows_worth_folding, longest_fold / columns.extent));
    } else {
      fold = 1;
    }
    fold = std::min(fold, inner.extent);
    dense = columns_dense && (fold == 1 || fold_stride == columns.extent);

    last_fold = (inner.extent - 1) % fold + 1;
    rows = fold == inner.extent && !along_rows
               ? reduced.pop()
               : Loop<1>{ceil_div(inner.extent, fold), {fold * fold_stride}};
    reduced.pop_rest_into(runs);

    const bool whole_rows = last_fold == fold;
    groups_adjacent = dense && whole_rows && x_stride(Groups) == fold * columns.extent;
    const std::int64_t blocks = along_rows ? rows.extent : ceil_div(rows.extent, block);
    if (runs.count > 1 || blocks > plain_blocks || !(along_rows || whole_rows)) {
      additions = Additions::many;
    } else {
      additions = along_rows || blocks == 1 ? Additions::one : Additions::few;
    }
    by_shuffles = along_rows && additions == Additions::one && groups_adjacent &&
                  columns.extent <= 2 && columns.extent < lanes &&
                  ((fold >= 2 && fold <= 4) || fold == 8);
  }

  void size_tiles(int lanes, int capacity) {
    const std::int64_t columns = tiles.loops[Columns].extent;
    tiles.sides[Columns] =
        std::min(columns, round_up(ceil_div(columns, ceil_div(columns, capacity)), lanes));
    const std::int64_t row_numbers = tiles.sides[Columns] * fold;
    const bool whole_columns = tiles.sides[Columns] == columns;
    groups_adjacent = groups_adjacent && whole_columns;
    pitch = static_cast<int>(by_shuffles       ? columns
                             : along_rows      ? lanes
                             : groups_adjacent ? row_numbers
                                               : round_up(row_numbers, lanes));
    const std::int64_t room = capacity / pitch;
    // Groups that lie between the rows share cache lines, so a tile takes as many as it can.
    const std::int64_t wanted =
        x_stride(Groups) < rows.stride[0]
            ? room
            : ceil_div(mean_tuning::tile_numbers, row_numbers * rows.extent);
    tiles.sides[Groups] = std::min({tiles.loops[Groups].extent, room, wanted});
  }

  void split() {
    using namespace mean_tuning;
    const std::int64_t for_enough_tasks =
        ceil_div(row_count(), ceil_div(tasks_wanted, tiles.count()));
    const std::int64_t worthwhile = ceil_div(tile_numbers, tiles.volume() * fold);
    const std::int64_t least = std::max({for_enough_tasks, worthwhile, fewest_chunk_rows});
    chunk_rows = std::min({round_up(least, block), most_chunk_rows, row_count()});
    chunks = ceil_div(row_count(), chunk_rows);
  }
};

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
