#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <set>
#include <string>
#include <sycl/sycl.hpp>
#include <utility>

#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/xpu/queue.hpp"
#include "gradkern/core/dims.hpp"

namespace gradkern::detail::xpu {

/// The most that a kernel asks for.
inline constexpr int max_group_size = 512;

template <int Width>
struct Thread {
  static constexpr int width = Width;
  sycl::nd_item<1> item;
  void* local;

  /// By sub-group, because SYCL doesn't say which work-items share one.
  int index() const {
    const sycl::sub_group lanes = item.get_sub_group();
    return static_cast<int>(lanes.get_group_linear_id() * Width + lanes.get_local_linear_id());
  }
  int group_size() const { return static_cast<int>(item.get_local_range(0)); }
  std::int64_t group() const { return static_cast<std::int64_t>(item.get_group(0)); }
  void* local_memory() const { return local; }
  void barrier() const { sycl::group_barrier(item.get_group()); }
  void sub_group_barrier() const { sycl::group_barrier(item.get_sub_group()); }
  std::uint32_t shuffle(std::uint32_t word, int lane) const {
    return sycl::select_from_group(item.get_sub_group(), word, static_cast<std::size_t>(lane));
  }
  bool any(bool condition) const { return sycl::any_of_group(item.get_sub_group(), condition); }
};

/// The cores that each hold whole work-groups. On Intel's GPUs, SYCL's compute units are the vector
/// engines, of which a core has 8 or 16.
template <class Device>
int count_cores(const Device& device) {
  namespace info = sycl::info::device;
  constexpr std::uint32_t intel = 0x8086;
  const auto units = static_cast<int>(device.template get_info<info::max_compute_units>());
  if (!device.is_gpu() || device.template get_info<info::vendor_id>() != intel) return units;
  int engines = 8;
#if defined(SYCL_EXT_INTEL_DEVICE_INFO)
  if (device.has(sycl::aspect::ext_intel_gpu_eu_count_per_subslice)) {
    using EnginesPerCore = sycl::ext::intel::info::device::gpu_eu_count_per_subslice;
    engines = static_cast<int>(device.template get_info<EnginesPerCore>());
  }
#endif
  return std::max(units / engines, 1);
}

/// Throws if the kernels can't run on `device` in sub-groups of `width`.
inline DeviceLimits query_limits(const sycl::device& device, int width) {
  namespace info = sycl::info::device;
  const auto refuse = [&](auto... reason) {
    fail<DeviceError>(context_name, "the device \"", device.get_info<info::name>(), "\" ",
                      reason...);
  };
  const Dims widths = device.get_info<info::sub_group_sizes>();
  if (std::find(widths.begin(), widths.end(), width) == widths.end()) {
    refuse("has sub-groups of ", widths, ", expected one of ", width,
           "; BasicXpuContext<Width> takes 32 or 64");
  }
  if (!device.has(sycl::aspect::usm_device_allocations)) {
    refuse("has no USM device allocations, expected them");
  }
  const std::size_t group_size = device.get_info<info::max_work_group_size>();
  const std::size_t local_bytes = device.get_info<info::local_mem_size>();
  if (group_size < max_group_size || local_bytes < std::size_t{32} << 10) {
    refuse("has work-groups of ", group_size, " with ", local_bytes,
           " bytes of local memory, expected at least ", max_group_size, " with 32 KiB");
  }
  return {.sub_group_width = width,
          .compute_units = count_cores(device),
          .local_bytes = local_bytes,
          // By default, DPC++ needs a launch's work-items to fit in an int.
          .max_groups = std::numeric_limits<int>::max() / max_group_size,
          .has_double = device.has(sycl::aspect::fp64)};
}

template <int Width>
class Runtime {
  static_assert(Width == 32 || Width == 64, "gradkern: the sub-group width must be 32 or 64");

 public:
  using Stream = sycl::queue;
  static constexpr const char* name = context_name;

  explicit Runtime(sycl::queue queue = make_queue())
      : queue_(std::move(queue)),
        limits_(checked([&] { return query_limits(queue_.get_device(), Width); },
                        "querying the device failed")) {}

  Stream stream() const { return queue_; }
  const DeviceLimits& limits() const { return limits_; }
  Allocator allocator() const { return device_allocator(queue_); }

  void copy(void* to, const void* from, std::size_t bytes) const {
    const auto command = [&](sycl::handler& handler) { handler.memcpy(to, from, bytes); };
    checked([&] { submit_in_order(queue_, command); }, "copying ", bytes, " bytes failed");
  }

  void synchronize() const {
    checked([&] { stream().wait_and_throw(); }, "waiting for the queue failed");
  }

  template <class Kernel>
  void launch(const LaunchShape& shape, const Kernel& kernel) const {
    static_assert(Kernel::max_threads <= max_group_size);
    if (!checked_kernels_->contains(&identity<Kernel>)) {
      checked([&] { check_width(shape, kernel); }, "launching a kernel failed");
      checked_kernels_->insert(&identity<Kernel>);
    }
    checked([&] { submit(queue_, shape, kernel, nullptr); }, "launching a kernel failed");
  }

 private:
  /// Aligns local memory for the kernels' widest access.
  using Chunk = sycl::vec<std::uint32_t, 4>;

  /// Its address stands for the kernel, with no need of RTTI.
  template <class Kernel>
  static constexpr char identity = 0;

  template <class Kernel>
  struct Entry {
    Kernel kernel;
    sycl::local_accessor<Chunk> local;
    /// If it isn't null, the launch only reports its sub-groups' width here.
    int* width;

    [[sycl::reqd_sub_group_size(Width)]] void operator()(sycl::nd_item<1> item) const {
      if (width == nullptr) return kernel(Thread<Width>{item, &local[0]});
      const auto found = static_cast<int>(item.get_sub_group().get_max_local_range()[0]);
      if (item.get_local_id(0) == 0) *width = found;
    }
  };

  template <class Kernel>
  static void submit(const sycl::queue& queue, const LaunchShape& shape, const Kernel& kernel,
                     int* width) {
    const auto threads = static_cast<std::size_t>(shape.threads);
    const sycl::nd_range<1> range(static_cast<std::size_t>(shape.groups) * threads, threads);
    const std::size_t chunks = (shape.local_bytes + sizeof(Chunk) - 1) / sizeof(Chunk);
    submit_in_order(queue, [&](sycl::handler& handler) {
      const sycl::local_accessor<Chunk> local(std::max<std::size_t>(chunks, 1), handler);
      handler.parallel_for(range, Entry<Kernel>{kernel, local, width});
    });
  }

  /// Some compilers ignore reqd_sub_group_size and choose a width for each kernel, so only the
  /// kernel can tell. It runs on a queue of its own, so as not to wait for the caller's work.
  template <class Kernel>
  void check_width(LaunchShape shape, const Kernel& kernel) const {
    sycl::queue aside(queue_.get_context(), queue_.get_device(), sycl::property::queue::in_order());
    const Buffer answer(device_allocator(aside), sizeof(int));
    shape.groups = 1;
    submit(aside, shape, kernel, reinterpret_cast<int*>(answer.data()));
    int width = 0;
    aside.memcpy(&width, answer.data(), sizeof width).wait();
    if (width != Width) {
      fail<DeviceError>(name, "the SYCL compiler gave a kernel sub-groups of ", width,
                        ", expected the ", Width, " that reqd_sub_group_size asks for");
    }
  }

  sycl::queue queue_;
  DeviceLimits limits_;
  /// Shared, so that the copy in each Tensor is cheap.
  std::shared_ptr<std::set<const void*>> checked_kernels_ =
      std::make_shared<std::set<const void*>>();
};

}  // namespace gradkern::detail::xpu
