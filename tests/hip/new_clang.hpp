#pragma once

// Lets clang 22 and ROCm 6's device libraries build against the headers of HIP 5.2, the newest that
// Debian 12 has. It comes before them, by -include.

// NOLINTBEGIN(readability-identifier-naming,misc-definitions-in-headers): these are HIP's names

#define __AMDGCN_WAVEFRONT_SIZE 64
#define __llvm_amdgcn_rcp_f16
#define __llvm_amdgcn_rcp_2f16

#if defined(__HIP__)
#include <hip/hip_runtime.h>

// __syncthreads calls this, on each side of its barrier.
extern "C" __device__ __attribute__((weak, always_inline)) void __atomic_work_item_fence(
    __cl_mem_fence_flags /*flags*/, __memory_order /*order*/, __memory_scope /*scope*/) {
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
}
#endif

// NOLINTEND(readability-identifier-naming,misc-definitions-in-headers)
