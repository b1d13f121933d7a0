#pragma once

// What an interpreter offers, and how the sub-groups of a launch take turns.

#include <algorithm>
#include <cstddef>
#include <random>
#include <span>
#include <vector>

#include "common/fault.hpp"
#include "common/memory.hpp"

namespace emulator {

/// Along x. gradkern uses no other axis.
struct Launch {
  u32 groups;
  u32 threads;
  std::size_t local_bytes;
  std::vector<std::byte> arguments;
};

/// Where an argument goes among the bytes that a kernel reads.
struct Parameter {
  std::size_t offset;
  std::size_t size;
};

class Kernel {
 public:
  virtual ~Kernel() = default;
  virtual std::span<const Parameter> parameters() const = 0;
  /// What it was compiled for.
  virtual u32 max_threads() const = 0;
  virtual void run(const Launch& launch, GlobalMemory& memory) = 0;
};

/// Why a sub-group stopped.
enum class Stop { none, barrier, end };

/// A sub-group that runs this many instructions between two barriers is taken to be stuck.
inline constexpr u64 most_steps = u64{1} << 28;

/// Calls `start(sub_group, its index, group)`, and then `sub_group.run()` from barrier to barrier.
/// The order of the work-groups and of their sub-groups varies, so that a race changes the result.
template <class SubGroup, class Start>
void run_work_groups(u32 groups, std::span<SubGroup> sub_groups, std::span<std::byte> local_memory,
                     const Start& start) {
  static std::minstd_rand random;
  const auto coin = [] { return std::bernoulli_distribution()(random); };
  const auto count = static_cast<u32>(sub_groups.size());
  const bool last_group_first = coin();
  for (u32 turn = 0; turn < groups; ++turn) {
    const u32 group = last_group_first ? groups - 1 - turn : turn;
    std::ranges::fill(local_memory, poison);
    for (u32 index = 0; index < count; ++index) start(sub_groups[index], index, group);
    for (u32 ended = 0; ended < count;) {
      const bool last_first = coin();
      for (u32 index = 0; index < count; ++index) {
        if (sub_groups[last_first ? count - 1 - index : index].run() == Stop::end) ++ended;
      }
      if (ended != 0 && ended != count) fault("only some of a work-group reached a barrier");
    }
  }
}

}  // namespace emulator
