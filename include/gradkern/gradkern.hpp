#pragma once

// Every operation on the CPU. Needs Eigen's headers and threads.

#include "gradkern/backends/cpu/backend.hpp"
#include "gradkern/interop/dlpack.hpp"
#include "gradkern/interop/eigen.hpp"

namespace gradkern {

template <>
struct dlpack_traits<CpuContext> {
  static constexpr const char* expected = "kDLCPU, kDLCUDAHost, kDLROCMHost or kDLCUDAManaged";
  static bool reaches(const CpuContext& /*context*/, const DlpackPlace& place) {
    return place.type == DlpackPlace::Cpu || place.type == DlpackPlace::CudaHost ||
           place.type == DlpackPlace::RocmHost || place.type == DlpackPlace::CudaManaged;
  }
};

}  // namespace gradkern

#include "gradkern/backends/cpu/simd/macros_end.hpp"
#include "gradkern/core/macros_end.hpp"
