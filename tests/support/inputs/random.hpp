#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

#include "support/inputs/types.hpp"

namespace test {

/// SplitMix64. The standard distributions differ between libraries, so a failure wouldn't travel.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
  }

  /// In [0, count).
  Index below(Index count) { return static_cast<Index>(bits() >> 1) % count; }
  /// In [low, high].
  Index between(Index low, Index high) { return low + below(high - low + 1); }
  bool one_in(Index count) { return below(count) == 0; }

  /// In [-1, 1).
  Real uniform() { return static_cast<Real>(static_cast<std::int64_t>(bits())) * 0x1p-63L; }
  /// Bell-shaped, with variance 1.
  Real normal() { return uniform() + uniform() + uniform(); }
  /// The same, with an imaginary part if the type has one.
  Value normal(Type type) { return {normal(), is_complex(type) ? normal() : 0}; }

  template <class Range>
  const auto& pick_from(const Range& choices) {
    return choices.begin()[below(std::ssize(choices))];
  }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick_from(choices);
  }

  /// 0 to count - 1, shuffled.
  Dims permutation(int count);
  /// At most `limit` elements, in extents that are mostly small.
  Dims shape(int rank, Index limit);
  /// Mostly small, and sometimes up to `highest`.
  int rank(int lowest, int highest = gk::max_rank);

 private:
  std::uint64_t state_;
};

}  // namespace test
