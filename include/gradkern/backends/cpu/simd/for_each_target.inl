// Compiles the file named by GRADKERN_KERNELS once for each instruction set, in the namespaces
// gradkern::detail::cpu::{baseline, avx2, avx512}:
//
//     #define GRADKERN_KERNELS "gradkern/backends/cpu/mean/mean.inl"
//     #include "gradkern/backends/cpu/simd/for_each_target.inl"
//
// That file sees GRADKERN_VECTOR_BITS, and GRADKERN_LANE for functions that must be inlined.
// It keeps to these rules, because code outside the region passes packs in other registers:
//   - It includes only .inl files. The header that names it includes the rest, beforehand.
//   - Packs never go by value to or from a function defined elsewhere, the standard library's too.
//   - It defines no friend in a class, and no default member initialiser that makes a pack: the
//     compilers don't give those functions the region's instructions.

#include "gradkern/backends/cpu/simd/macros.hpp"
#include "gradkern/core/macros.hpp"

// nvcc passes on the host compiler's pragmas, but warns that it doesn't know them.
#if defined(__NVCC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675
#endif

// The kernels rely on IEEE arithmetic, whatever the user's flags.
#if defined(__clang__)
#if defined(GRADKERN_X86) || defined(GRADKERN_FAST_MATH)
#pragma float_control(precise, on, push)
#endif
#elif defined(GRADKERN_FAST_MATH) && !defined(__CUDA_ARCH__)
#pragma GCC push_options
#pragma GCC optimize("no-fast-math")
#endif

#if defined(__OPTIMIZE__)
#define GRADKERN_LANE inline __attribute__((always_inline))
#else
#define GRADKERN_LANE inline
#endif

#define GRADKERN_VECTOR_BITS 128
namespace gradkern::detail::cpu::inline GRADKERN_FLAGS::baseline {
#include GRADKERN_KERNELS
}
#undef GRADKERN_VECTOR_BITS

#if defined(GRADKERN_X86)

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2,fma,f16c")
#endif
#define GRADKERN_VECTOR_BITS 256
namespace gradkern::detail::cpu::inline GRADKERN_FLAGS::avx2 {
#include GRADKERN_KERNELS
}
#undef GRADKERN_VECTOR_BITS

#if defined(__clang__)
#pragma clang attribute pop
#pragma clang attribute push(                                                    \
    __attribute__((target("avx2,fma,f16c,avx512f,avx512dq,avx512bw,avx512vl"))), \
    apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512bw,avx512vl")
#endif
#define GRADKERN_VECTOR_BITS 512
namespace gradkern::detail::cpu::inline GRADKERN_FLAGS::avx512 {
#include GRADKERN_KERNELS
}
#undef GRADKERN_VECTOR_BITS
#if defined(__clang__)
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

#endif

#if defined(__clang__)
#if defined(GRADKERN_X86) || defined(GRADKERN_FAST_MATH)
#pragma float_control(pop)
#endif
#elif defined(GRADKERN_FAST_MATH) && !defined(__CUDA_ARCH__)
#pragma GCC pop_options
#endif

#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif

#undef GRADKERN_LANE
#undef GRADKERN_KERNELS
