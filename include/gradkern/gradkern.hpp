#pragma once

// Every operation on the CPU. Needs Eigen's headers and threads.

#include "gradkern/backends/cpu/backend.hpp"

namespace gradkern {

template <>
struct element_traits<Eigen::half> {
  using format = float16;
};
template <>
struct element_traits<Eigen::bfloat16> {
  using format = bfloat16;
};

}  // namespace gradkern

#include "gradkern/backends/cpu/simd/macros_end.hpp"
#include "gradkern/core/macros_end.hpp"
