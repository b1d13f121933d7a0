#pragma once

// What some devices offer for moving tiles, and what the others do instead.

#include <cstdint>

#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

/// Hides where `value` came from. The compiler then can't compute what depends on it early, and
/// hold that in registers.
template <class Integer>
GRADKERN_DEVICE Integer opaque(Integer value) {
#if defined(__CUDA_ARCH__)
  asm volatile("" : "+r"(value));
#elif defined(__HIP_DEVICE_COMPILE__)
  asm volatile("" : "+v"(value));
#endif
  return value;
}

/// Where the device can, the copy passes through no register and doesn't wait.
template <class T>
GRADKERN_DEVICE void start_copy(T* local, const T* global) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const auto address = static_cast<std::uint32_t>(__cvta_generic_to_shared(local));
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global)
                 : "memory");
  } else if constexpr (sizeof(T) >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(global),
                 "n"(sizeof(T))
                 : "memory");
  } else
#endif
  {
    *local = *global;
  }
}

/// Starts to bring memory into the cache.
GRADKERN_DEVICE void prefetch([[maybe_unused]] const void* global) {
#if defined(__CUDA_ARCH__)
  asm volatile("prefetch.global.L2 [%0];" ::"l"(global));
#endif
}

/// Waits for the copies that this thread has started.
GRADKERN_DEVICE void finish_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace gradkern::detail::device::scan
