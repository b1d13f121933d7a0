// math/exp_log.inl, for packs and for single numbers.

template <RealLane Lane>
GRADKERN_LANE Lane divide_by_sum(Lane x, Lane sum) {
  return x / sum;
}

template <RealLane Lane>
GRADKERN_LANE Lane at_least(Lane floor, Lane x) {
  return max(floor, x);
}

#include "gradkern/math/exp_log.inl"
