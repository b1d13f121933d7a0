#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "gradkern/backends/cpu/runtime/context.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// Hands out consecutive arrays of a block of memory. Without a block it only measures, so that one
/// function both sizes a workspace and carves it.
class Arena {
 public:
  explicit Arena(std::byte* block = nullptr) : block_(block) {}

  template <class T>
  T* take(std::int64_t count) {
    return reinterpret_cast<T*>(take_bytes(static_cast<std::size_t>(count) * sizeof(T)));
  }

  /// The bytes that `Arrays(arena, arguments...)` takes.
  template <class Arrays, class... Arguments>
  static std::size_t measure(const Arguments&... arguments) {
    Arena arena;
    [[maybe_unused]] const Arrays arrays(arena, arguments...);
    return arena.used_;
  }

  static constexpr std::int64_t cache_line = 64;

 private:
  [[gnu::noinline]] std::byte* take_bytes(std::size_t bytes) {
    constexpr std::size_t line = cache_line;
    const std::size_t start = std::exchange(used_, used_ + (bytes + line - 1) / line * line);
    return block_ == nullptr ? nullptr : block_ + start;
  }

  std::byte* block_;
  std::size_t used_ = 0;
};

/// Refers to a function object, so that the loops below are compiled once and not for each body.
template <class... Arguments>
class Callback {
 public:
  template <class Body>
  Callback(const Body& body) : body_(&body), call_(call<Body>) {}

  void operator()(Arguments... arguments) const { call_(body_, arguments...); }

 private:
  template <class Body>
  static void call(const void* body, Arguments... arguments) {
    (*static_cast<const Body*>(body))(arguments...);
  }

  const void* body_;
  void (*call_)(const void* body, Arguments... arguments);
};

/// The fewest items of about `cycles` each that are worth waking a thread for.
inline std::int64_t grain_for_cycles(std::int64_t cycles) {
  constexpr std::int64_t cycles_to_wake = 20'000;
  return ceil_div(cycles_to_wake, std::max<std::int64_t>(cycles, 1));
}

/// The threads that work on one matrix: all of a context's, or just the calling one. Each has a
/// panel of scratch memory.
class Team {
 public:
  /// A third of a small level-2 cache, which the other operands of a product pass through too.
  static constexpr std::int64_t panel_bytes = 160 << 10;

  Team(const CpuContext* context, std::byte* panels) : context_(context), panels_(panels) {}

  int size() const { return context_ == nullptr ? 1 : context_->threads(); }

  /// The first thread's.
  template <class T>
  T* panel() const {
    return reinterpret_cast<T*>(panels_);
  }

  /// Calls `body(item, team of one)` for `count` items of about `cycles` each.
  [[gnu::noinline]] void for_each(int count, std::int64_t cycles,
                                  Callback<int, const Team&> body) const {
    const auto run_range = [&](std::int64_t begin, std::int64_t end, int worker) {
      const Team alone(nullptr, panels_ + worker * panel_bytes);
      for (auto item = static_cast<int>(begin); item < end; ++item) body(item, alone);
    };
    if (context_ == nullptr || count == 1) return run_range(0, count, 0);
    context_->parallel_for(count, grain_for_cycles(cycles), run_range, /*more_follow=*/true);
  }

  /// Like `for_each`, but if the items are too few to go round, the whole team takes each in turn.
  [[gnu::noinline]] void share(int count, std::int64_t cycles,
                               Callback<int, const Team&> body) const {
    if (divides_well(count, cycles, size())) return for_each(count, cycles, body);
    for (int item = 0; item < count; ++item) body(item, *this);
  }

  /// Whether threads do better with items of their own than by sharing each.
  static bool divides_well(std::int64_t count, std::int64_t cycles, int threads) {
    // A smaller item's steps are too short to share.
    constexpr std::int64_t cycles_to_share = 400'000;
    // Sharing costs about as much as a last round that leaves a quarter of the time unused.
    return cycles < cycles_to_share || 4 * count >= 3 * round_up(count, threads);
  }

 private:
  const CpuContext* context_;
  std::byte* panels_;
};

/// Columns that one thread copies at a time: whole cache lines when they become rows.
inline constexpr int strip_columns = 16;

/// Calls `body(first column, columns)` on the strips of an n x n matrix.
[[gnu::noinline]] inline void for_each_strip(const Team& team, int n, Callback<int, int> body) {
  if (n <= strip_columns || team.size() == 1) {
    for (int first = 0; first < n; first += strip_columns)
      body(first, std::min(strip_columns, n - first));
    return;
  }
  team.for_each(static_cast<int>(ceil_div(n, strip_columns)), std::int64_t{n} * strip_columns / 2,
                [&](int strip, const Team& /*alone*/) {
                  const int first = strip * strip_columns;
                  body(first, std::min(strip_columns, n - first));
                });
}

/// `parallel_for`, with `bytes` of scratch memory for each call of `body(begin, end, memory)`.
[[gnu::noinline]] inline void for_each_range(
    const CpuContext& context, std::int64_t count, std::int64_t grain, std::size_t bytes,
    Callback<std::int64_t, std::int64_t, std::byte*> body) {
  const Workspace workspace = context.workspace(bytes, context.workers(count, grain));
  context.parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end, int worker) {
    body(begin, end, workspace.slice(worker));
  });
}

/// Calls `body(matrix, team, arena)` for `count` matrices of about `cycles` and `bytes` each.
[[gnu::noinline]] inline void for_each_matrix(const CpuContext& context, std::int64_t count,
                                              std::int64_t cycles, std::size_t bytes,
                                              Callback<std::int64_t, const Team&, Arena> body) {
  const bool alone = Team::divides_well(count, cycles, context.threads());
  const auto panels = static_cast<std::size_t>(Team::panel_bytes * (alone ? 1 : context.threads()));
  for_each_range(context, count, alone ? grain_for_cycles(cycles) : count, panels + bytes,
                 [&](std::int64_t begin, std::int64_t end, std::byte* memory) {
                   for (std::int64_t matrix = begin; matrix < end; ++matrix) {
                     body(matrix, Team(alone ? nullptr : &context, memory), Arena(memory + panels));
                   }
                 });
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
