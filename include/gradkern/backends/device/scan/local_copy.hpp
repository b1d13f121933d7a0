#pragma once

// Copies into local memory that, where the device can, pass through no register and don't wait.

#include <cstdint>

#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device::scan {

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

/// Waits for the copies that this thread has started.
GRADKERN_DEVICE void finish_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace gradkern::detail::device::scan
