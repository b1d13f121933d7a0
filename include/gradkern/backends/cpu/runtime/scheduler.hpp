#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "gradkern/core/macros.hpp"

// Eigen's host and device annotations draw dozens of warnings from nvcc.
#if defined(__NVCC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 20011, 20012, 20014
#endif
#if __has_include(<Eigen/ThreadPool>)
#include <Eigen/ThreadPool>
#else
#include <unsupported/Eigen/CXX11/ThreadPool>
#endif
#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif

namespace gradkern {

/// Threads that a runtime such as OpenMP or TBB lends for one loop at a time.
struct ForkJoin {
  /// The most workers to ask for.
  int threads = 1;
  /// Calls `work(worker)` once for each worker from 0 to `workers - 1`, and returns when all have.
  /// They may run in any order, at once or in turn.
  std::function<void(int workers, const std::function<void(int worker)>& work)> run;
};

}  // namespace gradkern

namespace gradkern::detail::cpu {

/// A loop that is dealt out in ranges. A worker begins with a contiguous share of its own, which is
/// likely to be in its cache from the last call, and then helps with the other shares.
struct ParallelLoop {
  void (*call)(const void* body, std::int64_t begin, std::int64_t end, int worker);
  const void* body;
  std::int64_t count;
  std::int64_t range;
  /// The caller, which is worker 0, included.
  int workers;
  /// Another loop follows sooner than a sleeping thread could be woken for it.
  bool more_follow;
};

/// Shares loops between their callers and a thread pool.
///
/// A caller works through its own loop and waits only for ranges that are already running, so it
/// finishes even if the pool never gets to it. A task belongs to no loop: it helps with those that
/// are open when it starts. It holds a reference to the scheduler, and so may start after the
/// context has gone.
class Scheduler {
 public:
  struct Release {
    void operator()(Scheduler* scheduler) const {
      if (scheduler->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete scheduler;
    }
  };
  using Handle = std::unique_ptr<Scheduler, Release>;

  GRADKERN_PER_FLAGS static Handle make() { return Handle(new Scheduler); }

  GRADKERN_PER_FLAGS void run(Eigen::ThreadPoolInterface& pool, const ParallelLoop& loop) {
    Job job(*this, loop);
    // Tasks that have not started will serve this loop too, so a busy pool's queue stays short.
    for (int helpers = loop.workers - 1 - waiting_tasks_.load(); helpers > 0; --helpers) {
      schedule_helper(pool);
    }
    job.work(0);
  }

  GRADKERN_PER_FLAGS void run(const ForkJoin& fork_join, const ParallelLoop& loop) {
    Job job(*this, loop);
    fork_join.run(loop.workers, [&job](int worker) { job.work(worker); });
  }

 private:
  struct Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };
  /// Every worker looks at every share before it leaves. Beyond this many, workers double up.
  static constexpr int most_shares = 16;

  /// A loop that is open to helpers for as long as this lives.
  struct Job {
    GRADKERN_PER_FLAGS Job(Scheduler& owner, const ParallelLoop& opened)
        : scheduler(owner), loop(opened) {
      const std::int64_t ranges = (loop.count + loop.range - 1) / loop.range;
      for (int share = 0; share < share_count; ++share) {
        shares[share].next.store(ranges * share / share_count * loop.range,
                                 std::memory_order_relaxed);
        shares[share].end = std::min(ranges * (share + 1) / share_count * loop.range, loop.count);
      }
      const std::lock_guard lock(scheduler.mutex_);
      next = scheduler.jobs_;
      scheduler.jobs_ = this;
      ++scheduler.jobs_opened_;
    }
    Job(const Job&) = delete;
    Job& operator=(const Job&) = delete;
    ~Job() { scheduler.close(*this); }

    GRADKERN_PER_FLAGS void work(int worker) noexcept {
      for (int turn = 0; turn < share_count; ++turn) {
        Share& share = shares[(worker + turn) % share_count];
        for (;;) {
          const std::int64_t begin = share.next.fetch_add(loop.range, std::memory_order_relaxed);
          if (begin >= share.end) break;
          loop.call(loop.body, begin, std::min(begin + loop.range, share.end), worker);
        }
      }
    }

    GRADKERN_PER_FLAGS bool wants_help() const {
      return joined < loop.workers &&
             std::any_of(
                 shares, shares + share_count,
                 [](const Share& share) {
                   return share.next.load(std::memory_order_relaxed) < share.end;
                 });
    }

    Scheduler& scheduler;
    const ParallelLoop& loop;
    std::thread::id caller = std::this_thread::get_id();
    Job* next;
    int joined = 1;
    int share_count = std::min(loop.workers, most_shares);
    Share shares[most_shares];
    std::atomic<int> running_helpers = 0;
  };

  Scheduler() = default;

  /// Waits without sleeping, for about what it costs to put a thread to sleep and wake it.
  template <class Condition>
  static bool spin_until(const Condition& condition) {
    using Clock = std::chrono::steady_clock;
    const Clock::time_point deadline = Clock::now() + std::chrono::microseconds(100);
    while (!condition()) {
      if (Clock::now() > deadline) return false;
      std::this_thread::yield();
    }
    return true;
  }

  /// Forgets a task for which the pool threw.
  struct Withdraw {
    void operator()(Scheduler* scheduler) const {
      --scheduler->waiting_tasks_;
      scheduler->references_.fetch_sub(1, std::memory_order_relaxed);  // the context holds another
    }
  };

  GRADKERN_PER_FLAGS void schedule_helper(Eigen::ThreadPoolInterface& pool) {
    references_.fetch_add(1, std::memory_order_relaxed);
    ++waiting_tasks_;
    std::unique_ptr<Scheduler, Withdraw> unless_scheduled(this);
    // Only a trivially copyable closure is sure to fit in std::function without an allocation.
    pool.Schedule([this] {
      const Handle reference(this);
      --waiting_tasks_;
      help();
    });
    static_cast<void>(unless_scheduled.release());
  }

  GRADKERN_PER_FLAGS void help() {
    bool more_follow = false;
    std::unique_lock lock(mutex_);
    for (;;) {
      Job* job = jobs_;
      while (job != nullptr && !job->wants_help()) job = job->next;
      if (job == nullptr) {
        if (!more_follow || !await_next_job(lock)) return;
        continue;
      }
      // A pool may run a task inside Schedule, and then nothing can follow until it returns.
      more_follow = job->loop.more_follow && job->caller != std::this_thread::get_id();
      const int worker = job->joined++;
      ++job->running_helpers;
      lock.unlock();
      job->work(worker);
      --job->running_helpers;  // from here on the job may be gone
      lock.lock();
      helper_left_.notify_all();
    }
  }

  /// Stays awake for a while. Returns whether a job was opened.
  GRADKERN_PER_FLAGS bool await_next_job(std::unique_lock<std::mutex>& lock) {
    const unsigned seen = jobs_opened_;
    ++waiting_tasks_;
    lock.unlock();
    spin_until([&] { return jobs_opened_ != seen; });
    --waiting_tasks_;
    lock.lock();
    return jobs_opened_ != seen;
  }

  GRADKERN_PER_FLAGS void close(Job& job) {
    std::unique_lock lock(mutex_);
    Job** link = &jobs_;
    while (*link != &job) link = &(*link)->next;
    *link = job.next;
    lock.unlock();

    const auto all_left = [&] { return job.running_helpers == 0; };
    if (spin_until(all_left)) return;
    lock.lock();
    helper_left_.wait(lock, all_left);
  }

  std::atomic<int> references_ = 1;
  std::atomic<int> waiting_tasks_ = 0;
  std::atomic<unsigned> jobs_opened_ = 0;
  std::mutex mutex_;
  std::condition_variable helper_left_;
  Job* jobs_ = nullptr;
};

}  // namespace gradkern::detail::cpu
