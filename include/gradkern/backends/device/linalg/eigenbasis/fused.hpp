#pragma once

// Products with the eigenvectors of small matrices, in one launch that reads and writes each tensor
// once. A thread owns one tile of each product, so a product can replace one of its own factors.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/eigenbasis/status.hpp"
#include "gradkern/backends/device/linalg/eigenbasis/tiled_matrices.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// One thread's part in the steps that replace a matrix X. The whole work-group takes each step.
template <class E, class Thread>
struct WorkMatrix {
  const Thread& thread;
  int slot;
  bool active;
  TilePlace own;
  int tiles;
  TiledMatrix<E> v;
  TiledMatrix<E> x;

  /// `compute()` gives the thread's own tile.
  template <class Compute>
  GRADKERN_DEVICE void replace(Compute compute) const {
    Tile<E> tile{};
    if (active) tile = compute();
    thread.barrier();
    if (active) x.tile(own.row, own.column) = tile;
    thread.barrier();
  }

  GRADKERN_DEVICE void v_times() const {
    multiply([&](int k) { return v.tile(own.row, k); }, x);
  }
  GRADKERN_DEVICE void adjoint_v_times() const {
    multiply([&](int k) { return Tile<E>(v.tile(k, own.row)).adjoint(); }, x);
  }

  GRADKERN_DEVICE void transpose() const {
    replace([&] {
      const Tile<E> across = x.tile(own.column, own.row);
      return Tile<E>::of([&](int i, int j) { return across[j][i]; });
    });
  }

  /// Leaves (X + X^H) V / (2 headroom).
  GRADKERN_DEVICE void hermitian_part_times_v(LaneOf<E> headroom) const {
    replace([&] {
      const Tile<E> straight = x.tile(own.row, own.column);
      const Tile<E> across = x.tile(own.column, own.row);
      return Tile<E>::of(
          [&](int i, int j) { return hermitian_part(straight[i][j], across[j][i], headroom); });
    });
    multiply([&](int k) { return x.tile(own.row, k); }, v);
  }

 private:
  template <class Left>
  GRADKERN_DEVICE void multiply(Left left, const TiledMatrix<E>& right) const {
    replace([&] {
      Tile<E> sum{};
      GRADKERN_UNROLL_BY(Tile<E>::products_at_once)
      for (int k = 0; k < tiles; ++k) sum.add_product(left(k), Tile<E>(right.tile(k, own.column)));
      return sum;
    });
  }
};

/// `(row)` reads an entry of one column, and `(row, entry)` writes it.
template <class E>
struct TiledColumn {
  TiledMatrix<E> matrix;
  int column;

  GRADKERN_DEVICE E operator()(int row) const { return matrix(row, column); }
  GRADKERN_DEVICE void operator()(int row, E entry) const { matrix(row, column) = entry; }
};

/// What the kernels share. `Buffers` matrices are kept for each member of the batch, V first, and
/// then a `PerColumn` for each of its columns.
template <class Problem, class T, int Buffers, class PerColumn>
class FusedKernel {
 public:
  static constexpr int max_threads = 256;
  using E = Entry<T>;
  using R = Real<T>;

  FusedKernel(const Problem& problem, int matrices)
      : problem_(problem),
        layout_(static_cast<int>(problem.n), matrices),
        triangle_(layout_.tiles, true),
        square_(layout_.tiles, false),
        v_(stream_of(problem.v, Problem::V)) {}

  /// For each matrix. With one buffer, the only product is the triangle of `finish`.
  static int threads_for(int tiles) { return TileGrid(tiles, Buffers == 1).threads(); }

  static std::size_t local_bytes(int n, int matrices) {
    const TiledLayout<E> layout(n, matrices);
    return static_cast<std::size_t>(Buffers * layout.buffer_tiles()) * sizeof(SpacedTile<E>) +
           static_cast<std::size_t>(matrices * layout.tiles * tile_size) * sizeof(PerColumn);
  }

 protected:
  /// A work-group's share of the batch, and its local memory.
  struct Group {
    std::int64_t first;
    int count;
    SpacedTile<E>* buffers[std::size_t{Buffers}];
    PerColumn* columns;
  };

  template <class U>
  MatrixStream<U> stream_of(const StridedMatrix<U>& matrix, int operand) const {
    return MatrixStream<U>::of(matrix, problem_.n, problem_.batch, operand);
  }

  /// Clears local memory where there is padding, which the products read, and starts to read V.
  template <class Thread>
  GRADKERN_DEVICE Group open(const Thread& thread, std::int64_t number) const {
    Group group;
    group.first = number * layout_.matrices;
    group.count =
        static_cast<int>(min<std::int64_t>(layout_.matrices, problem_.batch.count - group.first));
    auto* tiles = static_cast<SpacedTile<E>*>(thread.local_memory());
    GRADKERN_UNROLL
    for (int i = 0; i < Buffers; ++i) group.buffers[i] = tiles + i * layout_.buffer_tiles();
    group.columns = reinterpret_cast<PerColumn*>(tiles + Buffers * layout_.buffer_tiles());
    if (layout_.n % tile_size != 0) {
      GRADKERN_UNROLL_BY(1)
      for (int i = thread.index(); i < Buffers * layout_.buffer_tiles(); i += thread.group_size()) {
        tiles[i].tile = {};
      }
      GRADKERN_UNROLL_BY(1)
      for (int i = thread.index(); i < group.count * padded_n(); i += thread.group_size()) {
        group.columns[i] = {};
      }
      thread.barrier();
    }
    layout_.read(thread, group.buffers[0], group.count, v_, offset_of(group, Problem::V));
    return group;
  }

  /// Starts to read an operand into the second buffer.
  template <class Thread>
  GRADKERN_DEVICE WorkMatrix<E, Thread> read_work(const Thread& thread, const Group& group,
                                                  const MatrixStream<const T>& from,
                                                  int operand) const {
    layout_.read(thread, group.buffers[1], group.count, from, offset_of(group, operand));
    const int slot = square_.slot(thread.index());
    return {thread,
            slot,
            slot < group.count,
            square_.place(thread.index()),
            layout_.tiles,
            layout_.matrix(group.buffers[0], slot),
            layout_.matrix(group.buffers[1], slot)};
  }

  GRADKERN_DEVICE int padded_n() const { return layout_.tiles * tile_size; }
  GRADKERN_DEVICE PerColumn* columns(const Group& group, int slot) const {
    return group.columns + slot * padded_n();
  }
  GRADKERN_DEVICE TiledColumn<E> column(const Group& group, int buffer, int slot, int j) const {
    return {layout_.matrix(group.buffers[buffer], slot), j};
  }
  GRADKERN_DEVICE auto offset_of(const Group& group, int operand) const {
    return [this, first = group.first, operand](int slot) {
      return problem_.batch.offsets(first + slot)[operand];
    };
  }

  /// Calls `visit(slot, column)` for each column of the group's matrices.
  template <class Thread, class Visit>
  GRADKERN_DEVICE void for_each_column(const Thread& thread, const Group& group,
                                       Visit visit) const {
    GRADKERN_UNROLL_BY(1)
    for (int line = thread.index(); line < group.count * layout_.n; line += thread.group_size()) {
      const auto [slot, j] = layout_.by_n.divide(static_cast<std::uint32_t>(line));
      visit(static_cast<int>(slot), static_cast<int>(j));
    }
  }

  /// Writes each matrix's status, from the `status` of its columns.
  template <class Thread>
  GRADKERN_DEVICE void report_status(const Thread& thread, const Group& group) const {
    if (problem_.status != nullptr && thread.index() < group.count) {
      problem_.status[offset_of(group, Problem::Status)(thread.index())] =
          matrix_status(Alone{}, layout_.n, columns(group, thread.index()));
    }
  }

  /// The `left` of `finish` for a product in the second buffer.
  GRADKERN_DEVICE auto work_tiles(const Group& group) const {
    return [this, buffer = group.buffers[1]](int slot, int row, int k) {
      return layout_.matrix(buffer, slot).tile(row, k);
    };
  }

  /// da = factor L V^H, where `left(slot, row, k)` is a tile of L and V is the first buffer. Only
  /// the lower triangle is computed.
  template <class Thread, class Left>
  GRADKERN_DEVICE void finish(const Thread& thread, const Group& group, const MatrixStream<T>& da,
                              Left left, R factor = 1) const {
    const int slot = triangle_.slot(thread.index());
    const TilePlace place = triangle_.place(thread.index());
    const bool active = slot < group.count && place.row >= place.column;
    const TiledMatrix<E> v = layout_.matrix(group.buffers[0], slot);
    Tile<E> sum{};
    GRADKERN_UNROLL_BY(Tile<E>::products_at_once)
    for (int k = 0; active && k < layout_.tiles; ++k) {
      sum.add_product(left(slot, place.row, k), Tile<E>(v.tile(place.column, k)).adjoint());
    }
    thread.barrier();
    if (active) {
      sum = sum * factor;
      if (da.transposed) sum = Tile<E>::of([&](int i, int j) { return conj(sum[i][j]); });
      if (place.row == place.column) {
        v.tile(place.row, place.row) = sum.mirrored();
      } else {
        v.tile(place.row, place.column) = sum;
        v.tile(place.column, place.row) = sum.adjoint();
      }
    }
    thread.barrier();
    layout_.write(thread, group.buffers[0], group.count, da, offset_of(group, Problem::DA));
  }

  Problem problem_;
  TiledLayout<E> layout_;
  TileGrid triangle_;
  TileGrid square_;
  MatrixStream<const T> v_;
};

/// Runs `Kernel` if a matrix fits in one work-group.
template <class Kernel, class Runtime, class Problem>
bool try_fused(DeviceContext<Runtime>& context, const Problem& problem) {
  const DeviceLimits& limits = context.limits();
  const int n = static_cast<int>(problem.n);
  const std::int64_t threads = Kernel::threads_for(static_cast<int>(ceil_div(n, tile_size)));
  if (threads > Kernel::max_threads || Kernel::local_bytes(n, 1) > limits.local_bytes) return false;

  // Small work-groups, so that some load while others multiply.
  constexpr std::int64_t preferred_threads = 128;
  const std::int64_t most =
      std::min({preferred_threads / threads, ceil_div(problem.batch.count, limits.compute_units),
                static_cast<std::int64_t>(limits.local_bytes / 4 / Kernel::local_bytes(n, 1))});
  const int matrices = static_cast<int>(std::max<std::int64_t>(most, 1));
  const std::int64_t launched = round_up(matrices * threads, limits.sub_group_width);
  context.launch({ceil_div(problem.batch.count, matrices), static_cast<int>(launched),
                  Kernel::local_bytes(n, matrices)},
                 Kernel(problem, matrices));
  return true;
}

}  // namespace gradkern::detail::device
