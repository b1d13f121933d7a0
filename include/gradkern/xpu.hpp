#pragma once

// Every operation on a SYCL 2020 device. Compile with a SYCL compiler, such as `icpx -fsycl`.

#include <sycl/sycl.hpp>

#include "gradkern/backends/device/backend.hpp"
#include "gradkern/backends/xpu/runtime.hpp"
#include "gradkern/interop/dlpack.hpp"

namespace gradkern {

/// Runs on the default device, or on the `sycl::queue` given, in sub-groups of 32 or 64.
template <int Width>
using BasicXpuContext = DeviceContext<detail::xpu::Runtime<Width>>;

/// Intel's and NVIDIA's GPUs, and AMD's Radeons, all have sub-groups of 32.
using XpuContext = BasicXpuContext<32>;

/// DLPack leaves it to the runtime to say which device and context a USM pointer belongs to.
template <int Width>
struct dlpack_traits<BasicXpuContext<Width>> {
  static constexpr const char* expected = "kDLOneAPI, with USM memory that the queue can reach";
  static bool reaches(const BasicXpuContext<Width>& context, const DlpackPlace& place) {
    if (place.type != DlpackPlace::OneApi) return false;
    if (place.data == nullptr) return true;
    const sycl::queue queue = context.stream();
    const sycl::usm::alloc kind = sycl::get_pointer_type(place.data, queue.get_context());
    if (kind != sycl::usm::alloc::device) return kind != sycl::usm::alloc::unknown;
    return sycl::get_pointer_device(place.data, queue.get_context()) == queue.get_device();
  }
};

template <>
struct element_traits<sycl::half> {
  using format = float16;
};
#if defined(SYCL_IMPLEMENTATION_ONEAPI)
template <>
struct element_traits<sycl::ext::oneapi::bfloat16> {
  using format = bfloat16;
};
#endif

}  // namespace gradkern

#include "gradkern/core/macros_end.hpp"
