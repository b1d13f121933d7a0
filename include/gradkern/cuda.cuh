#pragma once

// Every operation on CUDA. Compile with nvcc, and link cuSOLVER and cuBLAS.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "gradkern/backends/cuda/runtime.cuh"
#include "gradkern/backends/cuda/vendor.cuh"
#include "gradkern/backends/device/backend.hpp"
#include "gradkern/interop/dlpack.hpp"

namespace gradkern {

/// Runs on the device that is current when it is made: on its default stream, or on the
/// `cudaStream_t` given.
using CudaContext = DeviceContext<detail::cuda::Runtime>;

template <>
struct dlpack_traits<CudaContext> {
  static constexpr const char* expected =
      "kDLCUDA with the id of the context's device, kDLCUDAHost or kDLCUDAManaged";
  static bool reaches(const CudaContext& context, const DlpackPlace& place) {
    return (place.type == DlpackPlace::Cuda && place.id == context.runtime().device()) ||
           place.type == DlpackPlace::CudaHost || place.type == DlpackPlace::CudaManaged;
  }
};

template <>
struct element_traits<__half> {
  using format = float16;
};
template <>
struct element_traits<__nv_bfloat16> {
  using format = bfloat16;
};

}  // namespace gradkern

#include "gradkern/core/macros_end.hpp"
