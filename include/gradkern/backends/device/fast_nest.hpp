#pragma once

#include <cstdint>

#include "gradkern/backends/device/divisor.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// A LoopNest for kernels that locate every element: it divides by multiplying where it can.
template <int Operands>
class FastNest : public LoopNest<Operands> {
 public:
  explicit FastNest(const LoopNest<Operands>& nest)
      : LoopNest<Operands>(nest), narrow_(nest.count > 0 && nest.count <= Divisor::limit) {
    for (int level = 0; narrow_ && level < nest.rank; ++level) {
      extents_[level] = Divisor(nest.loops[level].extent);
    }
  }

  /// Also calls `visit(level, position)` for each of the first `Levels` loops, which must exist.
  template <int Levels, class Visit>
  GRADKERN_DEVICE Offsets<Operands> locate(std::int64_t index, Visit visit) const {
    Offsets<Operands> at{};
    GRADKERN_UNROLL
    for (int level = 0; level < Levels; ++level) visit(level, peel(at, level, index));
    GRADKERN_UNROLL_BY(1)
    for (int level = Levels; level < this->rank; ++level) peel(at, level, index);
    return at;
  }

  GRADKERN_DEVICE Offsets<Operands> offsets(std::int64_t index) const {
    return locate<1>(index, [](int /*level*/, std::int64_t /*position*/) {});
  }

 private:
  /// Takes one loop's position out of `index`, and moves `at` there.
  GRADKERN_DEVICE std::int64_t peel(Offsets<Operands>& at, int level, std::int64_t& index) const {
    std::int64_t position = index;
    if (level + 1 >= this->rank) {
      index = 0;
    } else if (narrow_) {
      const auto [rest, remainder] = extents_[level].divide(static_cast<std::uint32_t>(index));
      index = rest;
      position = remainder;
    } else {
      index /= this->loops[level].extent;
      position -= index * this->loops[level].extent;
    }
    this->advance(at, level, position);
    return position;
  }

  bool narrow_;
  Divisor extents_[max_rank] = {};
};

}  // namespace gradkern::detail::device
