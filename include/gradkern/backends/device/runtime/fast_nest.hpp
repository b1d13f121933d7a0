#pragma once

#include <cstdint>

#include "gradkern/backends/device/runtime/divisor.hpp"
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

  GRADKERN_DEVICE Offsets<Operands> offsets(std::int64_t index) const {
    Offsets<Operands> at{};
    if (this->rank == 1) {
      this->advance(at, 0, index);
    } else if (narrow_) {
      Divisor::Division step = extents_[0].divide(static_cast<std::uint32_t>(index));
      this->advance(at, 0, step.remainder);
      if (this->rank == 2) {
        this->advance(at, 1, step.quotient);
        return at;
      }
      GRADKERN_UNROLL_BY(1)
      for (int level = 1; level < this->rank; ++level) {
        step = extents_[level].divide(step.quotient);
        this->advance(at, level, step.remainder);
      }
    } else {
      at = LoopNest<Operands>::offsets(index);
    }
    return at;
  }

 private:
  bool narrow_;
  Divisor extents_[max_rank] = {};
};

}  // namespace gradkern::detail::device
