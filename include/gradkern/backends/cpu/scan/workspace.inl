// The memory of one call.

template <class State>
inline constexpr std::int64_t packs_in = sizeof(State) / vector_bytes;

/// What a worker needs to walk a bundle forwards.
template <class Lane, class Sum = Lane>
struct ScanScratch {
  using Total = RunningTotal<Lane, Sum>;
  /// Each has room for a block, and for one step before it.
  Lane* values;
  Lane* partners;
  Total* totals;

  static std::int64_t packs(const ScanPlan& plan) {
    return 2 * plan.block_packs() + plan.columns * (2 + packs_in<Total>);
  }
  ScanScratch(const ScanPlan& plan, Lane* memory)
      : values(memory + plan.columns),
        partners(values + plan.block_packs() + plan.columns),
        totals(reinterpret_cast<Total*>(partners + plan.block_packs())) {}

  /// From the bundle's entries in a table of pieces, if there is one.
  void start(const ScanPlan& plan, const ExpSum<Lane, Sum>* table, std::int64_t bundle) const {
    for (int column = 0; column < plan.states(); ++column) {
      totals[column] =
          Total::from(table ? table[bundle * plan.columns + column] : ExpSum<Lane, Sum>::empty());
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
            static_cast<std::size_t>(
                table_packs_ + worker_packs_ * context.workers(plan.bundles, plan.grain())))) {}

  Lane* tables() const { return memory_.slice<Lane>(); }

  /// Calls `body(bundle, scratch)`. `more_follow` is as for `parallel_for`.
  template <class Body>
  void for_each_bundle(bool more_follow, const Body& body) const {
    context_.parallel_for(
        plan_.bundles, plan_.grain(),
        [&](std::int64_t begin, std::int64_t end, int worker) {
          Lane* scratch = tables() + (table_packs_ + worker * worker_packs_);
          for (std::int64_t bundle = begin; bundle < end; ++bundle) body(bundle, scratch);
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
