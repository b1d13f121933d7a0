#pragma once

// Matrix products in 4x4 tiles, each held in one thread's registers.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/matrix/matrix_access.hpp"
#include "gradkern/backends/device/runtime/divisor.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

inline constexpr int tile_size = 4;

template <class E>
struct alignas(vector_bytes) TileRow {
  E entries[tile_size];

  GRADKERN_DEVICE E& operator[](int column) { return entries[column]; }
  GRADKERN_DEVICE const E& operator[](int column) const { return entries[column]; }
};

template <class E>
struct Tile {
  /// How far a loop of products unrolls: the registers hold two pairs of factors only for float.
  static constexpr int products_at_once = sizeof(E) == 4 ? 2 : 1;
  TileRow<E> rows[tile_size];

  GRADKERN_DEVICE TileRow<E>& operator[](int row) { return rows[row]; }
  GRADKERN_DEVICE const TileRow<E>& operator[](int row) const { return rows[row]; }

  template <class Compute>
  GRADKERN_DEVICE static Tile of(Compute entry) {
    Tile tile;
    GRADKERN_UNROLL
    for (int row = 0; row < tile_size; ++row) {
      GRADKERN_UNROLL
      for (int column = 0; column < tile_size; ++column) tile[row][column] = entry(row, column);
    }
    return tile;
  }

  GRADKERN_DEVICE Tile operator*(LaneOf<E> factor) const {
    return of([&](int row, int column) { return rows[row][column] * factor; });
  }

  GRADKERN_DEVICE Tile adjoint() const {
    return of([&](int row, int column) { return conj(rows[column][row]); });
  }

  /// Makes a tile on the diagonal exactly Hermitian, from its lower triangle.
  GRADKERN_DEVICE Tile mirrored() const {
    return of([&](int row, int column) {
      return mirror(row, column, rows[max(row, column)][min(row, column)]);
    });
  }

  /// Adds the outer product of a column and a row.
  template <class Column, class Row>
  GRADKERN_DEVICE void add_outer(Column left, Row right) {
    *this = of(
        [&](int row, int column) { return mul_add(left(row), right(column), rows[row][column]); });
  }

  GRADKERN_DEVICE void add_product(const Tile& left, const Tile& right) {
    GRADKERN_UNROLL
    for (int k = 0; k < tile_size; ++k) {
      add_outer([&](int row) { return left[row][k]; },
                [&](int column) { return right[k][column]; });
    }
  }
};

/// The place of a tile in a square, or in its lower triangle, counting along rows.
struct TilePlace {
  int row;
  int column;

  GRADKERN_DEVICE static TilePlace in_square(int index, int side) {
    return {index / side, index % side};
  }
  GRADKERN_DEVICE static TilePlace in_triangle(int index) {
    // The estimate is within one of the row, even with an approximate square root.
    int row = static_cast<int>(sqrt(static_cast<float>(2 * index))) + 1;
    while (row * (row + 1) / 2 > index) --row;
    return {row, index - row * (row + 1) / 2};
  }
};

/// Gives each thread a tile of a matrix, or of its lower triangle.
///
/// Where the side is even, four neighbouring threads take a 2x2 block of tiles. Each of their loads
/// is then shared by two of them, which halves its cost in local memory. In a triangle, the thread
/// that lands above the diagonal has nothing to do.
class TileGrid {
 public:
  TileGrid(int side, bool triangle)
      : block_log2_(side % 2 == 0 && (side > 2 || !triangle) ? 1 : 0),
        triangle_(triangle),
        blocks_(side >> block_log2_),
        threads_((triangle ? (side >> block_log2_) * ((side >> block_log2_) + 1) / 2
                           : (side >> block_log2_) * (side >> block_log2_))
                 << 2 * block_log2_) {}

  /// For each matrix.
  int threads() const { return static_cast<int>(threads_.value()); }

  GRADKERN_DEVICE int slot(int thread) const {
    return static_cast<int>(threads_.quotient(static_cast<std::uint32_t>(thread)));
  }

  GRADKERN_DEVICE TilePlace place(int thread) const {
    const std::uint32_t own = threads_.divide(static_cast<std::uint32_t>(thread)).remainder;
    const auto [row, column] = blocks_.divide(own >> 2 * block_log2_);
    const TilePlace block = triangle_
                                ? TilePlace::in_triangle(static_cast<int>(own) >> 2 * block_log2_)
                                : TilePlace{static_cast<int>(row), static_cast<int>(column)};
    if (block_log2_ == 0) return block;
    return {2 * block.row + (thread & 1), 2 * block.column + (thread >> 1 & 1)};
  }

 private:
  int block_log2_;
  bool triangle_;
  Divisor blocks_;
  Divisor threads_;
};

}  // namespace gradkern::detail::device
