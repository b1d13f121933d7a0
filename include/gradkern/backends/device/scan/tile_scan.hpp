#pragma once

// The scan across the threads of a work-group, from each subtile's partial total to its prefix.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/scan/intrinsics.hpp"
#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/backends/device/scan/math.hpp"
#include "gradkern/backends/device/simd/shuffle.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

/// The total of some consecutive subtiles. With `HasRowEnds`, a row may end among them, and the
/// total is then of the steps after the last such end.
template <class Total, bool HasRowEnds>
struct FlaggedTotal {
  Total total;
  std::uint32_t row_ended;

  GRADKERN_DEVICE static FlaggedTotal of(Total total, bool row_ended) {
    return {total, row_ended ? 1U : 0U};
  }
  GRADKERN_DEVICE FlaggedTotal then(FlaggedTotal next) const {
    return {select(next.row_ended != 0, next.total, combine(total, next.total)),
            row_ended | next.row_ended};
  }
  template <class Thread>
  GRADKERN_DEVICE FlaggedTotal at_lane(const Thread& thread, int lane) const {
    return {shuffle(thread, total, lane), thread.shuffle(row_ended, lane)};
  }
};

template <class Total>
struct FlaggedTotal<Total, false> {
  Total total;

  GRADKERN_DEVICE static FlaggedTotal of(Total total, bool /*row_ended*/) { return {total}; }
  GRADKERN_DEVICE FlaggedTotal then(FlaggedTotal next) const {
    return {combine(total, next.total)};
  }
  template <class Thread>
  GRADKERN_DEVICE FlaggedTotal at_lane(const Thread& thread, int lane) const {
    return {shuffle(thread, total, lane)};
  }
};

/// Scans tile after tile, each column by itself, towards higher steps (`Direction` = 1) or lower.
/// The thread with the last subtile of each column holds the carry between tiles.
template <class Real, class Sum, int Direction, bool HasRowEnds>
class TileScan {
 public:
  using Total = ExpSum<Real, Sum>;
  using Partial = FlaggedTotal<Total, HasRowEnds>;

  /// For each column of each sub-group. Two tables take turns, so a tile needs only one barrier.
  static constexpr std::size_t partial_bytes = 2 * sizeof(Partial);

  GRADKERN_HOST_DEVICE static std::size_t local_bytes(const TileShape& shape) {
    return partial_bytes * static_cast<std::size_t>(partial_count(shape));
  }

  GRADKERN_DEVICE TileScan(const TileShape& shape, const ThreadCoords& coords, std::byte* local)
      : shape_(shape),
        active_(coords.active),
        lane_along_(Direction > 0 ? coords.lane_along : shape.lanes_along - 1 - coords.lane_along),
        sub_group_along_(Direction > 0 ? coords.sub_group_along
                                       : shape.sub_groups_along - 1 - coords.sub_group_along),
        partials_(reinterpret_cast<Partial*>(local) + coords.column),
        carry_(Carry<Real, Sum>::from(Total::empty())) {}

  GRADKERN_DEVICE bool holds_carry() const {
    return is_last_in_sub_group() && sub_group_along_ == shape_.sub_groups_along - 1;
  }
  GRADKERN_DEVICE Total carry() const { return carry_.total; }
  GRADKERN_DEVICE void restart(Total carry) { carry_ = Carry<Real, Sum>::from(carry); }

  /// Takes this thread's partial total, and returns the total of everything before it in its row.
  template <class Thread>
  GRADKERN_DEVICE Total scan(const Thread& thread, Total total, bool row_ended) {
    const Partial nothing = Partial::of(Total::empty(), false);
    Partial inclusive = Partial::of(total, row_ended);
    Partial exclusive = nothing;
    if (shape_.lanes_along > 1) {
      GRADKERN_UNROLL
      for (int distance = 1; distance < Thread::width; distance *= 2) {
        if (distance < shape_.lanes_along) {
          const Partial joined = shuffle_up(thread, inclusive, distance).then(inclusive);
          if (lane_along_ >= distance) inclusive = joined;
        }
      }
      const Partial neighbour = shuffle_up(thread, inclusive, 1);
      if (lane_along_ > 0) exclusive = neighbour;
    }

    // A table in local memory has the carry, and then the partial total of each sub-group.
    const int columns = shape_.columns();
    Partial* partials = partials_ + table_offset_;
    table_offset_ = partial_count(shape_) - table_offset_;
    if (holds_carry()) partials[0] = Partial::of(carry_.total, false);
    if (is_last_in_sub_group()) partials[(sub_group_along_ + 1) * columns] = inclusive;
    if (shape_.sub_groups_along > 1) {
      thread.barrier();
    } else {
      thread.sub_group_barrier();
    }

    Partial earlier = nothing;
    if (sub_group_along_ > 0) {
      earlier = partials[columns];
      for (int i = 2; i <= sub_group_along_; ++i) earlier = earlier.then(partials[i * columns]);
      exclusive = earlier.then(exclusive);
    }
    if (holds_carry()) carry_.add(earlier.then(inclusive).total);
    return partials[0].then(exclusive).total;
  }

  /// Adds `count` totals to the carry. Each column has its own, `stride` apart.
  template <class Thread>
  GRADKERN_DEVICE void add_to_carry(const Thread& thread, const Total* totals, int stride,
                                    int count) {
    Total own = Total::empty();
    if (active_) {
      for (int i = sub_group_along_ * shape_.lanes_along + lane_along_; i < count;
           i += shape_.subtiles()) {
        own = combine(own, totals[i * stride]);
      }
    }
    scan(thread, own, false);
  }

 private:
  GRADKERN_HOST_DEVICE static int partial_count(const TileShape& shape) {
    return (shape.sub_groups_along + 1) * shape.columns();
  }
  GRADKERN_DEVICE bool is_last_in_sub_group() const {
    return active_ && lane_along_ == shape_.lanes_along - 1;
  }

  template <class Thread>
  GRADKERN_DEVICE Partial shuffle_up(const Thread& thread, Partial partial, int distance) const {
    // For AMD, clang 22.1 adds a shifted number that is the same in all lanes with a scalar
    // instruction, as if the other term were too (LLVM pull request 198508). So it sees no shift.
    const int lane = lane_of(thread) - opaque(Direction * distance * shape_.lanes_across);
    return partial.at_lane(thread, lane & (Thread::width - 1));
  }

  const TileShape& shape_;
  bool active_;
  int lane_along_;
  int sub_group_along_;
  int table_offset_ = 0;
  Partial* partials_;
  Carry<Real, Sum> carry_;
};

template <class Real, bool HasRowEnds, class Sum = Real>
using PrefixScan = TileScan<Real, Sum, 1, HasRowEnds>;
template <class Real, bool HasRowEnds>
using AdjointScan = TileScan<Real, WideSum<Real>, -1, HasRowEnds>;

}  // namespace gradkern::detail::device::scan
