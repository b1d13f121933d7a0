#pragma once

// The matrices of a work-group in local memory, tile by tile, and their way in and out.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/matrix/tile.hpp"
#include "gradkern/backends/device/runtime/divisor.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// An odd number of 16-byte units, so that neighbouring tiles start in different banks.
template <class E>
struct SpacedTile {
  Tile<E> tile;
  std::byte spacing[vector_bytes];
};

template <class E>
struct TiledMatrix {
  SpacedTile<E>* tiles;
  int pitch;

  GRADKERN_DEVICE Tile<E>& tile(int row, int column) const {
    return tiles[row * pitch + column].tile;
  }
  GRADKERN_DEVICE E& operator()(int row, int column) const {
    static_assert(tile_size == 4);
    return tile(row >> 2, column >> 2)[row & 3][column & 3];
  }
};

/// The shape of the matrices in each of a work-group's buffers.
template <class E>
struct TiledLayout {
  int n;
  /// Along each side.
  int tiles;
  /// In a work-group.
  int matrices;
  /// Tiles from one row to the next, and from one matrix to the next: odd, for the banks.
  int pitch;
  int matrix_pitch;
  Divisor by_n;

  TiledLayout(int order, int group_matrices)
      : n(order),
        tiles(static_cast<int>(ceil_div(n, tile_size))),
        matrices(group_matrices),
        pitch(tiles | 1),
        matrix_pitch(tiles * pitch | 1),
        by_n(n) {}

  GRADKERN_HOST_DEVICE int buffer_tiles() const { return matrices * matrix_pitch; }

  GRADKERN_DEVICE TiledMatrix<E> matrix(SpacedTile<E>* buffer, int slot) const {
    return {buffer + slot * matrix_pitch, pitch};
  }

  /// Reads `count` matrices, which start at `offset(slot)`. It leaves the padding as it is.
  template <class Thread, class T, class Offset>
  GRADKERN_DEVICE void read(const Thread& thread, SpacedTile<E>* buffer, int count,
                            const MatrixStream<const T>& from, Offset offset) const {
    if (from.vectors) {
      read_runs<vector_size<E>>(thread, buffer, count, from, offset);
    } else {
      read_runs<1>(thread, buffer, count, from, offset);
    }
  }

  /// Writes them as they lie, so the buffer holds the transposes if `to` is transposed.
  template <class Thread, class T, class Offset>
  GRADKERN_DEVICE void write(const Thread& thread, SpacedTile<E>* buffer, int count,
                             const MatrixStream<T>& to, Offset offset) const {
    if (to.vectors) {
      write_runs<vector_size<E>>(thread, buffer, count, to, offset);
    } else {
      write_runs<1>(thread, buffer, count, to, offset);
    }
  }

 private:
  struct Place {
    int slot;
    int row;
    int column;
  };

  GRADKERN_DEVICE Place place_of(int entry) const {
    const auto [line, column] = by_n.divide(static_cast<std::uint32_t>(entry));
    const auto [slot, row] = by_n.divide(line);
    return {static_cast<int>(slot), static_cast<int>(row), static_cast<int>(column)};
  }

  template <int Run, class Thread, class T, class Offset>
  GRADKERN_DEVICE void read_runs(const Thread& thread, SpacedTile<E>* buffer, int count,
                                 const MatrixStream<const T>& from, Offset offset) const {
    constexpr int loads_in_flight = 4;
    const int step = thread.group_size() * Run;
    const int end = count * n * n;
    GRADKERN_UNROLL_BY(1)
    for (int entry = thread.index() * Run; entry < end; entry += loads_in_flight * step) {
      Place places[loads_in_flight];
      Vector<E, Run> runs[loads_in_flight];
      GRADKERN_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        const Place place = places[i] = place_of(min(entry + i * step, end - Run));
        runs[i] = load_entries<Run>(from.stored.at(offset(place.slot))(place.row, place.column));
      }
      GRADKERN_UNROLL
      for (int i = 0; i < loads_in_flight; ++i) {
        if (entry + i * step >= end) continue;
        const auto [slot, row, column] = places[i];
        if (from.transposed) {
          GRADKERN_UNROLL
          for (int j = 0; j < Run; ++j) matrix(buffer, slot)(column + j, row) = runs[i][j];
        } else {
          store_vector(&matrix(buffer, slot)(row, column), runs[i]);
        }
      }
    }
  }

  template <int Run, class Thread, class T, class Offset>
  GRADKERN_DEVICE void write_runs(const Thread& thread, SpacedTile<E>* buffer, int count,
                                  const MatrixStream<T>& to, Offset offset) const {
    GRADKERN_UNROLL_BY(1)
    for (int entry = thread.index() * Run; entry < count * n * n;
         entry += thread.group_size() * Run) {
      const auto [slot, row, column] = place_of(entry);
      store_entries(to.stored.at(offset(slot))(row, column),
                    load_vector<E, Run>(&matrix(buffer, slot)(row, column)));
    }
  }
};

}  // namespace gradkern::detail::device
