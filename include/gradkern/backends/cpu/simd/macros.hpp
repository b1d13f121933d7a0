// No include guard: gradkern.hpp ends with macros_end.hpp, so that these never reach the user.
#ifndef GRADKERN_FLAGS

// A GPU compiler's device pass parses the host code too, but has no use for its intrinsics.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__) || defined(__SYCL_DEVICE_ONLY__)
#elif defined(__x86_64__)
#define GRADKERN_X86
#elif defined(__aarch64__)
#define GRADKERN_NEON
#endif

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    __FINITE_MATH_ONLY__
#define GRADKERN_FAST_MATH
#endif

// The inline namespace of the kernels, named after the instructions that this file's flags allow.
// Without it the linker could keep another file's AVX copy of a baseline kernel.
#if defined(__AVX512F__)
#define GRADKERN_FLAGS built_for_avx512
#elif defined(__AVX2__) && defined(__FMA__)
#define GRADKERN_FLAGS built_for_avx2_fma
#elif defined(__AVX2__)
#define GRADKERN_FLAGS built_for_avx2
#elif defined(__FMA__)
#define GRADKERN_FLAGS built_for_fma
#elif defined(__AVX__)
#define GRADKERN_FLAGS built_for_avx
#elif defined(__SSE3__)
#define GRADKERN_FLAGS built_for_sse3
#elif defined(__ARM_FEATURE_SVE)
#define GRADKERN_FLAGS built_for_sve
#else
#define GRADKERN_FLAGS built_for_any
#endif

#endif
