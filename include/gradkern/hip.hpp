#pragma once

// Every operation on AMD GPUs. Compile with hipcc.

#include <hip/hip_runtime.h>
// These need the runtime header before them.
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>

#include "gradkern/backends/device/backend.hpp"
#include "gradkern/backends/hip/runtime.hpp"
#include "gradkern/interop/dlpack.hpp"

// Only declared, because in ROCm 5.7 and 6.0 two files that include hip_bf16.h can't be linked.
struct __hip_bfloat16;

namespace gradkern {

/// Runs on the device that is current when it is made: on its default stream, or on the
/// `hipStream_t` given.
using HipContext = DeviceContext<detail::hip::Runtime>;

template <>
struct dlpack_traits<HipContext> {
  static constexpr const char* expected =
      "kDLROCM with the id of the context's device, or kDLROCMHost";
  static bool reaches(const HipContext& context, const DlpackPlace& place) {
    return (place.type == DlpackPlace::Rocm && place.id == context.runtime().device()) ||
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
template <>
struct element_traits<__hip_bfloat16> {
  using format = bfloat16;
};

}  // namespace gradkern

#include "gradkern/core/macros_end.hpp"
