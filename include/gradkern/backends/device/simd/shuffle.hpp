#pragma once

// Every thread of a sub-group must reach these together, as it must `thread.any` and
// `thread.sub_group_barrier`.

#include <cstdint>

#include "gradkern/core/float16.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

template <class Thread>
GRADKERN_DEVICE int lane_of(const Thread& thread) {
  return thread.index() & (Thread::width - 1);
}

/// The `value` of the thread at `lane` in this sub-group, in [0, width).
template <class Thread, class T>
GRADKERN_DEVICE T shuffle(const Thread& thread, const T& value, int lane) {
  struct Words {
    std::uint32_t words[sizeof(T) / 4];
  };
  auto moved = bit_cast<Words>(value);
  GRADKERN_UNROLL
  for (std::uint32_t& word : moved.words) word = thread.shuffle(word, lane);
  return bit_cast<T>(moved);
}

/// Combines the values of each aligned run of `lanes` threads, a power of two up to the width, in
/// a fixed order. If `combine` commutes, all of them get the same bits.
template <class Thread, class T, class Combine>
GRADKERN_DEVICE T reduce_lanes(const Thread& thread, T value, int lanes, Combine combine) {
  GRADKERN_UNROLL
  for (int distance = 1; distance < Thread::width; distance *= 2) {
    if (distance < lanes) {
      value = combine(value, shuffle(thread, value, lane_of(thread) ^ distance));
    }
  }
  return value;
}

}  // namespace gradkern::detail::device
