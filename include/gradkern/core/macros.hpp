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
#define GRADKERN_UNROLL_BY(count) GRADKERN_PRAGMA(unroll count)
#else
#define GRADKERN_UNROLL
#define GRADKERN_UNROLL_BY(count)
#endif

#endif
