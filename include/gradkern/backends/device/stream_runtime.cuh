#pragma once

// The runtime of CUDA and HIP, which differ only in the names that `Api` holds. Include the
// vendor's runtime header first.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/context.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// `SubGroup` brings `width`, `shuffle`, `any` and `sub_group_barrier`.
template <class SubGroup>
struct StreamThread : SubGroup {
  GRADKERN_DEVICE int index() const { return static_cast<int>(threadIdx.x); }
  GRADKERN_DEVICE int group_size() const { return static_cast<int>(blockDim.x); }
  GRADKERN_DEVICE std::int64_t group() const { return blockIdx.x; }
  GRADKERN_DEVICE void barrier() const { __syncthreads(); }
  GRADKERN_DEVICE void* local_memory() const {
    extern __shared__ __attribute__((aligned(16))) unsigned char gradkern_local_memory[];
    return gradkern_local_memory;
  }
};

template <class SubGroup, class Kernel>
__global__ void __launch_bounds__(Kernel::max_threads) kernel_entry(const Kernel kernel) {
  kernel(StreamThread<SubGroup>{});
}

template <class Api>
class StreamRuntime {
 public:
  using Stream = typename Api::Stream;
  static constexpr const char* name = Api::context_name;

  explicit StreamRuntime(Stream stream = nullptr) : stream_(stream) {
    int count = 0;
    const auto error = Api::device_count(&count);
    if (error != Api::success || count == 0) {
      fail<DeviceError>(name, "no device or driver was found: ", Api::describe(error));
    }
    check(Api::query_limits(limits_), "querying the device");
  }

  Stream stream() const { return stream_; }
  const DeviceLimits& limits() const { return limits_; }

  static Allocator allocator() {
    return {[](std::size_t bytes, std::size_t /*alignment*/) {
              void* data = nullptr;
              check(Api::allocate(&data, bytes), "allocating ", bytes, " bytes");
              return data;
            },
            // A destructor can't throw, and the errors that reach it stay set for the next call.
            [](void* data, std::size_t, std::size_t) { static_cast<void>(Api::free(data)); }};
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    check(Api::copy(to, from, bytes, stream_), "copying ", bytes, " bytes");
  }

  void synchronize() const { check(Api::synchronize(stream_), "waiting for the stream"); }

  template <class Kernel>
  void launch(const LaunchShape& shape, Kernel kernel) const {
    const auto* entry =
        reinterpret_cast<const void*>(&kernel_entry<typename Api::SubGroup, Kernel>);
    void* arguments[] = {&kernel};
    check(Api::launch(entry, shape, arguments, limits_, stream_), "launching a kernel");
  }

  template <class... Parts>
  static void check(typename Api::Error error, Parts... doing) {
    if (error != Api::success) fail<DeviceError>(name, doing..., " failed: ", Api::describe(error));
  }

 private:
  Stream stream_;
  DeviceLimits limits_{};
};

}  // namespace gradkern::detail::device
