#pragma once

// The vocabulary of math/, where a lane is one element of a SIMD register, for each instruction
// set; and the choice between them.

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "gradkern/backends/cpu/runtime/instruction_set.hpp"
#include "gradkern/backends/cpu/simd/macros.hpp"
#include "gradkern/core/element.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/math/complex.hpp"
#include "gradkern/math/limits.hpp"

#if defined(GRADKERN_X86)
#include <immintrin.h>
#elif defined(GRADKERN_NEON)
#include <arm_neon.h>
#endif

#define GRADKERN_KERNELS "gradkern/backends/cpu/simd/vocabulary.inl"
#include "gradkern/backends/cpu/simd/for_each_target.inl"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// Calls `kernel(Target{})` with the tag of `set`'s namespace. A function that takes the tag is
/// found there by argument-dependent lookup.
template <class Kernel>
void dispatch([[maybe_unused]] InstructionSet set, const Kernel& kernel) {
#if defined(GRADKERN_X86)
  if (set == InstructionSet::avx512) return kernel(avx512::Target{});
  if (set == InstructionSet::avx2) return kernel(avx2::Target{});
#endif
  kernel(baseline::Target{});
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
