#pragma once

#include <type_traits>

#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/runtime/gather.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/ops/diagonal.hpp"

namespace gradkern::detail::device {

/// The same bytes as whole machine words, where they are aligned for that.
template <class Word>
using Movable = std::conditional_t<alignof(Word) == sizeof(Word), Access<sizeof(Word)>, Word>;

struct Unchanged {
  template <class Values>
  GRADKERN_DEVICE Values operator()(const Values& values) const {
    return values;
  }
};

/// Element by element: the time goes into loads that each need a memory sector of their own.
template <class Runtime, class Word>
void run(DeviceContext<Runtime>& context, const DiagonalProblem<Word>& problem) {
  using T = Movable<Word>;
  LoopNest<2> nest;
  for (int level = 0; level < problem.elements.rank; ++level) {
    const Loop<2>& loop = problem.elements.loops[level];
    nest.wrap({loop.extent, {loop.stride[problem.Y], loop.stride[problem.X]}});
  }
  gather_elements(context, Gather<T, Unchanged, false>{reinterpret_cast<T*>(problem.y),
                                                       reinterpret_cast<const T*>(problem.x),
                                                       FastNest<2>(nest)});
}

}  // namespace gradkern::detail::device
