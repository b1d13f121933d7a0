#pragma once

// The runtime of CUDA and HIP, which differ only in the names that `Api` holds. Include the
// vendor's runtime header first.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/runtime/context.hpp"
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
    device_ = current_device();
    check(Api::query_limits(device_, limits_), "querying the device");
  }

  Stream stream() const { return stream_; }
  const DeviceLimits& limits() const { return limits_; }
  int device() const { return device_; }

  /// Memory, the default stream and the libraries' handles all belong to the current device.
  void require_current() const { require_current(device_); }

  Allocator allocator() const {
    return {[device = device_](std::size_t bytes, std::size_t /*alignment*/) {
              require_current(device);
              void* data = nullptr;
              check(outside_capture([&] { return Api::allocate(&data, bytes); }), "allocating ",
                    bytes, " bytes");
              return data;
            },
            // A destructor can't throw, and the errors that reach it stay set for the next call.
            [](void* data, std::size_t, std::size_t) {
              static_cast<void>(outside_capture([&] { return Api::free(data); }));
            }};
  }

  void copy(void* to, const void* from, std::size_t bytes) const {
    require_current();
    check(Api::copy(to, from, bytes, stream_), "copying ", bytes, " bytes");
  }

  void synchronize() const {
    require_current();
    check(Api::synchronize(stream_), "waiting for the stream");
  }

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
  static int current_device() {
    int device = 0;
    check(Api::current_device(&device), "querying the device");
    return device;
  }

  static void require_current(int device) {
    if (const int current = current_device(); current != device) {
      fail<DeviceError>(name, "device ", current, " is current, expected device ", device,
                        ", on which the context was made");
    }
  }

  /// Allocating or freeing would spoil a graph that is being captured, except in relaxed mode.
  template <class Call>
  static typename Api::Error outside_capture(const Call& call) {
    auto mode = Api::relaxed_capture;
    if (const auto error = Api::exchange_capture_mode(&mode)) return error;
    const auto called = call();
    const auto restored = Api::exchange_capture_mode(&mode);
    return called != Api::success ? called : restored;
  }

  Stream stream_;
  int device_ = 0;
  DeviceLimits limits_{};
};

}  // namespace gradkern::detail::device
