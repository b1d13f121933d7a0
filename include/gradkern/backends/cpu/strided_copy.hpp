#pragma once

#include <cstdint>

#include "gradkern/backends/cpu/tiling.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

// nvcc passes on the host compiler's pragmas, but warns that it doesn't know them.
#if defined(__NVCC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675
#endif

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// Copies the elements of two loops, whose strides are those of `from` and then those of `to`.
template <class T>
void copy_strided(const T* from, T* to, Loop<2> inner, Loop<2> outer) {
  const std::int64_t share = outer.extent / read_streams;
  const std::int64_t from_share = share * outer.stride[0];
  const std::int64_t to_share = share * outer.stride[1];
  for (std::int64_t line = 0; line < share; ++line) {
    for (std::int64_t i = 0; i < inner.extent; ++i) {
      const T* source = from + line * outer.stride[0] + i * inner.stride[0];
      T* target = to + line * outer.stride[1] + i * inner.stride[1];
#pragma GCC unroll 4
      for (int stream = 0; stream < read_streams; ++stream) {
        target[stream * to_share] = source[stream * from_share];
      }
    }
  }
  for (std::int64_t line = share * read_streams; line < outer.extent; ++line) {
    const T* source = from + line * outer.stride[0];
    T* target = to + line * outer.stride[1];
#pragma GCC unroll 4
    for (std::int64_t i = 0; i < inner.extent; ++i) {
      target[i * inner.stride[1]] = source[i * inner.stride[0]];
    }
  }
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS

#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif
