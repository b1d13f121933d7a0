#pragma once

// The `work` of algorithms/derivative.inl for small matrices, in one launch that reads and writes
// each tensor once. A thread owns one tile of each product, so a product can replace one of its own
// factors.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/eigenbasis/column.hpp"
#include "gradkern/backends/device/linalg/eigenbasis/tiled_matrices.hpp"
#include "gradkern/backends/device/linalg/tuning.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// `(row)` reads an entry of one column, and `(row, entry)` writes it.
template <class E>
struct TiledColumn {
  TiledMatrix<E> matrix;
  int column;

  GRADKERN_DEVICE E operator()(int row) const { return matrix(row, column); }
  GRADKERN_DEVICE void operator()(int row, E entry) const { matrix(row, column) = entry; }
};

/// One thread's part in the work on a work-group's matrices. The whole group makes each call.
template <class Kernel, class Problem, class Thread>
class FusedWork {
  using T = typename Problem::Element;
  using E = Entry<T>;
  using R = Real<T>;

 public:
  GRADKERN_DEVICE FusedWork(const Kernel& kernel, const Thread& thread, std::int64_t group)
      : kernel_(kernel),
        problem_(kernel.problem),
        layout_(kernel.layout),
        thread_(thread),
        first_(group * layout_.matrices),
        count_(
            static_cast<int>(min<std::int64_t>(layout_.matrices, problem_.batch.count - first_))),
        slot_(kernel.square.slot(thread.index())),
        own_(kernel.square.place(thread.index())) {}

  GRADKERN_DEVICE void run() const {
    if (layout_.n % tile_size != 0) clear_padding();
    read(v_buffer, problem_.v);
    if constexpr (HasStatus<Problem>) read(problem_.w);
    Derivative<Problem>::run(*this, problem_);
    if constexpr (HasStatus<Problem>) {
      if (problem_.status.data != nullptr && thread_.index() < count_) {
        report_status(OneThread{}, problem_, first_ + thread_.index(), numbers(thread_.index()));
      }
    }
  }

  GRADKERN_DEVICE void load(const MatrixOperand<const T>& a, R factor) const {
    read(x_buffer, a);
    thread_.barrier();
    replace_x([&] { return x().tile(own_.row, own_.column) * factor; });
  }

  GRADKERN_DEVICE void store(const MatrixOperand<T>& a, R factor) const {
    const MatrixStream<T> to = stream_of(a);
    replace_x([&] {
      if (!to.transposed) return x().tile(own_.row, own_.column) * factor;
      const Tile<E> across = x().tile(own_.column, own_.row);
      return Tile<E>::of([&](int i, int j) { return across[j][i]; }) * factor;
    });
    layout_.write(thread_, buffer(x_buffer), count_, to, offset_of(a));
  }

  GRADKERN_DEVICE void v_times() const {
    multiply([&](int k) { return v().tile(own_.row, k); }, x());
  }
  GRADKERN_DEVICE void adjoint_v_times() const {
    multiply([&](int k) { return Tile<E>(v().tile(k, own_.row)).adjoint(); }, x());
  }

  GRADKERN_DEVICE void to_eigenbasis(const MatrixOperand<const T>& a, R factor) const {
    hermitian_part_times_v(a, factor);
    adjoint_v_times();
  }

  /// A triangle would leave threads idle and save no time, so L is half the Hermitian part.
  GRADKERN_DEVICE void triangle_times_v(const MatrixOperand<const T>& a, R factor) const {
    hermitian_part_times_v(a, factor / 2);
  }

  GRADKERN_DEVICE void from_eigenbasis(const MatrixOperand<T>& a, R factor) const {
    v_times();
    store_times_adjoint_v(
        a, factor, [&](int slot, int row, int k) { return matrix(x_buffer, slot).tile(row, k); });
  }

  GRADKERN_DEVICE void weigh_eigenvectors(const MatrixOperand<T>& a,
                                          const VectorOperand<const R>& d) const {
    read(d);
    thread_.barrier();
    store_times_adjoint_v(a, 1, [&](int slot, int row, int k) {
      const Tile<E> tile = matrix(v_buffer, slot).tile(row, k);
      const auto weights = reinterpret_cast<const TileRow<R>*>(vectors(slot))[k];
      return Tile<E>::of([&](int i, int j) { return tile[i][j] * weights[j]; });
    });
  }

  template <class Step>
  GRADKERN_DEVICE void each_column(const Step& step) const {
    for_each_column([&](int slot, int j) {
      step(problem_, TeamColumn<OneThread, Problem, TiledColumn<E>, TiledColumn<E>>{
                         OneThread{},
                         problem_,
                         first_ + slot,
                         j,
                         {matrix(v_buffer, slot), j},
                         {matrix(x_buffer, slot), j},
                         numbers(slot)});
    });
    thread_.barrier();
  }

  template <class Step>
  GRADKERN_DEVICE void each_entry(const Step& step) const {
    if constexpr (Step::reads_transpose) {
      combine_with_transpose([&](int i, int j, E x_ij, E x_ji) {
        return stepped_entry(step, problem_, numbers(slot_), i, j, x_ij, x_ji);
      });
    } else {
      each_column(EntriesOfColumn<Step>{step});
    }
  }

 private:
  // Local memory has the buffers, and then each matrix's vectors.
  static constexpr int v_buffer = 0;
  static constexpr int x_buffer = 1;

  GRADKERN_DEVICE SpacedTile<E>* buffer(int index) const {
    return static_cast<SpacedTile<E>*>(thread_.local_memory()) + index * layout_.buffer_tiles();
  }
  GRADKERN_DEVICE TiledMatrix<E> matrix(int index, int slot) const {
    return layout_.matrix(buffer(index), slot);
  }
  GRADKERN_DEVICE TiledMatrix<E> v() const { return matrix(v_buffer, slot_); }
  GRADKERN_DEVICE TiledMatrix<E> x() const { return matrix(x_buffer, slot_); }

  GRADKERN_DEVICE R* vectors(int slot) const {
    return reinterpret_cast<R*>(buffer(Kernel::buffers)) + slot * Kernel::numbers_for(layout_);
  }
  GRADKERN_DEVICE ColumnNumbers<R> numbers(int slot) const {
    const int pitch = layout_.tiles * tile_size;
    return {{vectors(slot), 1}, vectors(slot) + pitch, pitch};
  }

  /// The products read the padding. It is quickest to clear everything.
  GRADKERN_DEVICE void clear_padding() const {
    GRADKERN_UNROLL_BY(1)
    for (int i = thread_.index(); i < Kernel::buffers * layout_.buffer_tiles();
         i += thread_.group_size()) {
      buffer(0)[i].tile = {};
    }
    GRADKERN_UNROLL_BY(1)
    for (int i = thread_.index(); i < count_ * Kernel::numbers_for(layout_) / tile_size;
         i += thread_.group_size()) {
      reinterpret_cast<TileRow<R>*>(vectors(0))[i] = {};
    }
    thread_.barrier();
  }

  template <class U>
  GRADKERN_DEVICE MatrixStream<U> stream_of(const MatrixOperand<U>& a) const {
    return MatrixStream<U>::of(a, layout_.n, kernel_.batch_strides[a.place]);
  }
  template <class U>
  GRADKERN_DEVICE auto offset_of(const MatrixOperand<U>& a) const {
    return [this, place = a.place](int slot) {
      return problem_.batch.offsets_of(first_ + slot, place)[0];
    };
  }

  // A barrier must follow each of these two.
  GRADKERN_DEVICE void read(int index, const MatrixOperand<const T>& a) const {
    layout_.read(thread_, buffer(index), count_, stream_of(a), offset_of(a));
  }
  GRADKERN_DEVICE void read(const VectorOperand<const R>& d) const {
    for_each_column(
        [&](int slot, int j) { vectors(slot)[j] = problem_.member(d, first_ + slot)[j]; });
  }

  /// Shares out `visit(slot, column)`.
  template <class Visit>
  GRADKERN_DEVICE void for_each_column(Visit visit) const {
    GRADKERN_UNROLL_BY(1)
    for (int line = thread_.index(); line < count_ * layout_.n; line += thread_.group_size()) {
      const auto [slot, j] = layout_.by_n.divide(static_cast<std::uint32_t>(line));
      visit(static_cast<int>(slot), static_cast<int>(j));
    }
  }

  /// `compute()` gives the thread's own tile.
  template <class Compute>
  GRADKERN_DEVICE void replace_x(Compute compute) const {
    Tile<E> tile{};
    if (slot_ < count_) tile = compute();
    thread_.barrier();
    if (slot_ < count_) x().tile(own_.row, own_.column) = tile;
    thread_.barrier();
  }

  /// X[i][j] = combine(i, j, X[i][j], X[j][i])
  template <class Combine>
  GRADKERN_DEVICE void combine_with_transpose(Combine combine) const {
    replace_x([&] {
      const Tile<E> straight = x().tile(own_.row, own_.column);
      const Tile<E> across = x().tile(own_.column, own_.row);
      return Tile<E>::of([&](int i, int j) {
        return combine(own_.row * tile_size + i, own_.column * tile_size + j, straight[i][j],
                       across[j][i]);
      });
    });
  }

  /// X = L right, where `left(k)` is tile k of the thread's row of L.
  template <class Left>
  GRADKERN_DEVICE void multiply(Left left, const TiledMatrix<E>& right) const {
    replace_x([&] {
      Tile<E> sum{};
      GRADKERN_UNROLL_BY(Tile<E>::products_at_once)
      for (int k = 0; k < layout_.tiles; ++k) {
        sum.add_product(left(k), Tile<E>(right.tile(k, own_.column)));
      }
      return sum;
    });
  }

  GRADKERN_DEVICE void hermitian_part_times_v(const MatrixOperand<const T>& a, R factor) const {
    read(x_buffer, a);
    thread_.barrier();
    combine_with_transpose(
        [&](int /*i*/, int /*j*/, E x_ij, E x_ji) { return hermitian_part(x_ij, x_ji, factor); });
    multiply([&](int k) { return x().tile(own_.row, k); }, v());
  }

  /// A = factor L V^H, where `left(slot, row, k)` is a tile of L. Only the lower triangle is
  /// computed, and the result takes V's place on its way out.
  template <class Left>
  GRADKERN_DEVICE void store_times_adjoint_v(const MatrixOperand<T>& a, R factor, Left left) const {
    const int slot = kernel_.triangle.slot(thread_.index());
    const TilePlace place = kernel_.triangle.place(thread_.index());
    const bool active = slot < count_ && place.row >= place.column;
    const TiledMatrix<E> result = matrix(v_buffer, slot);
    Tile<E> sum{};
    GRADKERN_UNROLL_BY(Tile<E>::products_at_once)
    for (int k = 0; active && k < layout_.tiles; ++k) {
      sum.add_product(left(slot, place.row, k), Tile<E>(result.tile(place.column, k)).adjoint());
    }
    thread_.barrier();
    const MatrixStream<T> to = stream_of(a);
    if (active) {
      sum = sum * factor;
      if (to.transposed) sum = Tile<E>::of([&](int i, int j) { return conj(sum[i][j]); });
      if (place.row == place.column) {
        result.tile(place.row, place.row) = sum.mirrored();
      } else {
        result.tile(place.row, place.column) = sum;
        result.tile(place.column, place.row) = sum.adjoint();
      }
    }
    thread_.barrier();
    layout_.write(thread_, buffer(v_buffer), count_, to, offset_of(a));
  }

  const Kernel& kernel_;
  const Problem& problem_;
  const TiledLayout<E>& layout_;
  const Thread& thread_;
  /// The work-group's share of the batch.
  std::int64_t first_;
  int count_;
  /// The thread's matrix among those, and its tile of X.
  int slot_;
  TilePlace own_;
};

template <class Problem>
struct FusedKernel {
  using E = Entry<typename Problem::Element>;
  static constexpr int max_threads = 256;
  static constexpr int buffers = Derivative<Problem>::needs_x ? 2 : 1;

  Problem problem;
  TiledLayout<E> layout;
  TileGrid square = TileGrid(layout.tiles, false);
  TileGrid triangle = TileGrid(layout.tiles, true);
  /// For each operand, the bits of all its strides in the batch, which show its alignment.
  Offsets<Problem::operands> batch_strides = {};

  /// For each matrix: its eigenvalues or weights, and its ColumnNumbers.
  GRADKERN_HOST_DEVICE static int numbers_for(const TiledLayout<E>& shape) {
    return shape.tiles * tile_size *
           (HasStatus<Problem> ? 1 + ColumnNumbers<LaneOf<E>>::vectors : 1);
  }

  static std::size_t local_bytes(const TiledLayout<E>& shape) {
    return static_cast<std::size_t>(buffers * shape.buffer_tiles()) * sizeof(SpacedTile<E>) +
           static_cast<std::size_t>(shape.matrices * numbers_for(shape)) * sizeof(LaneOf<E>);
  }

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    FusedWork<FusedKernel, Problem, Thread>(*this, thread, group).run();
  }
};

/// Solves the problem, if a matrix fits in one work-group.
template <class Runtime, class Problem>
bool try_fused(DeviceContext<Runtime>& context, const Problem& problem) {
  using Kernel = FusedKernel<Problem>;
  const DeviceLimits& limits = context.limits();
  const int n = static_cast<int>(problem.n);
  const TiledLayout<typename Kernel::E> one(n, 1);
  // Without X, the only product is a triangle.
  const std::int64_t threads = TileGrid(one.tiles, Kernel::buffers == 1).threads();
  if (threads > Kernel::max_threads || Kernel::local_bytes(one) > limits.local_bytes) return false;

  const std::int64_t most = std::min(
      {tuning::fused_group_threads / threads, ceil_div(problem.batch.count, limits.compute_units),
       static_cast<std::int64_t>(limits.local_bytes / 4 / Kernel::local_bytes(one))});
  const int matrices = static_cast<int>(std::max<std::int64_t>(most, 1));
  Kernel kernel{problem, {n, matrices}};
  for (int level = 0; level < problem.batch.rank; ++level) {
    for (int place = 0; place < Problem::operands; ++place) {
      kernel.batch_strides[place] |= problem.batch.loops[level].stride[place];
    }
  }
  const std::int64_t launched = round_up(matrices * threads, limits.sub_group_width);
  context.launch({ceil_div(problem.batch.count, matrices), static_cast<int>(launched),
                  Kernel::local_bytes(kernel.layout)},
                 kernel);
  return true;
}

}  // namespace gradkern::detail::device
