#pragma once

// What a sycl::queue needs in order to act as a stream.

#include <cstddef>
#include <exception>
#include <sycl/sycl.hpp>

#include "gradkern/core/allocator.hpp"
#include "gradkern/core/error.hpp"

namespace gradkern::detail::xpu {

inline constexpr const char* context_name = "XpuContext";

/// Returns `call()`, and turns its SYCL exception into a DeviceError that begins with `failure`.
template <class Call, class... Parts>
auto checked(const Call& call, Parts... failure) {
  try {
    return call();
  } catch (const sycl::exception& error) {
    fail<DeviceError>(context_name, failure..., ": ", error.what());
  }
}

/// In order, on the default device. Its asynchronous errors are thrown by `wait_and_throw`.
inline sycl::queue make_queue() {
  const auto throw_first = [](const sycl::exception_list& errors) {
    if (errors.size() > 0) std::rethrow_exception(*errors.begin());
  };
  const auto device = checked([] { return sycl::device(); }, "no device or driver was found");
  return checked(
      [&] { return sycl::queue(device, throw_first, sycl::property::queue::in_order()); },
      "making a queue failed");
}

/// Keeps whatever is submitted next behind all that was submitted so far.
inline void keep_order(sycl::queue& queue) {
  if (queue.is_in_order()) return;
#if defined(SYCL_EXT_ONEAPI_ENQUEUE_BARRIER)
  queue.ext_oneapi_submit_barrier();
#else
  queue.wait();  // SYCL itself has no barrier for a queue
#endif
}

/// Submits a command that runs after the caller's earlier ones, and before their later ones.
template <class Command>
void submit_in_order(sycl::queue queue, const Command& command) {
  keep_order(queue);
  queue.submit(command);
  keep_order(queue);
}

inline Allocator device_allocator(sycl::queue queue) {
  const auto allocate = [queue](std::size_t bytes, std::size_t alignment) {
    void* data = checked([&] { return sycl::aligned_alloc_device(alignment, bytes, queue); },
                         "allocating ", bytes, " bytes failed");
    if (!data) fail<DeviceError>(context_name, "allocating ", bytes, " bytes failed");
    return data;
  };
  const auto deallocate = [queue](void* data, std::size_t, std::size_t) mutable {
    try {
      queue.wait();  // unlike cudaFree, sycl::free doesn't wait for kernels that use the memory
      sycl::free(data, queue);
    } catch (const sycl::exception&) {  // NOLINT(bugprone-empty-catch)
      // A destructor can't throw, and memory that may still be in use is better left allocated.
    }
  };
  return {allocate, deallocate};
}

}  // namespace gradkern::detail::xpu
