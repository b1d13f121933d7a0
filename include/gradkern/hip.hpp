#pragma once

// Every operation on AMD GPUs. Compile with hipcc.

#include <hip/hip_runtime.h>
// These need the runtime header before them.
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
#if __has_include(<hip/hip_bf16.h>)
#include <hip/hip_bf16.h>
#endif

#include "gradkern/backends/device/backend.hpp"
#include "gradkern/backends/hip/runtime.hpp"
#include "gradkern/interop/dlpack.hpp"

namespace gradkern {

/// Runs on the current device: on its default stream, or on the `hipStream_t` given.
using HipContext = DeviceContext<detail::hip::Runtime>;

template <>
struct dlpack_traits<HipContext> {
  static constexpr const char* expected = "kDLROCM with the current device's id, or kDLROCMHost";
  static bool reaches(const HipContext& /*context*/, const DlpackPlace& place) {
    int current = 0;
    detail::hip::Runtime::check(hipGetDevice(&current), "querying the device");
    return (place.type == DlpackPlace::Rocm && place.id == current) ||
           place.type == DlpackPlace::RocmHost;
  }
};

template <>
struct element_traits<__half> {
  using format = float16;
};
template <>
struct element_traits<hip_bfloat16> {
  using format = bfloat16;
};
#if __has_include(<hip/hip_bf16.h>)
template <>
struct element_traits<__hip_bfloat16> {
  using format = bfloat16;
};
#endif

}  // namespace gradkern

#include "gradkern/core/macros_end.hpp"
