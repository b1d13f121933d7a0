#pragma once

// The inner workings of product.hpp: a slab of each factor, its way into local memory, and the
// product of two of them.

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "gradkern/backends/device/linalg/matrix/tile.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// Some rows of a factor whose row is the summed index.
template <class E>
struct Panel {
  static constexpr int tiles = 16;
  static constexpr int width = tiles * tile_size;
  static constexpr int threads = tiles * tiles;
  /// Keeps two panels under 20 KiB.
  static constexpr int depth = 128 / static_cast<int>(sizeof(E));

  struct Row {
    TileRow<E> parts[tiles];
    /// Spreads threads that run down the panel over the banks.
    std::byte spacing[vector_bytes];
  };
  Row rows[std::size_t{depth}];

  GRADKERN_DEVICE E& operator()(int row, int column) {
    return rows[row].parts[column >> 2][column & 3];
  }
};

/// One thread's share of a factor's panels: two runs of 16 bytes along memory, which wait in
/// registers while the panel before is in use.
template <class T>
class PanelReader {
  using E = Entry<T>;
  static constexpr int run = vector_size<E>;
  static constexpr int depth = Panel<E>::depth;
  static constexpr int width = Panel<E>::width;
  static constexpr int runs = depth * width / run / Panel<E>::threads;

 public:
  GRADKERN_DEVICE PanelReader(const MatrixStream<const T>& factor, std::int64_t offset,
                              int first_column, int n, int thread)
      : factor_(factor), n_(n), first_column_(first_column) {
    const int line_runs = (factor.transposed ? depth : width) / run;
    line_ = factor.transposed ? thread / (depth / run) : thread / (width / run);
    along_ = (thread - line_ * line_runs) * run;
    next_ = factor.stored.data + offset +
            (line_ + (factor.transposed ? first_column : 0)) * factor.stored.row_stride +
            (along_ + (factor.transposed ? 0 : first_column)) * factor.stored.column_stride;
  }

  /// Call it for each panel in turn. Entries outside the matrix are zero.
  GRADKERN_DEVICE void fetch(int top) {
    const auto& stored = factor_.stored;
    const int lines_left = n_ - line_ - (factor_.transposed ? first_column_ : top);
    const int entries_left = n_ - along_ - (factor_.transposed ? top : first_column_);
    GRADKERN_UNROLL
    for (int i = 0; i < runs; ++i) {
      const T* from = next_ + i * line_step() * stored.row_stride;
      values_[i] = {};
      if (i * line_step() >= lines_left) continue;
      if (factor_.vectors) {
        if (entries_left > 0) values_[i] = load_entries<run>(*from);
      } else {
        GRADKERN_UNROLL
        for (int j = 0; j < run; ++j, from += stored.column_stride) {
          if (j < entries_left) values_[i][j] = load_entry(*from);
        }
      }
    }
    next_ += depth * (factor_.transposed ? stored.column_stride : stored.row_stride);
  }

  /// One weight for each row of the panel that this thread touches.
  GRADKERN_DEVICE void fetch_weights(int top, StridedVector<const Real<T>> weights) {
    if (weights.data == nullptr) return;
    GRADKERN_UNROLL
    for (int i = 0; i < weight_count; ++i) {
      const int row = top + (factor_.transposed ? along_ + i : line_ + i * line_step());
      weights_[i] = weights[min(row, n_ - 1)];
    }
  }

  GRADKERN_DEVICE void deliver(Panel<E>& panel, bool conjugate, bool weighted) const {
    GRADKERN_UNROLL
    for (int i = 0; i < runs; ++i) {
      Vector<E, run> entries = values_[i];
      GRADKERN_UNROLL
      for (int j = 0; j < run; ++j) {
        if (weighted) entries[j] = entries[j] * (factor_.transposed ? weights_[j] : weights_[i]);
        if (conjugate) entries[j] = conj(entries[j]);
      }
      const int line = line_ + i * line_step();
      if (factor_.transposed) {
        GRADKERN_UNROLL
        for (int j = 0; j < run; ++j) panel(along_ + j, line) = entries[j];
      } else {
        store_vector(&panel(line, along_), entries);
      }
    }
  }

 private:
  static constexpr int weight_count = run > runs ? run : runs;

  GRADKERN_DEVICE int line_step() const { return (factor_.transposed ? width : depth) / runs; }

  const MatrixStream<const T>& factor_;
  int n_;
  int first_column_;
  /// The first run's place in the panel as it lies in memory.
  int line_;
  int along_;
  const T* next_;
  Vector<E, run> values_[std::size_t{runs}];
  Real<T> weights_[std::size_t{weight_count}] = {};
};

/// A runtime's threads may offer C += A B in double for a sub-group of 32, with A 16x4 and B 4x8.
/// Lane 4 g + t holds A[g][t], A[g + 8][t], B[t][g], and columns 2 t and 2 t + 1 of rows g and g +
/// 8 of C.
template <class Thread>
concept HasMatrixUnit =
    requires(const Thread& thread, double (&c)[4]) { thread.multiply_16x8x4(c, 0.0, 0.0, 0.0); };

/// Adds left^T right to each thread's tile. 32 threads cover 8 tiles down by 4 across.
template <class E, class Thread>
struct PanelProduct {
  static constexpr bool on_matrix_unit = std::is_same_v<LaneOf<E>, double> && HasMatrixUnit<Thread>;
  int lane;
  TilePlace own;
  const Thread& thread;

  GRADKERN_DEVICE explicit PanelProduct(const Thread& owner)
      : lane(owner.index() % 32), thread(owner) {
    // Without the matrix unit, neighbours form 2x2 blocks for the reason that TileGrid gives.
    own = on_matrix_unit ? TilePlace{lane / 4, lane % 4}
                         : TilePlace{lane / 8 * 2 + lane % 2, lane / 2 % 4};
    own.row += owner.index() / 128 * 8;
    own.column += owner.index() / 32 % 4 * 4;
  }

  GRADKERN_DEVICE void add(Tile<E>& sum, const Panel<E>& left, const Panel<E>& right) const {
    GRADKERN_UNROLL_BY(sizeof(E) == 4 ? 16 : 4)
    for (int k = 0; k < Panel<E>::depth; k += on_matrix_unit ? 4 : 1) {
      if constexpr (on_matrix_unit) {
        add_four_rows(sum, left.rows[k + lane % 4], right.rows[k + lane % 4]);
      } else {
        const TileRow<E> x = left.rows[k].parts[own.row];
        const TileRow<E> y = right.rows[k].parts[own.column];
        sum.add_outer([&](int i) { return x[i]; }, [&](int j) { return y[j]; });
      }
    }
  }

 private:
  /// The unit's rows and columns are dealt out so that each lane's share of C is a quarter of its
  /// own tile.
  template <class Row>
  GRADKERN_DEVICE void add_four_rows(Tile<E>& sum, const Row& left, const Row& right) const {
    const TileRow<E> x = left.parts[own.row];
    GRADKERN_UNROLL
    for (int j = 0; j < tile_size; j += 2) {
      const E y = right.parts[own.column - lane % 4 + lane / 8][j + lane / 4 % 2];
      GRADKERN_UNROLL
      for (int i = 0; i < tile_size; i += 2) {
        double re[4] = {real(sum[i][j]), real(sum[i][j + 1]), real(sum[i + 1][j]),
                        real(sum[i + 1][j + 1])};
        double im[4] = {imag(sum[i][j]), imag(sum[i][j + 1]), imag(sum[i + 1][j]),
                        imag(sum[i + 1][j + 1])};
        thread.multiply_16x8x4(re, real(x[i]), real(x[i + 1]), real(y));
        if constexpr (is_complex<E>) {
          thread.multiply_16x8x4(im, x[i].re, x[i + 1].re, y.im);
          thread.multiply_16x8x4(re, x[i].im, x[i + 1].im, -y.im);
          thread.multiply_16x8x4(im, x[i].im, x[i + 1].im, y.re);
        }
        GRADKERN_UNROLL
        for (int c = 0; c < 4; ++c) sum[i + c / 2][j + c % 2] = make_entry<E>(re[c], im[c]);
      }
    }
  }
};

}  // namespace gradkern::detail::device
