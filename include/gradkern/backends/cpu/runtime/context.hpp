#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#if defined(__linux__)
#include <sched.h>
#endif

#include "gradkern/backends/cpu/runtime/instruction_set.hpp"
#include "gradkern/backends/cpu/runtime/scheduler.hpp"
#include "gradkern/backends/cpu/runtime/workspace.hpp"
#include "gradkern/core/context.hpp"
#include "gradkern/core/error.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern {
namespace detail::cpu::inline GRADKERN_FLAGS {

/// Changes nothing but the names of the pool's functions, which then carry this file's flags.
struct PoolEnvironment : Eigen::StlThreadEnvironment {
  struct Task : StlThreadEnvironment::Task {};
  static Task CreateTask(std::function<void()> work) { return {{std::move(work)}}; }
};
using ThreadPool = Eigen::ThreadPoolTempl<PoolEnvironment>;

inline int usable_cores() {
#if defined(__linux__)
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) return CPU_COUNT(&cores);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace detail::cpu::inline GRADKERN_FLAGS

/// Runs operations on the calling thread and, when they are large enough, on a thread pool too.
/// Several threads may call operations on one context at once, and so may tasks of its pool.
class CpuContext {
 public:
  /// Uses the cores that the process may run on.
  GRADKERN_PER_FLAGS CpuContext() : CpuContext(detail::cpu::usable_cores()) {}
  GRADKERN_PER_FLAGS explicit CpuContext(Allocator allocator)
      : CpuContext(detail::cpu::usable_cores(), std::move(allocator)) {}

  /// `threads` counts the caller.
  GRADKERN_PER_FLAGS explicit CpuContext(int threads, Allocator allocator = {})
      : memory_(std::move(allocator)), threads_(checked_threads(threads)) {
#if !defined(__CUDA_ARCH__)  // nvcc's device pass warns of the pool's members, past any pragma
    if (threads > 1) own_pool_ = std::make_unique<detail::cpu::ThreadPool>(threads - 1);
#endif
    pool_ = own_pool_.get();
  }

  /// A call uses as many threads as `pool` has, the caller among them. `pool` must outlive calls.
  GRADKERN_PER_FLAGS explicit CpuContext(Eigen::ThreadPoolInterface& pool, Allocator allocator = {})
      : memory_(std::move(allocator)), threads_(std::max(1, pool.NumThreads())), pool_(&pool) {}

  /// Starts no thread: each loop that is worth sharing goes to `fork_join.run`.
  GRADKERN_PER_FLAGS explicit CpuContext(ForkJoin fork_join, Allocator allocator = {})
      : memory_(std::move(allocator)),
        threads_(checked_threads(fork_join.threads)),
        fork_join_(std::move(fork_join)) {
    if (!fork_join_.run) detail::fail("CpuContext", "ForkJoin::run is empty, expected a function");
  }

  /// Does nothing: an operation has finished when it returns.
  void synchronize() const {}

  int threads() const { return threads_; }

  /// At first, the widest that is supported.
  InstructionSet instruction_set() const { return instruction_set_; }

  /// Not to be called while an operation is running on this context.
  GRADKERN_PER_FLAGS void set_instruction_set(InstructionSet set) {
    if (!is_supported(set)) {
      detail::fail("CpuContext::set_instruction_set", "set is ", set,
                   ", expected one that this processor supports: at most ",
                   detail::cpu::widest_instruction_set());
    }
    instruction_set_ = set;
  }

  // The rest is for kernels.

  const detail::cpu::Memory& memory() const { return memory_; }

  GRADKERN_PER_FLAGS detail::cpu::Workspace workspace(std::size_t slice_bytes,
                                                      int slices = 1) const {
    return {*idle_blocks_, memory_.allocator(), slice_bytes, slices};
  }

  /// The most threads that `parallel_for` uses for these arguments.
  int workers(std::int64_t count, std::int64_t grain) const {
    if (count < 2 * grain) return 1;
    return static_cast<int>(std::min<std::int64_t>(count / grain, threads_));
  }

  /// Calls `body(begin, end, worker)` on ranges that cover [0, count) and begin at multiples of
  /// `grain`, the fewest iterations that are worth waking a thread for. Calls that overlap in time
  /// have different workers, each below `workers(count, grain)`. The ranges depend on the thread
  /// count, so results must not depend on them. `body` must not throw. `more_follow` keeps the
  /// threads awake for a moment afterwards.
  template <class Body>
  void parallel_for(std::int64_t count, std::int64_t grain, const Body& body,
                    bool more_follow = false) const {
    const int worker_count = workers(count, grain);
    if (worker_count == 1) {
      if (count > 0) body(std::int64_t{0}, count, 0);
      return;
    }
    const auto call = [](const void* erased, std::int64_t begin, std::int64_t end, int worker) {
      (*static_cast<const Body*>(erased))(begin, end, worker);
    };
    const std::int64_t range = grain * detail::ceil_div(count / grain, worker_count * ranges_each);
    share({call, &body, count, range, worker_count, more_follow});
  }

 private:
  /// Eigen's pool keeps its count of waiting threads in 14 bits.
  static constexpr int max_threads = (1 << 14) - 1;
  /// Enough for the others to make up for a worker that starts late or is interrupted.
  static constexpr std::int64_t ranges_each = 16;

  GRADKERN_PER_FLAGS static int checked_threads(int threads) {
    if (threads < 1 || threads > max_threads) {
      detail::fail("CpuContext", "threads is ", threads, ", expected 1 to ", max_threads);
    }
    return threads;
  }

  GRADKERN_PER_FLAGS void share(const detail::cpu::ParallelLoop& loop) const {
    if (pool_ != nullptr) return scheduler_->run(*pool_, loop);
    scheduler_->run(fork_join_, loop);
  }

  detail::cpu::Memory memory_;
  int threads_;
  InstructionSet instruction_set_ = detail::cpu::widest_instruction_set();
  std::unique_ptr<detail::cpu::IdleBlocks> idle_blocks_ =
      std::make_unique<detail::cpu::IdleBlocks>();
  detail::cpu::Scheduler::Handle scheduler_ = detail::cpu::Scheduler::make();
  std::unique_ptr<Eigen::ThreadPoolInterface> own_pool_;
  Eigen::ThreadPoolInterface* pool_ = nullptr;
  /// Used where there is no pool.
  ForkJoin fork_join_;
};

}  // namespace gradkern
