#pragma once

// A few threads for each row or column of some large matrices.

#include <cstdint>

#include "gradkern/backends/device/context.hpp"
#include "gradkern/backends/device/lane.hpp"
#include "gradkern/backends/device/shuffle.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::device {

/// With eight threads to a line and four lines side by side, a sub-group uses most of each memory
/// sector, whether the lines run along memory or across it.
inline constexpr int line_threads = 8;

template <class Thread>
struct LineTeam {
  const Thread& thread;
  /// True for the one thread that writes the line's results.
  bool leads;
  bool spare;

  /// Shares out `visit(i)` for i < count. It may write, so a spare team doesn't call it.
  template <class Visit>
  GRADKERN_DEVICE void for_each(int count, Visit visit) const {
    GRADKERN_UNROLL_BY(1)
    for (int i = thread.index() % line_threads; !spare && i < count; i += line_threads) visit(i);
  }

  /// Combines 0 and the results, in a fixed order. The whole sub-group must call it together.
  template <class Visit, class Combine>
  GRADKERN_DEVICE auto fold(int count, Visit visit, Combine combine) const {
    decltype(visit(0)) total = 0;
    for_each(count, [&](int i) { total = combine(total, visit(i)); });
    return reduce_lanes(thread, total, line_threads, combine);
  }

  /// The largest `read(i)` for i < count, or 0. The whole sub-group must call it together.
  template <class Read>
  GRADKERN_DEVICE auto maximum(int count, Read read) const {
    decltype(read(0)) largest = 0;
    GRADKERN_UNROLL_BY(8)
    for (int i = thread.index() % line_threads; i < count; i += line_threads) {
      largest = max(largest, read(i));
    }
    return reduce_lanes(thread, largest, line_threads, [](auto a, auto b) { return max(a, b); });
  }
};

template <class Action>
struct LineKernel {
  static constexpr int max_threads = 128;
  Action action;
  std::int64_t lines;

  template <class Thread>
  GRADKERN_DEVICE void operator()(const Thread& thread, std::int64_t group) const {
    const std::int64_t line = (group * max_threads + thread.index()) / line_threads;
    const bool leads = line < lines && thread.index() % line_threads == 0;
    action(LineTeam<Thread>{thread, leads, line >= lines}, min(line, lines - 1));
  }
};

/// Calls `action(team, line)`. Spare teams repeat the last line without a leader.
template <class Runtime, class Action>
void for_each_line(DeviceContext<Runtime>& context, std::int64_t lines, const Action& action) {
  constexpr int threads = LineKernel<Action>::max_threads;
  context.launch({ceil_div(lines * line_threads, threads), threads},
                 LineKernel<Action>{action, lines});
}

}  // namespace gradkern::detail::device
