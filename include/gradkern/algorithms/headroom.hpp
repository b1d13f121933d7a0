#pragma once

#include <cstdint>

#include "gradkern/core/macros.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

/// The rule for overflow. The partial sums of V^H X V or V X V^H can exceed the largest entry of X,
/// or of the result, by up to this power of two. A derivative is linear, so it divides what it
/// loads by this, and multiplies what it stores.
template <class R>
GRADKERN_HOST_DEVICE R headroom_for(std::int64_t n) {
  R headroom = 4;
  for (auto rest = static_cast<int>(n) - 1; rest > 0; rest /= 2) headroom *= 2;
  return headroom;
}

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
