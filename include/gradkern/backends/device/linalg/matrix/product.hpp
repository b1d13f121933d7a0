#pragma once

// A batched product of square matrices of any size and strides.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/matrix/panel.hpp"
#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// out = factor * left * diag(weights) * right, for `count` matrices.
template <class T>
struct MatrixProduct {
  int n = 0;
  std::int64_t count = 0;
  Series<StridedMatrix<T>> out = {};
  Series<StridedMatrix<const T>> left;
  Series<StridedMatrix<const T>> right;
  bool conjugate_left = false;
  bool conjugate_right = false;
  /// Only the lower triangle need be computed.
  bool hermitian = false;
  /// `left` has only zeros above its diagonal.
  bool lower_left = false;
  /// Null data stands for the identity.
  Series<StridedVector<const Real<T>>> weights = {};
  Real<T> factor = 1;
};

/// A work-group computes a 64x64 block, from panels of both factors that pass through local memory.
template <class T>
struct ProductKernel {
  using E = Entry<T>;
  static constexpr int block = Panel<E>::width;
  static constexpr int max_threads = Panel<E>::threads;

  MatrixProduct<T> product;
  /// Both with the summed index as the row.
  MatrixStream<const T> left;
  MatrixStream<const T> right;
  MatrixStream<T> out;
  int blocks_along_side;
  int blocks;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const std::int64_t matrix = group / blocks;
    const int index = static_cast<int>(group % blocks);
    const TilePlace corner = product.hermitian ? TilePlace::in_triangle(index)
                                               : TilePlace::in_square(index, blocks_along_side);
    const PanelProduct<E, Thread> multiplier(thread);
    const TilePlace first{corner.row * block, corner.column * block};
    const int row = first.row + multiplier.own.row * tile_size;
    const int column = first.column + multiplier.own.column * tile_size;
    const bool needed = max(row, column) < product.n && (!product.hermitian || row >= column);
    const bool sub_group_needed = thread.any(needed);

    auto* panels = static_cast<Panel<E>*>(thread.local_memory());
    PanelReader<T> from_left(left, matrix * product.left.stride, first.row, product.n,
                             thread.index());
    PanelReader<T> from_right(right, matrix * product.right.stride, first.column, product.n,
                              thread.index());
    const int depth = product.lower_left ? min(first.row + block, product.n) : product.n;
    Tile<E> sum{};
    GRADKERN_UNROLL_BY(1)
    for (int top = 0;; top += Panel<E>::depth) {
      from_left.fetch(top);
      from_right.fetch(top);
      from_right.fetch_weights(top, product.weights[matrix]);
      if (top > 0 && sub_group_needed) multiplier.add(sum, panels[0], panels[1]);
      if (top >= depth) break;
      thread.barrier();
      from_left.deliver(panels[0], product.conjugate_left, false);
      from_right.deliver(panels[1], product.conjugate_right, product.weights.first.data != nullptr);
      thread.barrier();
    }
    if (needed) write(sum, matrix * product.out.stride, row, column);
  }

 private:
  GRADKERN_DEVICE void write(Tile<E> sum, std::int64_t offset, int row, int column) const {
    sum = sum * product.factor;
    if (product.hermitian && row == column) sum = sum.mirrored();
    if (out.transposed) {
      sum = Tile<E>::of([&](int i, int j) { return sum[j][i]; });
      const int swapped = row;
      row = column;
      column = swapped;
    }
    write_as_stored(sum, offset, row, column);
    if (product.hermitian && row != column) write_as_stored(sum.adjoint(), offset, column, row);
  }

  GRADKERN_DEVICE void write_as_stored(const Tile<E>& tile, std::int64_t offset, int row,
                                       int column) const {
    constexpr int run = vector_size<E>;
    const StridedMatrix<T> to = out.stored.at(offset);
    GRADKERN_UNROLL
    for (int i = 0; i < tile_size; ++i) {
      GRADKERN_UNROLL
      for (int j = 0; j < tile_size; ++j) {
        if (max(row + i, column + j) >= product.n) continue;
        if (!out.vectors) {
          store_entry(to(row + i, column + j), tile[i][j]);
        } else if (j % run == 0) {
          Vector<E, run> entries;
          GRADKERN_UNROLL
          for (int k = 0; k < run; ++k) entries[k] = tile[i][j + k];
          store_entries(to(row + i, column + j), entries);
        }
      }
    }
  }
};

template <class Runtime, class T>
void multiply_in_blocks(DeviceContext<Runtime>& context, const MatrixProduct<T>& product) {
  using Kernel = ProductKernel<T>;
  const int side = static_cast<int>(ceil_div(product.n, Kernel::block));
  const int blocks = product.hermitian ? side * (side + 1) / 2 : side * side;
  const auto stream = [&]<class U>(const Series<StridedMatrix<U>>& series) {
    return MatrixStream<U>::of(series.first, product.n, series.stride);
  };
  context.launch({product.count * blocks, Kernel::max_threads, 2 * sizeof(Panel<Entry<T>>)},
                 Kernel{product, stream(transposed(product.left)), stream(product.right),
                        stream(product.out), side, blocks},
                 std::int64_t{2} * Kernel::block * product.n);
}

}  // namespace gradkern::detail::device
