#pragma once

// A team of threads for each row or column of some large matrices.

#include <cstddef>
#include <cstdint>

#include "gradkern/backends/device/runtime/context.hpp"
#include "gradkern/backends/device/simd/lane.hpp"
#include "gradkern/backends/device/simd/shuffle.hpp"
#include "gradkern/backends/device/simd/vector.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// With eight threads to a line and four lines side by side, a sub-group uses most of each memory
/// sector, whether the lines run along memory or across it.
inline constexpr int line_threads = 8;
/// The largest team that every sub-group holds.
inline constexpr int sub_group_team = 32;
/// A team that is a whole work-group, for a long line that everything else waits for.
inline constexpr int work_group_team = 256;

template <class Thread, int Size>
struct LineTeam {
  static_assert(Size <= sub_group_team || Size == work_group_team);
  static constexpr int size = Size;
  const Thread& thread;
  /// True for the one thread that writes the line's results.
  bool leads;
  bool spare;

  /// Shares out `visit(i)` for i < count. It may write, so a spare team doesn't call it.
  template <class Visit>
  GRADKERN_DEVICE void for_each(int count, Visit visit) const {
    GRADKERN_UNROLL_BY(1)
    for (int i = thread.index() % Size; !spare && i < count; i += Size) visit(i);
  }

  // The whole sub-group must call each of the rest together. They combine in a fixed order.

  GRADKERN_DEVICE void barrier() const {
    static_assert(Size <= sub_group_team);
    thread.sub_group_barrier();
  }
  /// Whether it holds in this team, or in another of the sub-group.
  GRADKERN_DEVICE bool any_in_step(bool condition) const { return thread.any(condition); }

  /// Combines the results, where `identity` changes nothing.
  template <class Visit, class Combine, class Value>
  GRADKERN_DEVICE Value fold(int count, Visit visit, Combine combine, Value identity) const {
    Value total = identity;
    for_each(count, [&](int i) { total = combine(total, visit(i)); });
    return reduce(total, combine);
  }

  template <class Visit>
  GRADKERN_DEVICE auto sum(int count, Visit visit) const {
    return fold(count, visit, [](auto a, auto b) { return a + b; }, decltype(visit(0)){});
  }

  /// The largest `read(i)` for i < count, or 0.
  template <class Read>
  GRADKERN_DEVICE auto maximum(int count, Read read) const {
    decltype(read(0)) largest = 0;
    GRADKERN_UNROLL_BY(8)
    for (int i = thread.index() % Size; i < count; i += Size) largest = max(largest, read(i));
    return reduce(largest, [](auto a, auto b) { return max(a, b); });
  }

 private:
  template <class Value, class Combine>
  GRADKERN_DEVICE Value reduce(Value value, Combine combine) const {
    value = reduce_lanes(thread, value, Size, combine);
    if constexpr (Size == work_group_team) {
      static_assert(sizeof(Value) <= vector_bytes);
      auto* totals = static_cast<Value*>(thread.local_memory());
      thread.barrier();
      if (lane_of(thread) == 0) totals[thread.index() / Thread::width] = value;
      thread.barrier();
      value = totals[0];
      for (int i = 1; i < Size / Thread::width; ++i) value = combine(value, totals[i]);
    }
    return value;
  }
};

template <class Action, int Size>
struct LineKernel {
  static constexpr int max_threads = Size == work_group_team ? Size : 128;
  static constexpr std::size_t local_bytes =
      Size == work_group_team ? Size / sub_group_team * vector_bytes : 0;
  Action action;
  std::int64_t lines;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const std::int64_t line = (group * max_threads + thread.index()) / Size;
    const bool leads = line < lines && thread.index() % Size == 0;
    action(LineTeam<Thread, Size>{thread, leads, line >= lines}, min(line, lines - 1));
  }
};

/// Calls `action(team, line)` with teams of `Size` threads. Spare teams repeat the last line
/// without a leader. `reads` is for each line, as in DeviceContext::launch.
template <int Size = line_threads, class Runtime, class Action>
void for_each_line(DeviceContext<Runtime>& context, std::int64_t lines, const Action& action,
                   std::int64_t reads = 1) {
  using Kernel = LineKernel<Action, Size>;
  constexpr int lines_per_group = Kernel::max_threads / Size;
  context.launch({ceil_div(lines, lines_per_group), Kernel::max_threads, Kernel::local_bytes},
                 Kernel{action, lines}, reads * lines_per_group);
}

template <class Action>
struct OnOneThread {
  Action action;

  template <class Team>
  GRADKERN_DEVICE void operator()(const Team& team, std::int64_t item) const {
    if (team.leads) action(item);
  }
};

/// Calls `action(item)` on a thread of its own.
template <class Runtime, class Action>
void for_each_item(DeviceContext<Runtime>& context, std::int64_t items, const Action& action,
                   std::int64_t reads) {
  for_each_line<1>(context, items, OnOneThread<Action>{action}, reads);
}

}  // namespace gradkern::detail::device
