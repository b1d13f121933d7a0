#pragma once

// A whole back end, written outside the library as a vendor would: its "device" is the host, and
// each thread of a work-group is a fiber. It lets a debugger and the sanitizers into the device
// kernels, and it aborts if the threads of a sub-group or work-group disagree about a barrier.

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <new>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

#include "gradkern/backends/device/backend.hpp"

namespace fiber_backend {

/// 0 to count - 1: ascending, descending and shuffled at random.
inline std::vector<int> next_order(int count) {
  thread_local std::minstd_rand random;
  std::vector<int> order(static_cast<std::size_t>(count));
  std::iota(order.begin(), order.end(), 0);
  const auto kind = random() % 3;
  if (kind == 1) std::ranges::reverse(order);
  if (kind == 2) std::ranges::shuffle(order, random);
  return order;
}

/// Runs one work-group. Each fiber runs until it must wait, in an order that varies, so a missing
/// barrier shows up as a wrong result whichever of the two threads should have been first.
class WorkGroup {
 public:
  WorkGroup(int threads, int width, std::size_t local_bytes)
      : threads_(threads),
        width_(width),
        local_(local_bytes, std::byte{0xff}),
        sub_groups_(static_cast<std::size_t>(threads / width)) {}

  void run(const std::function<void(int)>& body) {
    // Not a power of two, or the tops of all the stacks would share one set of the cache.
    thread_local boost::context::pooled_fixedsize_stack stacks(std::size_t{1041} * 256);
    std::vector<boost::context::fiber> fibers;
    fibers.reserve(static_cast<std::size_t>(threads_));
    for (const int index : next_order(threads_)) {
      fibers.emplace_back(std::allocator_arg, stacks, [&, index](boost::context::fiber&& caller) {
        scheduler_ = std::move(caller);
        body(index);
        ++progress_;
        return std::move(scheduler_);
      });
    }
    for (std::int64_t before = -1; before != progress_;) {
      before = progress_;
      for (auto& fiber : fibers) {
        if (fiber) fiber = std::move(fiber).resume();
      }
    }
    if (std::any_of(fibers.begin(), fibers.end(), [](auto& fiber) { return bool(fiber); })) {
      std::fputs("fiber back end: some threads never reached a barrier or shuffle\n", stderr);
      std::abort();
    }
  }

  int size() const { return threads_; }
  void* local_memory() { return local_.data(); }
  void barrier() { wait(all_, threads_); }

  /// Posts a word, waits for the sub-group, and returns the words of all its lanes.
  const std::uint32_t* exchange(int index, std::uint32_t word) {
    SubGroup& sub_group = sub_groups_[static_cast<std::size_t>(index / width_)];
    // Two sets take turns, because a lane may post its next word before the others have read.
    std::uint32_t* words = sub_group.words[sub_group.barrier.round % 2];
    words[index % width_] = word;
    wait(sub_group.barrier, width_);
    return words;
  }

 private:
  struct Barrier {
    int arrived = 0;
    std::int64_t round = 0;
  };
  struct SubGroup {
    Barrier barrier;
    std::uint32_t words[2][64] = {};
  };

  void wait(Barrier& barrier, int expected) {
    const std::int64_t round = barrier.round;
    ++progress_;
    if (++barrier.arrived == expected) barrier = {0, round + 1};
    while (barrier.round == round) scheduler_ = std::move(scheduler_).resume();
  }

  int threads_;
  int width_;
  std::vector<std::byte> local_;
  std::vector<SubGroup> sub_groups_;
  Barrier all_;
  std::int64_t progress_ = 0;
  boost::context::fiber scheduler_;
};

/// What a kernel sees.
template <int Width>
struct Thread {
  static constexpr int width = Width;
  WorkGroup* work_group;
  int thread_index;
  std::int64_t group_index;

  int index() const { return thread_index; }
  int group_size() const { return work_group->size(); }
  std::int64_t group() const { return group_index; }
  void* local_memory() const { return work_group->local_memory(); }
  void barrier() const { work_group->barrier(); }
  void sub_group_barrier() const { work_group->exchange(thread_index, 0); }
  std::uint32_t shuffle(std::uint32_t word, int lane) const {
    return work_group->exchange(thread_index, word)[lane];
  }
  bool any(bool condition) const {
    const std::uint32_t* votes = work_group->exchange(thread_index, condition ? 1 : 0);
    return std::count(votes, votes + Width, 1U) > 0;
  }

  /// Optional: see HasMatrixUnit.
  void multiply_16x8x4(double (&c)[4], double a_top, double a_bottom, double b) const
    requires(Width == 32)
  {
    using gradkern::detail::device::shuffle;
    const int lane = thread_index % Width;
    for (int k = 0; k < 4; ++k) {
      const double a[] = {shuffle(*this, a_top, lane / 4 * 4 + k),
                          shuffle(*this, a_bottom, lane / 4 * 4 + k)};
      for (int column = 0; column < 2; ++column) {
        const double factor = shuffle(*this, b, (lane % 4 * 2 + column) * 4 + k);
        c[column] += a[0] * factor;
        c[2 + column] += a[1] * factor;
      }
    }
  }
};

template <int Width>
class Runtime {
 public:
  /// This device has no queue, so its "stream" says which device to imitate.
  using Stream = gradkern::DeviceLimits;
  static constexpr const char* name = "FiberContext";
  static constexpr gradkern::DeviceLimits small_device = {.sub_group_width = Width,
                                                          .compute_units = 2,
                                                          .local_bytes = std::size_t{48} << 10,
                                                          .max_groups = 7,
                                                          .has_double = true};

  explicit Runtime(const Stream& limits = small_device) : limits_(limits) {}

  Stream stream() const { return limits_; }
  const gradkern::DeviceLimits& limits() const { return limits_; }
  void synchronize() const {}
  void copy(void* to, const void* from, std::size_t bytes) const { std::memcpy(to, from, bytes); }

  gradkern::Allocator allocator() const {
    return {[](std::size_t bytes, std::size_t alignment) {
              return std::memset(::operator new(bytes, std::align_val_t(alignment)), 0xff, bytes);
            },
            [](void* data, std::size_t /*bytes*/, std::size_t alignment) {
              ::operator delete(data, std::align_val_t(alignment));
            }};
  }

  template <class Kernel>
  void launch(const gradkern::LaunchShape& shape, const Kernel& kernel) const {
    if (shape.threads <= 0 || shape.threads % Width != 0 || shape.threads > Kernel::max_threads ||
        shape.local_bytes > limits_.local_bytes || shape.groups > limits_.max_groups) {
      throw gradkern::DeviceError("fiber back end: the launch exceeds the device's limits");
    }
    for (const int group : next_order(static_cast<int>(shape.groups))) {
      WorkGroup work_group(shape.threads, Width, shape.local_bytes);
      work_group.run([&](int index) { kernel(Thread<Width>{&work_group, index, group}); });
    }
  }

 private:
  gradkern::DeviceLimits limits_;
};

template <int Width>
using Context = gradkern::DeviceContext<Runtime<Width>>;

}  // namespace fiber_backend
