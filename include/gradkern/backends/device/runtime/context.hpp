#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "gradkern/core/context.hpp"
#include "gradkern/core/element.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern {

/// What the kernels need to know of a device to plan their launches.
struct DeviceLimits {
  /// Threads in a sub-group (a warp or wavefront): 32 or 64.
  int sub_group_width;
  /// Multiprocessors.
  int compute_units;
  /// The most local (shared) memory that one work-group may have: at least 32 KiB.
  std::size_t local_bytes;
  /// The most work-groups in one launch.
  std::int64_t max_groups;
  bool has_double;
};

struct LaunchShape {
  std::int64_t groups;
  /// In each work-group: a multiple of the sub-group width, up to the kernel's `max_threads`.
  int threads;
  std::size_t local_bytes = 0;
};

/// A runtime specialises this to hand large matrices to its vendor's libraries.
template <class Runtime>
struct vendor_library {
  static constexpr bool available = false;
};

namespace detail::device {

/// Gives a kernel its work-group's number among all the launches that a call was split into.
template <class Kernel>
struct NumberedKernel {
  static constexpr int max_threads = Kernel::max_threads;
  Kernel kernel;
  std::int64_t first_group;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread) const {
    kernel(thread, first_group + thread.group());
  }
};

template <class Runtime>
class Memory {
 public:
  Memory(const Runtime& runtime, Allocator allocator)
      : runtime_(runtime),
        allocator_(allocator.allocate ? std::move(allocator) : runtime.allocator()) {}

  const Runtime& runtime() const { return runtime_; }
  const Allocator& allocator() const { return allocator_; }

  void copy_from_host(void* to, const void* from, std::size_t bytes) const {
    runtime_.copy(to, from, bytes);
    runtime_.synchronize();
  }
  void copy_to_host(void* to, const void* from, std::size_t bytes) const {
    copy_from_host(to, from, bytes);  // the runtime tells the direction from the pointers
  }

 private:
  Runtime runtime_;
  Allocator allocator_;
};

/// Counts itself among the `holders` while it lives.
class HeldWorkspace {
 public:
  HeldWorkspace(std::byte* data, std::size_t& holders) : data_(data), holders_(++holders) {}
  HeldWorkspace(const HeldWorkspace&) = delete;
  HeldWorkspace& operator=(const HeldWorkspace&) = delete;
  ~HeldWorkspace() { --holders_; }

  std::byte* data() const { return data_; }

 private:
  std::byte* data_;
  std::size_t& holders_;
};

}  // namespace detail::device

/// The context of every device back end. `Runtime` is all that differs between them; see
/// docs/new-backend.md. It serves one thread at a time.
template <class Runtime>
class DeviceContext {
 public:
  using Stream = typename Runtime::Stream;

  DeviceContext() : memory_(Runtime(), {}) {}
  explicit DeviceContext(Allocator allocator) : memory_(Runtime(), std::move(allocator)) {}
  explicit DeviceContext(Stream stream, Allocator allocator = {})
      : memory_(Runtime(std::move(stream)), std::move(allocator)) {}

  /// Waits for the work queued so far.
  void synchronize() const { runtime().synchronize(); }
  Stream stream() const { return runtime().stream(); }

  // The rest is for kernels.

  const detail::device::Memory<Runtime>& memory() const { return memory_; }
  const Runtime& runtime() const { return memory_.runtime(); }
  const DeviceLimits& limits() const { return runtime().limits(); }
  vendor_library<Runtime>& vendor() { return vendor_; }

  /// Queues `kernel(thread, group)` for every thread of `shape.groups` work-groups. Where the work
  /// grows faster than the memory, `reads` is about how many elements each work-group reads. The
  /// launch is then split, because a driver's watchdog ends one that takes a few seconds.
  template <class Kernel>
  void launch(const LaunchShape& shape, const Kernel& kernel, std::int64_t reads = 1) const {
    // Tens of milliseconds for a compute unit of an integrated GPU.
    constexpr std::int64_t reads_per_unit = std::int64_t{1} << 24;
    const std::int64_t groups_per_unit = std::max<std::int64_t>(reads_per_unit / reads, 2);
    const std::int64_t most =
        std::min(groups_per_unit * limits().compute_units, limits().max_groups);
    for (std::int64_t first = 0; first < shape.groups; first += most) {
      LaunchShape part = shape;
      part.groups = std::min(shape.groups - first, most);
      runtime().launch(part, detail::device::NumberedKernel<Kernel>{kernel, first});
    }
  }

  /// Uninitialised scratch memory for the kernels of one call.
  std::byte* workspace(std::size_t bytes) { return reserve(workspaces_, bytes); }
  /// The same for a call that is made of others. While it is held, they get other memory.
  detail::device::HeldWorkspace hold_workspace(std::size_t bytes) {
    if (holders_ == held_workspaces_.size()) held_workspaces_.emplace_back();
    return {reserve(held_workspaces_[holders_], bytes), holders_};
  }

 private:
  std::byte* reserve(std::vector<detail::Buffer>& blocks, std::size_t bytes) const {
    // An outgrown block is kept: queued work or a captured graph may point into it. Doubling
    // bounds all of them together by the size of the last.
    const std::size_t capacity = blocks.empty() ? 0 : blocks.back().size();
    if (blocks.empty() || bytes > capacity) {
      blocks.emplace_back(memory_.allocator(), std::max(bytes, 2 * capacity));
    }
    return blocks.back().data();
  }

  detail::device::Memory<Runtime> memory_;
  std::vector<detail::Buffer> workspaces_;
  /// For each depth of nesting.
  std::vector<std::vector<detail::Buffer>> held_workspaces_;
  std::size_t holders_ = 0;
  vendor_library<Runtime> vendor_;
};

}  // namespace gradkern
