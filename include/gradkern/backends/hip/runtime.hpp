#pragma once

#include <hip/hip_runtime.h>

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>

#include "gradkern/backends/device/runtime/stream_runtime.cuh"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::hip {

struct Wavefront {
  // Each architecture is compiled in a pass of its own, so one program may hold both widths. The
  // host's pass sees neither macro, and plans from DeviceLimits.
#if defined(__HIP_DEVICE_COMPILE__) && defined(__SPIRV__)
#error \
    "gradkern: amdgcnspirv has no fixed wavefront width; name the cards, as in --offload-arch=gfx90a"
#endif
#if defined(__GFX8__) || defined(__GFX9__)
  static constexpr int width = 64;
#else
  static constexpr int width = 32;
#endif

  GRADKERN_DEVICE std::uint32_t shuffle(std::uint32_t word, int lane) const {
    return __shfl(word, lane, width);
  }
  GRADKERN_DEVICE bool any(bool condition) const { return __any(condition) != 0; }
  /// The lanes run in step, so this only keeps memory accesses on their side of it.
  GRADKERN_DEVICE void sub_group_barrier() const {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  }
};

struct Api {
  using Stream = hipStream_t;
  using Error = hipError_t;
  using SubGroup = Wavefront;
  static constexpr const char* context_name = "HipContext";
  static constexpr Error success = hipSuccess;
  static constexpr auto relaxed_capture = hipStreamCaptureModeRelaxed;

  static std::string describe(Error error) {
    return std::string(hipGetErrorString(error)) + " (" + hipGetErrorName(error) + ")";
  }
  static Error device_count(int* count) { return hipGetDeviceCount(count); }
  static Error current_device(int* device) { return hipGetDevice(device); }
  static Error allocate(void** data, std::size_t bytes) { return hipMalloc(data, bytes); }
  static Error free(void* data) { return hipFree(data); }
  static Error synchronize(Stream stream) { return hipStreamSynchronize(stream); }
  static Error copy(void* to, const void* from, std::size_t bytes, Stream stream) {
    return hipMemcpyAsync(to, from, bytes, hipMemcpyDefault, stream);
  }
  static Error exchange_capture_mode(hipStreamCaptureMode* mode) {
    return hipThreadExchangeStreamCaptureMode(mode);
  }

  static Error query_limits(int device, DeviceLimits& limits) {
    hipDeviceProp_t properties{};
    if (const Error error = hipGetDeviceProperties(&properties, device)) return error;
    // A launch is limited by its threads in all, not by its work-groups.
    constexpr std::int64_t max_threads_in_launch = std::numeric_limits<std::uint32_t>::max();
    limits = {.sub_group_width = properties.warpSize,
              .compute_units = properties.multiProcessorCount,
              .local_bytes = properties.sharedMemPerBlock,
              .max_groups = max_threads_in_launch / properties.maxThreadsPerBlock,
              .has_double = true};
    return success;
  }

  static Error launch(const void* entry, const LaunchShape& shape, void** arguments,
                      const DeviceLimits& /*limits*/, Stream stream) {
    return hipLaunchKernel(entry, static_cast<unsigned>(shape.groups),
                           static_cast<unsigned>(shape.threads), arguments, shape.local_bytes,
                           stream);
  }
};

using Runtime = device::StreamRuntime<Api>;

}  // namespace gradkern::detail::hip
