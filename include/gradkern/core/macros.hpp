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
#else
#define GRADKERN_UNROLL
#endif

#endif
