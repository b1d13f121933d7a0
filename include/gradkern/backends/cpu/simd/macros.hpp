// No include guard: gradkern.hpp ends with macros_end.hpp, so that these never reach the user.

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
