#pragma once

// Both gradients for small matrices, in one launch that reads and writes each tensor once. A
// thread owns one tile of each product, so a product can replace one of its own factors.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/backends/device/context.hpp"
#include "gradkern/backends/device/eigh_grad/coupling.hpp"
#include "gradkern/backends/device/eigh_grad/tiled_matrices.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/eigh_grad.hpp"

namespace gradkern::detail::device {

/// What the two kernels share. `Buffers` matrices are kept for each member of the batch, and then
/// a `PerColumn` for each of its columns.
template <template <class> class ProblemOf, class T, int Buffers, class PerColumn>
class FusedGradient {
 public:
  static constexpr int max_threads = 256;
  using E = Entry<T>;
  using R = Real<T>;
  using Problem = ProblemOf<T>;

  FusedGradient(const Problem& problem, int matrices)
      : problem_(problem),
        layout_(static_cast<int>(problem.n), matrices),
        triangle_(layout_.tiles, true),
        v_(MatrixStream<const T>::of(problem.v, problem.n, problem.batch, Problem::V)),
        da_(MatrixStream<T>::of(problem.da, problem.n, problem.batch, Problem::DA)) {}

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

  /// Clears local memory where there is padding, which the products read.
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
    return group;
  }

  GRADKERN_DEVICE int padded_n() const { return layout_.tiles * tile_size; }
  GRADKERN_DEVICE PerColumn* columns(const Group& group, int slot) const {
    return group.columns + slot * padded_n();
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
      const auto [slot, column] = layout_.by_n.divide(static_cast<std::uint32_t>(line));
      visit(static_cast<int>(slot), static_cast<int>(column));
    }
  }

  /// da = L V^H, where `left(slot, row, k)` is a tile of L and V is the first buffer. Only the
  /// lower triangle is computed.
  template <class Thread, class Left>
  GRADKERN_DEVICE void finish(const Thread& thread, const Group& group, Left left) const {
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
      if (da_.transposed) sum = Tile<E>::of([&](int i, int j) { return conj(sum[i][j]); });
      if (place.row == place.column) {
        v.tile(place.row, place.row) = sum.mirrored();
      } else {
        v.tile(place.row, place.column) = sum;
        v.tile(place.column, place.row) = sum.adjoint();
      }
    }
    thread.barrier();
    layout_.write(thread, group.buffers[0], group.count, da_, offset_of(group, Problem::DA));
  }

  Problem problem_;
  TiledLayout<E> layout_;
  TileGrid triangle_;
  MatrixStream<const T> v_;
  MatrixStream<T> da_;
};

template <class T>
class FusedEigvalshGrad : public FusedGradient<EigvalshGradProblem, T, 1, Real<T>> {
  using Base = FusedGradient<EigvalshGradProblem, T, 1, Real<T>>;
  using E = Entry<T>;
  using Problem = EigvalshGradProblem<T>;

 public:
  using Base::Base;
  static int threads_for(int tiles) { return TileGrid(tiles, true).threads(); }

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t number) const {
    const auto& layout = this->layout_;
    const auto group = this->open(thread, number);
    layout.read(thread, group.buffers[0], group.count, this->v_,
                this->offset_of(group, Problem::V));
    this->for_each_column(thread, group, [&](int slot, int j) {
      this->columns(group, slot)[j] =
          this->problem_.dw.at(this->offset_of(group, Problem::DW)(slot))[j];
    });
    thread.barrier();
    this->finish(thread, group, [&](int slot, int row, int k) {
      const Tile<E> v = layout.matrix(group.buffers[0], slot).tile(row, k);
      const auto dw = reinterpret_cast<const TileRow<Real<T>>*>(this->columns(group, slot))[k];
      return Tile<E>::of([&](int i, int j) { return v[i][j] * dw[j]; });
    });
  }
};

template <class T>
class FusedEighGrad : public FusedGradient<EighGradProblem, T, 2, EigenpairFacts<Entry<T>>> {
  using Base = FusedGradient<EighGradProblem, T, 2, EigenpairFacts<Entry<T>>>;
  using E = Entry<T>;
  using Problem = EighGradProblem<T>;
  using Group = typename Base::Group;

 public:
  FusedEighGrad(const Problem& problem, int matrices)
      : Base(problem, matrices),
        square_(this->layout_.tiles, false),
        dv_(MatrixStream<const T>::of(problem.dv, problem.n, problem.batch, Problem::DV)) {}

  static int threads_for(int tiles) { return TileGrid(tiles, false).threads(); }

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t number) const {
    const auto& layout = this->layout_;
    const Group group = this->open(thread, number);
    read(thread, group);

    const int slot = square_.slot(thread.index());
    const TilePlace own = square_.place(thread.index());
    const TiledMatrix<E> v = layout.matrix(group.buffers[0], slot);
    const TiledMatrix<E> work = layout.matrix(group.buffers[1], slot);  // dV, M, K, then V K
    const auto replace_work = [&](auto compute) {
      Tile<E> tile{};
      if (slot < group.count) compute(tile);
      thread.barrier();
      if (slot < group.count) work.tile(own.row, own.column) = tile;
      thread.barrier();
    };
    const auto work_times = [&](auto left) {
      replace_work([&](Tile<E>& sum) {
        GRADKERN_UNROLL_BY(Tile<E>::products_at_once)
        for (int k = 0; k < layout.tiles; ++k) {
          sum.add_product(left(k), Tile<E>(work.tile(k, own.column)));
        }
      });
    };

    work_times([&](int k) { return Tile<E>(v.tile(k, own.row)).adjoint(); });
    inspect(thread, group);
    replace_work(
        [&](Tile<E>& tile) { tile = couplings(v, work, this->columns(group, slot), own); });
    work_times([&](int k) { return v.tile(own.row, k); });
    this->finish(thread, group, [&](int member, int row, int k) {
      return layout.matrix(group.buffers[1], member).tile(row, k);
    });
  }

 private:
  template <class Thread>
  GRADKERN_DEVICE void read(const Thread& thread, const Group& group) const {
    const auto& layout = this->layout_;
    const Problem& problem = this->problem_;
    layout.read(thread, group.buffers[0], group.count, this->v_,
                this->offset_of(group, Problem::V));
    layout.read(thread, group.buffers[1], group.count, dv_, this->offset_of(group, Problem::DV));
    this->for_each_column(thread, group, [&](int slot, int j) {
      const auto offsets = problem.batch.offsets(group.first + slot);
      EigenpairFacts<E>& facts = this->columns(group, slot)[j];
      facts.value = problem.w.at(offsets[Problem::W])[j];
      facts.diagonal = problem.dw.at(offsets[Problem::DW])[j];
    });
    thread.barrier();
  }

  template <class Thread>
  GRADKERN_DEVICE void inspect(const Thread& thread, const Group& group) const {
    const auto& layout = this->layout_;
    const Problem& problem = this->problem_;
    this->for_each_column(thread, group, [&](int slot, int j) {
      EigenpairFacts<E>* facts = this->columns(group, slot);
      const TiledMatrix<E> v = layout.matrix(group.buffers[0], slot);
      const auto dv = problem.dv.at(this->offset_of(group, Problem::DV)(slot));
      inspect_eigenpair(
          Alone{}, facts[j], layout.n, j, layout.matrix(group.buffers[1], slot)(j, j),
          problem.half_broadening > 0, [&](int i) { return facts[i].value; },
          [&](int row) { return v(row, j); }, [&](int row) { return load_entry(dv(row, j)); });
    });
    thread.barrier();
    if (problem.status != nullptr && thread.index() < group.count) {
      problem.status[this->offset_of(group, Problem::Status)(thread.index())] =
          matrix_status(Alone{}, layout.n, this->columns(group, thread.index()));
    }
  }

  GRADKERN_DEVICE Tile<E> couplings(const TiledMatrix<E>& v, const TiledMatrix<E>& m,
                                    const EigenpairFacts<E>* facts, TilePlace own) const {
    const Tile<E> straight = m.tile(own.row, own.column);
    const Tile<E> across = m.tile(own.column, own.row);
    return Tile<E>::of([&](int row, int column) {
      const int i = own.row * tile_size + row;
      const int j = own.column * tile_size + column;
      return coupling_entry(i, j, straight[row][column], across[column][row], facts[i], facts[j],
                            this->problem_.half_broadening, v);
    });
  }

  TileGrid square_;
  MatrixStream<const T> dv_;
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
