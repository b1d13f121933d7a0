// No include guard: each public header ends with macros_end.hpp, so that these never reach the
// user's code, and the next one defines them again.
#ifndef GRADKERN_HOST_DEVICE

#if defined(__CUDACC__) || defined(__HIPCC__)
#define GRADKERN_HOST_DEVICE __host__ __device__ inline __attribute__((always_inline))
#define GRADKERN_DEVICE __device__ inline __attribute__((always_inline))
#else
#define GRADKERN_HOST_DEVICE inline
#define GRADKERN_DEVICE inline
#endif

// A GPU keeps an array in registers only if every index is a constant.
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define GRADKERN_UNROLL _Pragma("unroll")
// Left alone, the compiler unrolls short loops so far that their preambles cost more than they do.
#define GRADKERN_PRAGMA(text) _Pragma(#text)
#if defined(__HIP_DEVICE_COMPILE__) && __FINITE_MATH_ONLY__
// clang can't unroll a loop in part around the assembly of `hidden`, and would warn.
#define GRADKERN_UNROLL_BY(count) GRADKERN_PRAGMA(nounroll)
#else
#define GRADKERN_UNROLL_BY(count) GRADKERN_PRAGMA(unroll count)
#endif
#else
#define GRADKERN_UNROLL
#define GRADKERN_UNROLL_BY(count)
#endif

// The linker keeps one copy of an inline function, so it could give a plain file another file's AVX
// code, or code that aborts where it should throw. Functions are therefore named after the flags:
// in `inline namespace GRADKERN_FLAGS`, or, as members of a type that passes between files, with
// GRADKERN_PER_FLAGS.
#if defined(__CUDACC__) || defined(__HIPCC__) || defined(SYCL_LANGUAGE_VERSION)

// A kernel must have one name in the host's pass and the device's, whose flags differ.
#define GRADKERN_FLAGS built_for_devices
#define GRADKERN_PER_FLAGS

#else

#if defined(__AVX512FP16__)
#define GRADKERN_INSTRUCTIONS built_for_avx512_fp16
#elif defined(__AVX512VBMI__)
#define GRADKERN_INSTRUCTIONS built_for_avx512_vbmi
#elif defined(__AVX512F__)
#define GRADKERN_INSTRUCTIONS built_for_avx512
#elif defined(__AVX2__) && defined(__FMA__)
#define GRADKERN_INSTRUCTIONS built_for_avx2_fma
#elif defined(__AVX2__)
#define GRADKERN_INSTRUCTIONS built_for_avx2
#elif defined(__FMA__)
#define GRADKERN_INSTRUCTIONS built_for_fma
#elif defined(__AVX__)
#define GRADKERN_INSTRUCTIONS built_for_avx
#elif defined(__SSE3__)
#define GRADKERN_INSTRUCTIONS built_for_sse3
#elif defined(__ARM_FEATURE_SVE)
#define GRADKERN_INSTRUCTIONS built_for_sve
#else
#define GRADKERN_INSTRUCTIONS built_for_any
#endif

// Each of these goes through a second macro, so that its arguments are expanded first.
#define GRADKERN_JOIN(left, right) GRADKERN_JOIN_TOKENS(left, right)
#define GRADKERN_JOIN_TOKENS(left, right) left##right
#define GRADKERN_TAG(name) GRADKERN_TAG_TOKEN(name)
#define GRADKERN_TAG_TOKEN(name) [[gnu::abi_tag(#name)]]

#if defined(__cpp_exceptions)
#define GRADKERN_FLAGS GRADKERN_INSTRUCTIONS
#else
#define GRADKERN_FLAGS GRADKERN_JOIN(GRADKERN_INSTRUCTIONS, _without_exceptions)
#endif
#define GRADKERN_PER_FLAGS GRADKERN_TAG(GRADKERN_FLAGS)

#endif

#endif
