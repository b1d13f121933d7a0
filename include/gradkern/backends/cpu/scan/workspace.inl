// The memory of one call.

template <class State>
inline constexpr std::int64_t packs_in = sizeof(State) / vector_bytes;

/// What a worker needs for a forward pass over a task.
template <class Lane, class Sum = Lane>
struct ScanScratch {
  using Total = RunningTotal<Lane, Sum>;
  /// Each has room for a tile and one step before it. `extras` holds the shifts, or else tx.
  Lane* x;
  Lane* extras;
  Total* carries;

  static std::int64_t packs(const ScanPlan& plan) {
    return 2 * plan.tile_packs() + plan.columns * (2 + packs_in<Total>);
  }
  ScanScratch(const ScanPlan& plan, Lane* memory)
      : x(memory + plan.columns),
        extras(x + plan.tile_packs() + plan.columns),
        carries(reinterpret_cast<Total*>(extras + plan.tile_packs())) {}

  /// Starts the carries from the task's prefixes in `table`, or from nothing if that is null.
  void start(const ScanPlan& plan, const ExpSum<Lane, Sum>* table, std::int64_t task) const {
    for (int column = 0; column < plan.states(); ++column) {
      carries[column] =
          Total::from(table ? table[task * plan.columns + column] : ExpSum<Lane, Sum>::empty());
    }
  }
};

/// A call's workspace: tables that its workers share, and then scratch for each.
template <class Lane>
class ScanWorkspace {
 public:
  ScanWorkspace(const CpuContext& context, const ScanPlan& plan, std::int64_t table_packs,
                std::int64_t worker_packs)
      : context_(context),
        plan_(plan),
        // Whole pairs of cache lines, which processors fetch together.
        table_packs_(round_up(table_packs, 128 / vector_bytes)),
        worker_packs_(round_up(worker_packs, 128 / vector_bytes)),
        memory_(context.workspace(
            sizeof(Lane) *
            static_cast<std::size_t>(table_packs_ +
                                     worker_packs_ * context.workers(plan.tasks, plan.grain())))) {}

  Lane* tables() const { return memory_.slice<Lane>(); }

  /// Calls `body(task, scratch)`. `more_follow` is as for `parallel_for`.
  template <class Body>
  void for_each_task(bool more_follow, const Body& body) const {
    context_.parallel_for(
        plan_.tasks, plan_.grain(),
        [&](std::int64_t begin, std::int64_t end, int worker) {
          Lane* scratch = tables() + (table_packs_ + worker * worker_packs_);
          for (std::int64_t task = begin; task < end; ++task) body(task, scratch);
        },
        more_follow);
  }

 private:
  const CpuContext& context_;
  const ScanPlan& plan_;
  std::int64_t table_packs_;
  std::int64_t worker_packs_;
  Workspace memory_;
};
