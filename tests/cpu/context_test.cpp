#include <gtest/gtest.h>

#include <functional>
#include <latch>
#include <thread>
#include <vector>

#include "core/recording_context.hpp"
#include "support/backends/dispatch.hpp"
#include "support/harness/every_call.hpp"
#include "support/inputs/array.hpp"
#include "support/inputs/random.hpp"

namespace test {
namespace {

/// Goes through tests/calls, so that this file compiles no kernel.
using Cpu = DeviceOf<gk::CpuContext>;

/// A checksum of every operation's results.
std::size_t mixed_work(Cpu& cpu, std::uint64_t seed) {
  Random random(seed);
  std::size_t sum = 0;
  for_each_call(Type::float32, random, [&](const Call& call) {
    HostCall prepared(call);
    prepared.run(cpu);
    sum += prepared.checksum();
  });
  return sum;
}

std::size_t on_one_thread(std::uint64_t seed) {
  Cpu alone([] { return gk::CpuContext(1); });
  return mixed_work(alone, seed);
}

/// Holds on to its tasks until told to run them.
class StalledPool : public Eigen::ThreadPoolInterface {
 public:
  void Schedule(std::function<void()> task) override { tasks.push_back(std::move(task)); }
  int NumThreads() const override { return 4; }
  int CurrentThreadId() const override { return -1; }

  std::vector<std::function<void()>> tasks;
};

TEST(CpuContext, StartsWithTheWidestInstructionSet) {
  gk::CpuContext ctx;
  EXPECT_GE(ctx.threads(), 1);
  EXPECT_TRUE(gk::is_supported(ctx.instruction_set()));
  for (const auto set : {gk::InstructionSet::avx2, gk::InstructionSet::avx512}) {
    EXPECT_EQ(gk::is_supported(set), set <= ctx.instruction_set());
  }
  ctx.set_instruction_set(gk::InstructionSet::baseline);
  EXPECT_EQ(ctx.instruction_set(), gk::InstructionSet::baseline);
  EXPECT_THROW(ctx.set_instruction_set(static_cast<gk::InstructionSet>(9)), std::invalid_argument);
}

#if defined(__linux__)
TEST(CpuContext, UsesOnlyTheCoresThatItMayRunOn) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(gk::CpuContext().threads(), 1);
  }).join();
}
#endif

TEST(CpuContext, RefusesFewerThanOneThread) {
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "gradkern::CpuContext: threads is 0, expected 1 to",
                      message_of([] { return gk::CpuContext(0); }));
}

TEST(CpuContext, ServesSeveralThreadsAtOnce) {
  Cpu shared([] { return gk::CpuContext(3); });
  const std::size_t expected[] = {on_one_thread(0), on_one_thread(1)};
  std::vector<std::thread> callers(3);
  for (std::size_t i = 0; i < callers.size(); ++i) {
    callers[i] = std::thread([&, i] {
      for (std::size_t round = i; round < i + 2; ++round) {
        EXPECT_EQ(mixed_work(shared, round % 2), expected[round % 2]);
      }
    });
  }
  for (std::thread& caller : callers) caller.join();
}

TEST(CpuContext, MayBeCalledFromEveryTaskOfItsPoolAtOnce) {
  constexpr int threads = 3;
  const std::size_t expected = on_one_thread(1);
  std::latch all_started(threads);
  std::latch all_finished(threads);
  Eigen::ThreadPool pool(threads);
  Cpu cpu([&] { return gk::CpuContext(pool); });
  for (int task = 0; task < threads; ++task) {
    pool.Schedule([&] {
      all_started.arrive_and_wait();
      EXPECT_EQ(mixed_work(cpu, 1), expected);
      all_finished.count_down();
    });
  }
  all_finished.wait();
}

TEST(CpuContext, FinishesWhenThePoolIsBusyAndLeavesHarmlessTasks) {
  StalledPool pool;
  {
    Cpu cpu([&] { return gk::CpuContext(pool); });
    EXPECT_EQ(mixed_work(cpu, 2), on_one_thread(2));
  }
  EXPECT_FALSE(pool.tasks.empty());
  for (const auto& task : pool.tasks) task();
}

TEST(CpuContext, SmallCallsWakeNoThread) {
  StalledPool pool;
  Cpu cpu([&] { return gk::CpuContext(pool); });
  Array matrix(Type::float32, {4, 4});
  Array row = Array::filled(Type::float32, {4}, 1);
  calls::mean_grad(cpu, view_of(row), view_of(matrix), {.axes = {0}});
  calls::diagonal_grad(cpu, view_of(row), view_of(matrix), {});
  calls::eigh(cpu, view_of(matrix), {});
  calls::logcumsumexp(cpu, view_of(matrix), {});
  calls::mean(cpu, view_of(matrix), {});
  EXPECT_TRUE(pool.tasks.empty());
}

TEST(CpuContext, RecoversFromAnAllocatorThatThrows) {
  const gk::Allocator usual = RecordingContext::Memory().allocator();
  bool exhausted = true;
  const auto allocate = [&](std::size_t bytes, std::size_t alignment) {
    return exhausted ? throw std::bad_alloc() : usual.allocate(bytes, alignment);
  };
  Cpu cpu([&] { return gk::CpuContext(2, {allocate, usual.deallocate}); });
  Array a(Type::float32, {100, 100});
  Array w(Type::float32, {100});
  EXPECT_THROW(calls::eigvalsh(cpu, view_of(a), view_of(w), {}), std::bad_alloc);
  exhausted = false;
  EXPECT_EQ(mixed_work(cpu, 3), on_one_thread(3));
}

}  // namespace
}  // namespace test
