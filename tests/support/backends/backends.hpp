#pragma once

// The back ends under test. One joins every suite by an entry in `backend_list`.

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <tuple>

#include "support/backends/device.hpp"

#if defined(GRADKERN_TEST_CPU)
#include "gradkern/gradkern.hpp"
#elif defined(GRADKERN_TEST_CUDA)
#include "gradkern/cuda.cuh"
#elif defined(GRADKERN_TEST_HIP)
#include "gradkern/hip.hpp"
#elif defined(GRADKERN_TEST_XPU)
#include "gradkern/xpu.hpp"
#include "support/backends/every_kernel.hpp"
#elif defined(GRADKERN_TEST_FIBER)
#include "support/backends/every_kernel.hpp"
#include "support/backends/fiber_runtime.hpp"
#else
#error "define one of GRADKERN_TEST_CPU, _CUDA, _HIP, _XPU and _FIBER"
#endif

namespace test {

inline constexpr Index unlimited = Index{1} << 40;

/// -DGRADKERN_TEST_ONLY=float32,complex128 builds only these element types.
constexpr bool is_built([[maybe_unused]] Type type) {
#if defined(GRADKERN_TEST_ONLY)
  using enum Type;
  return std::ranges::count(std::array{GRADKERN_TEST_ONLY}, type) > 0;
#else
  return true;
#endif
}

template <class C, Index Budget>
struct OnDevice {
  using Context = C;
  static constexpr Index budget = Budget;
  static constexpr bool on_host = false;
  const char* name;

  static constexpr bool takes(Type type) { return is_built(type); }
  static Context make(int /*threads*/, const gk::Allocator& allocator) {
    return Context(allocator);
  }
  static void configure(Context& /*context*/) {}
};

#if defined(GRADKERN_TEST_CPU)

template <gk::InstructionSet Set>
struct OnCpu {
  using Context = gk::CpuContext;
  static constexpr Index budget = unlimited;
  static constexpr bool on_host = true;
  const char* name;

  static constexpr bool takes(Type type) { return is_built(type); }
  static Context make(int threads, const gk::Allocator& allocator) {
    return Context(threads, allocator);
  }
  static void configure(Context& context) {
    if (!gk::is_supported(Set)) {
      gk::detail::fail<gk::DeviceError>("tests", "this processor lacks ", Set);
    }
    context.set_instruction_set(Set);
  }
};

inline constexpr std::tuple backend_list{OnCpu<gk::InstructionSet::baseline>{"baseline"},
                                         OnCpu<gk::InstructionSet::avx2>{"avx2"},
                                         OnCpu<gk::InstructionSet::avx512>{"avx512"}};

#elif defined(GRADKERN_TEST_CUDA)

using CudaWithoutLibraries = gk::DeviceContext<gk::detail::cuda::RuntimeWithoutLibraries>;

/// Only large matrices go another way on it, and they take the kernels that HIP's do.
struct OnCudaWithoutLibraries : OnDevice<CudaWithoutLibraries, unlimited> {
  static constexpr bool takes(Type type) {
    return type >= Type::float32 && type <= Type::complex128 && is_built(type);
  }
};

inline constexpr std::tuple backend_list{OnDevice<gk::CudaContext, unlimited>{"cuda"},
                                         OnCudaWithoutLibraries{{"cudaown"}}};

#elif defined(GRADKERN_TEST_HIP)

inline constexpr std::tuple backend_list{OnDevice<gk::HipContext, unlimited>{"hip"}};

#elif defined(GRADKERN_TEST_XPU)

/// One type proves the SYCL runtime at this width. The fibers run the others at it, far faster.
struct OnWideXpu : OnDevice<gk::BasicXpuContext<64>, 1 << 20> {
  static constexpr bool takes(Type type) { return type == Type::float32 && is_built(type); }
};

inline constexpr std::tuple backend_list{
    OnDevice<WatchedContext<gk::detail::xpu::Runtime<32>>, 1 << 20>{"xpu32"}, OnWideXpu{{"xpu64"}}};

#elif defined(GRADKERN_TEST_FIBER)

template <int Width>
using FiberContext = WatchedContext<fiber_backend::Runtime<Width>>;

/// With the limits of an H100, so that the plans made for one are tried without it.
struct OnLargeFiberDevice : OnDevice<FiberContext<32>, 1 << 17> {
  static Context make(int /*threads*/, const gk::Allocator& allocator) {
    return Context(gk::DeviceLimits{.sub_group_width = 32,
                                    .compute_units = 132,
                                    .local_bytes = std::size_t{227} << 10,
                                    .max_groups = std::numeric_limits<int>::max(),
                                    .has_double = true},
                   allocator);
  }
};

inline constexpr std::tuple backend_list{OnDevice<FiberContext<32>, 1 << 17>{"fiber32"},
                                         OnDevice<FiberContext<64>, 1 << 17>{"fiber64"},
                                         OnLargeFiberDevice{{"fiberlarge"}}};

#endif

}  // namespace test
