// CpuContext's parallel loops and workspace, with pools that behave as badly as they may.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <latch>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "gradkern/gradkern.hpp"

namespace {

using gradkern::CpuContext;

/// Runs a task inside Schedule, or else not until it is told to.
class ScriptedPool : public Eigen::ThreadPoolInterface {
 public:
  explicit ScriptedPool(bool at_once) : at_once_(at_once) {}

  void Schedule(std::function<void()> task) override {
    if (std::exchange(fails_once, false)) throw std::bad_alloc();
    if (at_once_) return task();
    tasks_.push_back(std::move(task));
  }
  int NumThreads() const override { return 4; }
  int CurrentThreadId() const override { return -1; }

  std::size_t run_queued() {
    for (const auto& task : tasks_) task();
    return std::exchange(tasks_, {}).size();
  }

  bool fails_once = false;

 private:
  bool at_once_;
  std::vector<std::function<void()>> tasks_;
};

/// Each worker counts in its own slice, unguarded, so a slice that is shared loses counts.
void expect_each_index_once(const CpuContext& context, std::int64_t count, std::int64_t grain,
                            bool more_follow = false) {
  const int workers = context.workers(count, grain);
  const auto workspace = context.workspace(sizeof(std::int64_t), workers);
  for (int worker = 0; worker < workers; ++worker) *workspace.slice<std::int64_t>(worker) = 0;
  std::vector<int> visits(static_cast<std::size_t>(count));
  const auto visit = [&](std::int64_t begin, std::int64_t end, int worker) {
    ASSERT_LT(worker, workers);
    EXPECT_EQ(begin % grain, 0);
    for (std::int64_t i = begin; i < end; ++i) {
      ++visits[static_cast<std::size_t>(i)];
      ++*workspace.slice<std::int64_t>(worker);
    }
  };
  context.parallel_for(count, grain, visit, more_follow);
  std::int64_t total = 0;
  for (int worker = 0; worker < workers; ++worker) total += *workspace.slice<std::int64_t>(worker);
  EXPECT_EQ(total, count);
  EXPECT_EQ(std::ranges::count(visits, 1), count);
}

TEST(Scheduler, CoversEveryCountAndGrain) {
  const CpuContext context(4);
  for (const std::int64_t count : {0, 1, 2, 3, 13, 14, 15, 1000, 100'003}) {
    for (const std::int64_t grain : {1, 7, 4096}) expect_each_index_once(context, count, grain);
  }
}

TEST(Scheduler, EveryWorkerTakesPart) {
  const CpuContext context(3);
  for (const bool more_follow : {false, true, true, false}) {
    std::latch together(3);
    std::atomic<int> seen = 0;
    const auto meet = [&](std::int64_t /*begin*/, std::int64_t /*end*/, int worker) {
      seen |= 1 << worker;
      together.arrive_and_wait();
    };
    context.parallel_for(3, 1, meet, more_follow);
    EXPECT_EQ(seen, 0b111);
  }
}

TEST(Scheduler, SmallLoopsScheduleNothing) {
  ScriptedPool pool(false);
  expect_each_index_once(CpuContext(pool), 199, 100);
  EXPECT_EQ(pool.run_queued(), 0U);
}

TEST(Scheduler, FinishesAloneAndItsTasksMayOutliveTheContext) {
  ScriptedPool pool(false);
  {
    const CpuContext context(pool);
    for (int call = 0; call < 100; ++call) expect_each_index_once(context, 1000, 1);
  }
  EXPECT_EQ(pool.run_queued(), 3U) << "tasks must not pile up in a busy pool";
}

TEST(Scheduler, APoolMayRunTasksInsideSchedule) {
  ScriptedPool pool(true);
  const CpuContext context(pool);
  for (const bool more_follow : {true, false})
    expect_each_index_once(context, 1000, 1, more_follow);
}

TEST(Scheduler, KeepsItsHelpersAfterThePoolFailsToAllocateATask) {
  ScriptedPool pool(false);
  const CpuContext context(pool);
  pool.fails_once = true;
  EXPECT_THROW(expect_each_index_once(context, 1000, 1), std::bad_alloc);
  expect_each_index_once(context, 1000, 1);
  EXPECT_EQ(pool.run_queued(), 3U);
}

TEST(Scheduler, ServesEveryThreadOfItsOwnPoolAndOthersAtOnce) {
  constexpr int pool_threads = 3;
  Eigen::ThreadPool pool(pool_threads);
  const CpuContext context(pool);
  std::latch started(pool_threads + 1);
  std::atomic<int> finished = 0;
  const auto call_often = [&] {
    started.arrive_and_wait();
    for (int call = 0; call < 300; ++call) expect_each_index_once(context, 500, 3, call % 2 == 0);
    ++finished;
  };
  for (int task = 0; task < pool_threads; ++task) pool.Schedule(call_often);
  call_often();
  while (finished <= pool_threads) std::this_thread::yield();
}

TEST(Scheduler, AForkJoinMayRunItsWorkersAtOnceOrInTurn) {
  for (const bool at_once : {true, false}) {
    std::vector<int> asked;
    const auto run = [&](int workers, const std::function<void(int)>& work) {
      asked.push_back(workers);
      std::vector<std::jthread> threads;
      for (int worker = workers - 1; worker >= 0; --worker) {
        threads.emplace_back(work, worker);
        if (!at_once) threads.back().join();
      }
    };
    const CpuContext context(gradkern::ForkJoin{3, run});
    for (const std::int64_t count : {199, 200, 100'003}) {
      expect_each_index_once(context, count, 100);
    }
    EXPECT_EQ(asked, (std::vector{2, 3}));
  }
}

TEST(Scheduler, RefusesAForkJoinWithoutThreadsOrAFunction) {
  EXPECT_THROW(CpuContext(gradkern::ForkJoin{0, [](int, const auto&) {}}), std::invalid_argument);
  EXPECT_THROW(CpuContext(gradkern::ForkJoin{2, nullptr}), std::invalid_argument);
}

TEST(Workspace, OverlappingUsesGetTheirOwnBlocksAndKeepThem) {
  int allocations = 0;
  const gradkern::Allocator plain = CpuContext(1).memory().allocator();
  const auto count = [&](std::size_t bytes, std::size_t alignment) {
    ++allocations;
    return plain.allocate(bytes, alignment);
  };
  const CpuContext context(1, {count, plain.deallocate});
  for (const bool large_first : {true, false, true}) {
    const auto first = context.workspace(large_first ? 5000 : 100);
    const auto second = context.workspace(large_first ? 100 : 5000);
    EXPECT_NE(first.slice(), second.slice());
  }
  EXPECT_EQ(allocations, 2);
}

}  // namespace
