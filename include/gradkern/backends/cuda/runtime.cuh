#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include "gradkern/backends/device/runtime/stream_runtime.cuh"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::cuda {

struct Warp {
  static constexpr int width = 32;
  static constexpr unsigned all_lanes = 0xffffffff;

  GRADKERN_DEVICE std::uint32_t shuffle(std::uint32_t word, int lane) const {
    return __shfl_sync(all_lanes, word, lane);
  }
  GRADKERN_DEVICE bool any(bool condition) const { return __any_sync(all_lanes, condition) != 0; }
  GRADKERN_DEVICE void sub_group_barrier() const { __syncwarp(); }

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  /// On the tensor cores, which do IEEE double arithmetic. matrix/panel.hpp has the layout.
  GRADKERN_DEVICE void multiply_16x8x4(double (&c)[4], double a_top, double a_bottom,
                                       double b) const {
#if __CUDA_ARCH__ >= 900
    asm volatile(
        "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a_top), "d"(a_bottom), "d"(b));
#else
    GRADKERN_UNROLL
    for (int half = 0; half < 2; ++half) {
      asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
                   : "+d"(c[2 * half]), "+d"(c[2 * half + 1])
                   : "d"(half == 0 ? a_top : a_bottom), "d"(b));
    }
#endif
  }
#endif
};

struct Api {
  using Stream = cudaStream_t;
  using Error = cudaError_t;
  using SubGroup = Warp;
  static constexpr const char* context_name = "CudaContext";
  static constexpr Error success = cudaSuccess;
  static constexpr auto relaxed_capture = cudaStreamCaptureModeRelaxed;

  static std::string describe(Error error) {
    return std::string(cudaGetErrorString(error)) + " (" + cudaGetErrorName(error) + ")";
  }
  static Error device_count(int* count) { return cudaGetDeviceCount(count); }
  static Error current_device(int* device) { return cudaGetDevice(device); }
  static Error allocate(void** data, std::size_t bytes) { return cudaMalloc(data, bytes); }
  static Error free(void* data) { return cudaFree(data); }
  static Error synchronize(Stream stream) { return cudaStreamSynchronize(stream); }
  static Error copy(void* to, const void* from, std::size_t bytes, Stream stream) {
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream);
  }
  static Error exchange_capture_mode(cudaStreamCaptureMode* mode) {
    return cudaThreadExchangeStreamCaptureMode(mode);
  }

  static Error query_limits(int device, DeviceLimits& limits) {
    int units = 0;
    int local_bytes = 0;
    Error error = cudaDeviceGetAttribute(&units, cudaDevAttrMultiProcessorCount, device);
    if (!error) {
      error = cudaDeviceGetAttribute(&local_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
    }
    limits = {.sub_group_width = Warp::width,
              .compute_units = units,
              .local_bytes = static_cast<std::size_t>(local_bytes),
              .max_groups = std::numeric_limits<int>::max(),
              .has_double = true};
    return error;
  }

  static Error launch(const void* entry, const LaunchShape& shape, void** arguments,
                      const DeviceLimits& limits, Stream stream) {
    constexpr std::size_t local_bytes_without_asking = std::size_t{48} << 10;
    if (shape.local_bytes > local_bytes_without_asking) {
      // Always the device's limit, so that two threads can't lower it under each other.
      const Error error = cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                               static_cast<int>(limits.local_bytes));
      if (error) return error;
    }
    return cudaLaunchKernel(entry, static_cast<unsigned>(shape.groups),
                            static_cast<unsigned>(shape.threads), arguments, shape.local_bytes,
                            stream);
  }
};

using Runtime = device::StreamRuntime<Api>;

/// The same with no `vendor_library`, so that large matrices get our own kernels, as on HIP.
struct ApiWithoutLibraries : Api {};
using RuntimeWithoutLibraries = device::StreamRuntime<ApiWithoutLibraries>;

}  // namespace gradkern::detail::cuda
