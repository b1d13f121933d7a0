#pragma once

// The scan across the threads of a work-group, from each segment's total to what precedes it.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/scan/intrinsics.hpp"
#include "gradkern/backends/device/scan/layout.hpp"
#include "gradkern/backends/device/scan/math.hpp"
#include "gradkern/backends/device/simd/shuffle.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

/// The total of some consecutive segments. With `Fences`, a row may end among them, and the total
/// is then of the steps after that fence.
template <class State, bool Fences>
struct Span {
  State total;
  std::uint32_t fenced;

  GRADKERN_DEVICE static Span of(State total, bool fenced) { return {total, fenced ? 1U : 0U}; }
  GRADKERN_DEVICE Span then(Span next) const {
    return {select(next.fenced != 0, next.total, combine(total, next.total)), fenced | next.fenced};
  }
  template <class Thread>
  GRADKERN_DEVICE Span at_lane(const Thread& thread, int lane) const {
    return {shuffle(thread, total, lane), thread.shuffle(fenced, lane)};
  }
};

template <class State>
struct Span<State, false> {
  State total;

  GRADKERN_DEVICE static Span of(State total, bool /*fenced*/) { return {total}; }
  GRADKERN_DEVICE Span then(Span next) const { return {combine(total, next.total)}; }
  template <class Thread>
  GRADKERN_DEVICE Span at_lane(const Thread& thread, int lane) const {
    return {shuffle(thread, total, lane)};
  }
};

/// Scans tile after tile, each column by itself, towards higher steps (`Direction` = 1) or lower.
/// The last segment of each column holds the carry between tiles.
template <class Real, class Sum, int Direction, bool Fences>
class TileScan {
 public:
  using State = ExpSum<Real, Sum>;
  using Part = Span<State, Fences>;

  /// For each column and level. Two boards take turns, so that a tile needs only one barrier.
  static constexpr std::size_t board_bytes = 2 * sizeof(Part);

  GRADKERN_HOST_DEVICE static std::size_t local_bytes(const Seating& seating) {
    return board_bytes * static_cast<std::size_t>(board_size(seating));
  }

  GRADKERN_DEVICE TileScan(const Seating& seating, const Seat& seat, std::byte* local)
      : seating_(seating),
        active_(seat.active),
        rank_(Direction > 0 ? seat.rank : seating.ranks - 1 - seat.rank),
        level_(Direction > 0 ? seat.level : seating.levels - 1 - seat.level),
        boards_(reinterpret_cast<Part*>(local) + seat.column),
        carry_(Carry<Real, Sum>::from(State::empty())) {}

  GRADKERN_DEVICE bool holds_carry() const {
    return posts_total() && level_ == seating_.levels - 1;
  }
  GRADKERN_DEVICE State carry() const { return carry_.total; }
  GRADKERN_DEVICE void restart(State carry) { carry_ = Carry<Real, Sum>::from(carry); }

  /// Takes this thread's total, and returns that of everything before it in its row.
  template <class Thread>
  GRADKERN_DEVICE State next(const Thread& thread, State total, bool fenced) {
    const Part nothing = Part::of(State::empty(), false);
    Part through = Part::of(total, fenced);
    Part before = nothing;
    if (seating_.ranks > 1) {
      GRADKERN_UNROLL
      for (int distance = 1; distance < Thread::width; distance *= 2) {
        if (distance < seating_.ranks) {
          const Part joined = behind(thread, through, distance).then(through);
          if (rank_ >= distance) through = joined;
        }
      }
      const Part neighbour = behind(thread, through, 1);
      if (rank_ > 0) before = neighbour;
    }

    // A board has the carry, and then the total of each level.
    const int columns = seating_.columns();
    Part* board = boards_ + turn_;
    turn_ = board_size(seating_) - turn_;
    if (holds_carry()) board[0] = Part::of(carry_.total, false);
    if (posts_total()) board[(level_ + 1) * columns] = through;
    if (seating_.levels > 1) {
      thread.barrier();
    } else {
      thread.sub_group_barrier();
    }

    Part earlier = nothing;
    if (level_ > 0) {
      earlier = board[columns];
      for (int level = 2; level <= level_; ++level) earlier = earlier.then(board[level * columns]);
      before = earlier.then(before);
    }
    if (holds_carry()) carry_.add(earlier.then(through).total);
    return board[0].then(before).total;
  }

  /// Adds `count` totals to the carry. Each column has its own, `stride` apart.
  template <class Thread>
  GRADKERN_DEVICE void add_all(const Thread& thread, const State* totals, int stride, int count) {
    State share = State::empty();
    if (active_) {
      for (int i = level_ * seating_.ranks + rank_; i < count; i += seating_.segments()) {
        share = combine(share, totals[i * stride]);
      }
    }
    next(thread, share, false);
  }

 private:
  GRADKERN_HOST_DEVICE static int board_size(const Seating& seating) {
    return (seating.levels + 1) * seating.columns();
  }
  GRADKERN_DEVICE bool posts_total() const { return active_ && rank_ == seating_.ranks - 1; }

  template <class Thread>
  GRADKERN_DEVICE Part behind(const Thread& thread, Part part, int distance) const {
    // For AMD, clang 22.1 adds a shifted number that is the same in all lanes with a scalar
    // instruction, as if the other term were too (LLVM pull request 198508). So it sees no shift.
    const int lane = lane_of(thread) - opaque(Direction * distance * seating_.lanes);
    return part.at_lane(thread, lane & (Thread::width - 1));
  }

  const Seating& seating_;
  bool active_;
  int rank_;
  int level_;
  int turn_ = 0;
  Part* boards_;
  Carry<Real, Sum> carry_;
};

template <class Real, bool Fences, class Sum = Real>
using PrefixScan = TileScan<Real, Sum, 1, Fences>;
template <class Real, bool Fences>
using AdjointScan = TileScan<Real, WideSum<Real>, -1, Fences>;

}  // namespace gradkern::detail::device::scan
