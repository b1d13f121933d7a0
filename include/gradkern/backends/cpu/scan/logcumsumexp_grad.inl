namespace scan {

#include "gradkern/backends/cpu/scan/block_grad.inl"

/// The gradient of one bundle. The trails of a *span* of blocks are kept at once; a bundle of
/// several spans is first walked forwards for the total before each.
template <class T>
class BundleGradient {
 public:
  using Lane = PackFor<T>;

  static std::int64_t packs(const ScanPlan& plan) {
    return ScanScratch<Lane>::packs(plan) + plan.span_blocks * (trail_packs(plan) + 1) +
           plan.columns *
               (packs_in<RunningAdjoint<Lane>> + plan.spans() * packs_in<RunningTotal<Lane>>);
  }

  BundleGradient(const ScanPlan& plan, const LogcumsumexpGradProblem<T>& problem,
                 std::int64_t index, Lane* memory)
      : plan_(plan),
        problem_(problem),
        index_(index),
        bundle_(plan, index),
        scratch_(plan, memory),
        adjoints_(reinterpret_cast<RunningAdjoint<Lane>*>(memory + ScanScratch<Lane>::packs(plan))),
        checkpoints_(reinterpret_cast<RunningTotal<Lane>*>(adjoints_ + plan.columns)),
        trails_(reinterpret_cast<Lane*>(checkpoints_ + plan.spans() * plan.columns)),
        terrains_(reinterpret_cast<Terrain*>(trails_ + plan.span_blocks * trail_packs(plan))) {}

  /// Where rows are cut, the tables have the total `before` each piece and the adjoint `after` it.
  /// Unless this `writes` dx, it only enters the bundle's own adjoints in `after`.
  void run(const ExpSum<Lane>* before, Adjoint<Lane>* after, bool writes) {
    scratch_.start(plan_, before, index_);
    set_checkpoints();
    for (int column = 0; column < plan_.states(); ++column) {
      adjoints_[column] = {{Lane(0), Lane(0)}, {Lane(0), Lane(0)}};
    }
    const std::int64_t entry = index_ * plan_.columns;
    for (std::int64_t span = plan_.spans() - 1; span >= 0; --span) {
      const std::int64_t first = span * plan_.span_blocks;
      const std::int64_t end = std::min(first + plan_.span_blocks, plan_.blocks);
      std::copy_n(checkpoints_ + span * plan_.columns, plan_.states(), scratch_.totals);
      for (std::int64_t place = first; place < end; ++place) {
        lay(place, place - first, place + 1 < end ? place + 1 : first - plan_.span_blocks);
      }
      if (writes && after && end == plan_.blocks) start_adjoints(after + entry);
      for (std::int64_t place = end - 1; place >= first; --place)
        walk_back(place, place - first, writes);
    }
    for (int column = 0; !writes && column < plan_.columns; ++column) {
      after[entry + column] = {-checkpoints_[column].shift, adjoints_[column].value()};
    }
  }

 private:
  static std::int64_t trail_packs(const ScanPlan& plan) {
    return 2 * plan.block_packs() + plan.columns;
  }

  Trail<Lane> trail(std::int64_t slot) const {
    Lane* const x = trails_ + slot * trail_packs(plan_);
    return {x, x + plan_.block_packs(), problem_.exclusive};
  }

  void set_checkpoints() const {
    for (std::int64_t span = 0, place = 0; span < plan_.spans(); ++span) {
      for (; place < span * plan_.span_blocks; ++place) {
        add_block(bundle_, place, problem_.x, problem_.exclusive, scratch_);
      }
      std::copy_n(scratch_.totals, plan_.states(), checkpoints_ + span * plan_.columns);
    }
  }

  void lay(std::int64_t place, std::int64_t slot, std::int64_t next_place) const {
    const Block block = bundle_.block(place);
    bundle_.read(scan_x, problem_.x, block, trail(slot).x);
    bundle_.read(scan_seed, problem_.dy, block, trail(slot).dy);
    if (problem_.exclusive) bundle_.mask_row_ends(block, trail(slot).x);
    terrains_[slot] = lay_trail(block, trail(slot), scratch_.totals,
                                bundle_.lookahead(scan_x, problem_.x, next_place),
                                bundle_.lookahead(scan_seed, problem_.dy, next_place));
  }

  /// The totals must be at the end of the bundle.
  void start_adjoints(const Adjoint<Lane>* later) {
    for (int column = 0; column < plan_.columns; ++column) {
      adjoints_[column].settled =
          WalkBack<Lane>::from(later[column], scratch_.totals[column].shift).total();
      wide_ |= any(adjoints_[column].settled.huge != 0);
    }
  }

  void walk_back(std::int64_t place, std::int64_t slot, bool writes) {
    wide_ |= terrains_[slot] == Terrain::wide;
    const auto walk = wide_                              ? retrace<Terrain::wide, Lane>
                      : terrains_[slot] == Terrain::calm ? retrace<Terrain::calm, Lane>
                                                         : retrace<Terrain::shifting, Lane>;
    const Block block = bundle_.block(place);
    walk(block, trail(slot), adjoints_,
         writes ? bundle_.lookahead(scan_output, problem_.dx, place)
                : bundle_.lookahead(scan_x, problem_.x, place));
    if (writes) bundle_.write(problem_.dx, block, trail(slot).dy);
  }

  const ScanPlan& plan_;
  const LogcumsumexpGradProblem<T>& problem_;
  std::int64_t index_;
  Bundle<T> bundle_;
  ScanScratch<Lane> scratch_;
  RunningAdjoint<Lane>* adjoints_;
  /// The total before each span, for each column.
  RunningTotal<Lane>* checkpoints_;
  /// These two have a slot for each block of a span.
  Lane* trails_;
  Terrain* terrains_;
  /// Whether the adjoints may have a huge part.
  bool wide_ = false;
};

}  // namespace scan

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpGradProblem<T>& problem) {
  using namespace scan;
  using Lane = PackFor<T>;
  const ScanPlan plan = plan_bundles(problem, {Lane::width, vector_bytes, context.threads(), 2});
  const ScanWorkspace<Lane> workspace(
      context, plan, plan.table_size() * (packs_in<ExpSum<Lane>> + packs_in<Adjoint<Lane>>),
      BundleGradient<T>::packs(plan));
  ExpSum<Lane>* before = nullptr;
  Adjoint<Lane>* after = nullptr;

  const auto walk = [&](bool writes) {
    workspace.for_each_bundle(!writes, [&](std::int64_t index, Lane* memory) {
      BundleGradient<T>(plan, problem, index, memory).run(before, after, writes);
    });
  };
  if (plan.pieces > 1) {
    before = reinterpret_cast<ExpSum<Lane>*>(workspace.tables());
    after = reinterpret_cast<Adjoint<Lane>*>(before + plan.table_size());
    walk_bundles<T>(
        plan, workspace, before, false,
        [&](const Bundle<T>& bundle, std::int64_t place, const ScanScratch<Lane>& scratch,
            bool /*writes*/) { add_block(bundle, place, problem.x, false, scratch); });
    walk(false);
    join_pieces(plan, after, true);
  }
  walk(true);
}
