#pragma once

// How a work-group holds the matrices that it diagonalises together.
//
// A column is cut into 16-byte packets, and a thread owns the same packet of every column. The
// group's matrices are interleaved packet by packet, so that neighbouring threads, which do the
// same step on different matrices, never meet in a memory bank.

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/linalg/matrix/matrix_access.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

template <class E>
struct alignas(vector_bytes) Packet {
  static constexpr int size = vector_size<E>;
  E rows[std::size_t{size}];

  GRADKERN_DEVICE E& operator[](int row) { return rows[row]; }
  GRADKERN_DEVICE const E& operator[](int row) const { return rows[row]; }
};

template <class R>
struct alignas(2 * sizeof(R)) TridiagonalRow {
  R diagonal;
  R off_diagonal;
};

template <class R>
struct alignas(2 * sizeof(R)) StoredRotation : Rotation<R> {};

/// The rows of a QL sweep; empty if `first == last`.
struct SweepRange {
  int first;
  int last;
};

template <class R>
struct MatrixState {
  R unit;
  std::int32_t status;
  /// Two of each, so that one sweep is computed while the one before is applied.
  SweepRange sweeps[2];
  /// Of the group's first matrix only: whether any of them swept.
  std::int32_t group_swept[2];
};

/// Sizes, with pitches and offsets in bytes. A wider `Index` tells whether a large matrix would
/// fit.
template <class E, class Index = int>
struct EighLayout {
  int n;
  int packets;
  /// In a work-group: a power of two, up to 32.
  int matrices;
  Index packet_pitch;
  Index column_pitch;
  Index row_pitch;
  Index scratch_offset;
  Index rows_offset;
  Index states_offset;
  Index bytes;

  EighLayout(int order, int group_matrices)
      : n(order),
        packets(static_cast<int>(ceil_div(n, Packet<E>::size))),
        matrices(group_matrices) {
    using R = LaneOf<E>;
    // Eight packets span the banks. This pitch also spreads threads that own whole columns.
    constexpr int bank_packets = 8;
    int pitch = packets * matrices;
    while (pitch % bank_packets != std::max(matrices % bank_packets, 1)) ++pitch;
    packet_pitch = Index{matrices} * vector_bytes;
    column_pitch = Index{pitch} * vector_bytes;
    row_pitch = matrices * Index{sizeof(TridiagonalRow<R>)};
    const Index rows = n * row_pitch;
    scratch_offset = column_pitch * packets * Packet<E>::size;
    rows_offset = scratch_offset + std::max(3 * column_pitch, 2 * rows);
    states_offset = rows_offset + rows;
    bytes = static_cast<Index>(
        round_up(states_offset + matrices * Index{sizeof(MatrixState<R>)}, vector_bytes));
  }
};

/// One matrix of a work-group. Its rows and columns are padded with zeros to whole packets.
template <class E>
class StoredMatrix {
 public:
  using Value = E;
  using R = LaneOf<E>;
  static constexpr int packet_size = Packet<E>::size;
  /// How far loops over packets unroll: enough arithmetic to cover the wait for local memory.
  static constexpr int packets_at_once = packet_size == 4 ? 1 : 2;

  GRADKERN_DEVICE StoredMatrix(const EighLayout<E>& layout, std::byte* base, int slot)
      : layout_(layout), base_(base), slot_(slot) {}

  GRADKERN_DEVICE int n() const { return layout_.n; }
  GRADKERN_DEVICE int packets() const { return layout_.packets; }

  GRADKERN_DEVICE Packet<E>& packet(int index, int column) const {
    return at<Packet<E>>(index * layout_.packet_pitch + column * layout_.column_pitch, slot_);
  }
  GRADKERN_DEVICE E& operator()(int row, int column) const {
    const auto index = static_cast<unsigned>(row);
    return packet(static_cast<int>(index / packet_size), column).rows[index % packet_size];
  }
  GRADKERN_DEVICE TridiagonalRow<R>& tridiagonal(int row) const {
    return at<TridiagonalRow<R>>(layout_.rows_offset + row * layout_.row_pitch, slot_);
  }
  GRADKERN_DEVICE MatrixState<R>& state() const {
    return at<MatrixState<R>>(layout_.states_offset, slot_);
  }
  GRADKERN_DEVICE std::int32_t& group_swept(int side) const {
    return at<MatrixState<R>>(layout_.states_offset, 0).group_swept[side];
  }

  // The scratch space serves three phases in turn. The reduction has three more columns:
  GRADKERN_DEVICE Packet<E>& reflector(int index) const { return packet(index, padded_n()); }
  GRADKERN_DEVICE Packet<E>& product(int index) const { return packet(index, padded_n() + 1); }
  GRADKERN_DEVICE E& tau(int step) const { return (*this)(step, padded_n() + 2); }
  // then QL has the rotations of two sweeps, in rows -1 to n - 2:
  GRADKERN_DEVICE StoredRotation<R>& rotation(int side, int row) const {
    return at<StoredRotation<R>>(
        layout_.scratch_offset + (side * layout_.n + 1 + row) * layout_.row_pitch, slot_);
  }
  // or bisection has its results:
  GRADKERN_DEVICE R& bisected(int rank) const { return rotation(0, rank).cosine; }
  // and last, sorting has the column of each rank.
  GRADKERN_DEVICE int& sorted_column(int rank) const {
    return at<int>(layout_.scratch_offset, slot_ * (layout_.n | 1) + rank);
  }

  GRADKERN_DEVICE int padded_n() const { return layout_.packets * packet_size; }

 private:
  template <class T>
  GRADKERN_DEVICE T& at(int offset, int index) const {
    return reinterpret_cast<T*>(base_ + offset)[index];
  }

  const EighLayout<E>& layout_;
  std::byte* base_;
  int slot_;
};

/// A thread's place among the `lanes` that share a matrix.
struct TeamMember {
  /// The lane of a thread that has no place.
  static constexpr int idle = 1 << 30;
  int lane;
  int lanes;

  /// Calls `visit` for this thread's share of [0, count).
  template <class Visit>
  GRADKERN_DEVICE void share(int count, Visit visit) const {
    GRADKERN_UNROLL_BY(1)
    for (int item = lane; item < count; item += lanes) visit(item);
  }
};

}  // namespace gradkern::detail::device
