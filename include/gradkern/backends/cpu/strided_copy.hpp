#pragma once

#include <cstdint>
#include <utility>

#include "gradkern/backends/cpu/simd/macros.hpp"
#include "gradkern/core/loop_nest.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// Copies the elements of two loops, whose strides are those of `from` and then those of `to`.
template <class T>
void copy_strided(const T* from, T* to, Loop<2> inner, Loop<2> outer) {
  // Each pass of the inner loop ends in a branch, which is most of the cost of a short one.
  constexpr std::int64_t short_extent = 4;
  if (inner.extent < short_extent && outer.extent > inner.extent) std::swap(inner, outer);

  for (std::int64_t line = 0; line < outer.extent; ++line) {
    const T* source = from + line * outer.stride[0];
    T* target = to + line * outer.stride[1];
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < inner.extent; ++i) {
      target[i * inner.stride[1]] = source[i * inner.stride[0]];
    }
  }
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
