#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "gradkern/backends/cpu/context.hpp"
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
    std::byte* const start = block_ == nullptr ? nullptr : block_ + used_;
    used_ += round_up(count * static_cast<std::int64_t>(sizeof(T)), cache_line);
    return reinterpret_cast<T*>(start);
  }

  std::size_t used() const { return static_cast<std::size_t>(used_); }

  /// The bytes that `Arrays(arena, arguments...)` takes.
  template <class Arrays, class... Arguments>
  static std::size_t measure(Arguments... arguments) {
    Arena arena;
    [[maybe_unused]] const Arrays arrays(arena, arguments...);
    return arena.used();
  }

  static constexpr std::int64_t cache_line = 64;

 private:
  std::byte* block_;
  std::int64_t used_ = 0;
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
  template <class Body>
  void for_each(int count, std::int64_t cycles, const Body& body) const {
    for_each_erased(count, cycles, &body, [](const void* erased, int item, const Team& team) {
      (*static_cast<const Body*>(erased))(item, team);
    });
  }

  /// Like `for_each`, but if the items are too few to go round, the whole team takes each in turn.
  template <class Body>
  void share(int count, std::int64_t cycles, const Body& body) const {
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
  using Call = void (*)(const void* body, int item, const Team& team);

  [[gnu::noinline]] void for_each_erased(int count, std::int64_t cycles, const void* body,
                                         Call call) const {
    const auto run_range = [&](std::int64_t begin, std::int64_t end, int worker) {
      const Team alone(nullptr, panels_ + worker * panel_bytes);
      for (auto item = static_cast<int>(begin); item < end; ++item) call(body, item, alone);
    };
    if (context_ == nullptr) return run_range(0, count, 0);
    context_->parallel_for(count, grain_for_cycles(cycles), run_range, /*more_follow=*/true);
  }

  const CpuContext* context_;
  std::byte* panels_;
};

/// Calls `body(matrix, team, arena)` for `count` matrices of about `cycles` and `bytes` each.
template <class Body>
void for_each_matrix(const CpuContext& context, std::int64_t count, std::int64_t cycles,
                     std::size_t bytes, const Body& body) {
  const bool alone = Team::divides_well(count, cycles, context.threads());
  const std::int64_t grain = alone ? grain_for_cycles(cycles) : count;
  const auto panels = static_cast<std::size_t>(Team::panel_bytes * (alone ? 1 : context.threads()));
  const Workspace workspace = context.workspace(panels + bytes, context.workers(count, grain));
  context.parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end, int worker) {
    std::byte* const memory = workspace.slice(worker);
    for (std::int64_t matrix = begin; matrix < end; ++matrix) {
      body(matrix, Team(alone ? nullptr : &context, memory), Arena(memory + panels));
    }
  });
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
