#include <gtest/gtest.h>

#include <set>

#include "support/backends/fiber_runtime.hpp"

namespace {

/// Lacks the barrier between one thread's write and another's read.
struct Race {
  static constexpr int max_threads = 64;
  int writer;
  int reader;
  int* seen;

  template <class Thread>
  void operator()(const Thread& thread, std::int64_t /*group*/) const {
    int& shared = *static_cast<int*>(thread.local_memory());
    if (thread.index() == writer) shared = 1;
    if (thread.index() == reader) *seen = shared;
  }
};

TEST(Fibers, ShowAMissingBarrierWhicheverThreadWrites) {
  const fiber_backend::Context<32> context;
  for (const auto& [writer, reader] : {std::pair{0, 63}, {63, 0}}) {
    std::set<int> outcomes;
    for (int run = 0; run < 40; ++run) {
      int seen = 0;
      context.launch({1, Race::max_threads, sizeof(int)}, Race{writer, reader, &seen});
      outcomes.insert(seen);
    }
    EXPECT_EQ(outcomes, (std::set{-1, 1})) << "thread " << writer << " writes";
  }
}

}  // namespace
