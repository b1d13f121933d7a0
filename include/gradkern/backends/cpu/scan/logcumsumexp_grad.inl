namespace scan {

#include "gradkern/backends/cpu/scan/tile_grad.inl"

/// The gradient of one task, from its last checkpoint interval to its first. The tapes of one
/// interval are kept at a time, so a task of several intervals first needs a pass for checkpoints.
template <class T>
class TaskGradient {
 public:
  using Lane = PackFor<T>;

  static std::int64_t packs(const ScanPlan& plan) {
    return ScanScratch<Lane>::packs(plan) + plan.interval_tiles * (tape_packs(plan) + 1) +
           plan.columns *
               (packs_in<RunningAdjoint<Lane>> + plan.intervals() * packs_in<RunningTotal<Lane>>);
  }

  TaskGradient(const ScanPlan& plan, const LogcumsumexpGradProblem<T>& problem, std::int64_t index,
               Lane* memory)
      : plan_(plan),
        problem_(problem),
        index_(index),
        task_(plan, index),
        scratch_(plan, memory),
        adjoints_(reinterpret_cast<RunningAdjoint<Lane>*>(memory + ScanScratch<Lane>::packs(plan))),
        checkpoints_(reinterpret_cast<RunningTotal<Lane>*>(adjoints_ + plan.columns)),
        tapes_(reinterpret_cast<Lane*>(checkpoints_ + plan.intervals() * plan.columns)),
        tape_kinds_(reinterpret_cast<TapeKind*>(tapes_ + plan.interval_tiles * tape_packs(plan))) {}

  /// Where rows are split, the tables have each chunk's prefix and suffix. A pass that doesn't
  /// write dx only enters the adjoints of the task's own chunks in `suffixes`.
  void run(const ExpSum<Lane>* prefixes, Adjoint<Lane>* suffixes, bool writes_output) {
    scratch_.start(plan_, prefixes, index_);
    set_checkpoints();
    for (int column = 0; column < plan_.states(); ++column) {
      adjoints_[column] = {{Lane(0), Lane(0)}, {Lane(0), Lane(0)}};
    }
    const std::int64_t entry = index_ * plan_.columns;
    for (std::int64_t interval = plan_.intervals() - 1; interval >= 0; --interval) {
      const std::int64_t first = interval * plan_.interval_tiles;
      const std::int64_t end = std::min(first + plan_.interval_tiles, plan_.tiles);
      std::copy_n(checkpoints_ + interval * plan_.columns, plan_.states(), scratch_.carries);
      for (std::int64_t tile_index = first; tile_index < end; ++tile_index) {
        record(tile_index, tile_index - first,
               tile_index + 1 < end ? tile_index + 1 : first - plan_.interval_tiles);
      }
      if (writes_output && suffixes && end == plan_.tiles) start_adjoints(suffixes + entry);
      for (std::int64_t tile_index = end - 1; tile_index >= first; --tile_index)
        backward(tile_index, tile_index - first, writes_output);
    }
    for (int column = 0; !writes_output && column < plan_.columns; ++column) {
      suffixes[entry + column] = {-checkpoints_[column].shift, adjoints_[column].value()};
    }
  }

 private:
  static std::int64_t tape_packs(const ScanPlan& plan) {
    return 2 * plan.tile_packs() + plan.columns;
  }

  Tape<Lane> tape(std::int64_t slot) const {
    Lane* const x = tapes_ + slot * tape_packs(plan_);
    return {x, x + plan_.tile_packs(), problem_.exclusive};
  }

  void set_checkpoints() const {
    for (std::int64_t interval = 0, tile_index = 0; interval < plan_.intervals(); ++interval) {
      for (; tile_index < interval * plan_.interval_tiles; ++tile_index) {
        add_tile(task_, tile_index, problem_.x, problem_.exclusive, scratch_);
      }
      std::copy_n(scratch_.carries, plan_.states(), checkpoints_ + interval * plan_.columns);
    }
  }

  void record(std::int64_t tile_index, std::int64_t slot, std::int64_t next_tile) const {
    const ScanTile tile = task_.tile(tile_index);
    task_.read(scan_x, problem_.x, tile, tape(slot).x);
    task_.read(scan_seed, problem_.dy, tile, tape(slot).dy);
    if (problem_.exclusive) task_.mask_row_ends(tile, tape(slot).x);
    tape_kinds_[slot] = record_tile(tile, tape(slot), scratch_.carries,
                                    task_.prefetcher(scan_x, problem_.x, next_tile),
                                    task_.prefetcher(scan_seed, problem_.dy, next_tile));
  }

  /// The carries must have reached the end of the chunk.
  void start_adjoints(const Adjoint<Lane>* suffixes) {
    for (int column = 0; column < plan_.columns; ++column) {
      adjoints_[column].earlier =
          BackwardPass<Lane>::from(suffixes[column], scratch_.carries[column].shift).total();
      wide_ |= any(adjoints_[column].earlier.huge != 0);
    }
  }

  void backward(std::int64_t tile_index, std::int64_t slot, bool writes_output) {
    wide_ |= tape_kinds_[slot] == TapeKind::wide;
    const auto run_tape = wide_ ? backward_tile<TapeKind::wide, Lane>
                          : tape_kinds_[slot] == TapeKind::fixed_shift
                              ? backward_tile<TapeKind::fixed_shift, Lane>
                              : backward_tile<TapeKind::moving_shift, Lane>;
    const ScanTile tile = task_.tile(tile_index);
    run_tape(tile, tape(slot), adjoints_,
             writes_output ? task_.prefetcher(scan_output, problem_.dx, tile_index)
                           : task_.prefetcher(scan_x, problem_.x, tile_index));
    if (writes_output) task_.write(problem_.dx, tile, tape(slot).dy);
  }

  const ScanPlan& plan_;
  const LogcumsumexpGradProblem<T>& problem_;
  std::int64_t index_;
  ScanTask<T> task_;
  ScanScratch<Lane> scratch_;
  RunningAdjoint<Lane>* adjoints_;
  /// The carry at the start of each interval, for each column.
  RunningTotal<Lane>* checkpoints_;
  /// These two have a slot for each tile of an interval.
  Lane* tapes_;
  TapeKind* tape_kinds_;
  /// Whether the adjoints may have a huge part.
  bool wide_ = false;
};

}  // namespace scan

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpGradProblem<T>& problem) {
  using namespace scan;
  using Lane = PackFor<T>;
  const ScanPlan plan = plan_scan(problem, {Lane::width, vector_bytes, context.threads(), 2});
  const ScanWorkspace<Lane> workspace(
      context, plan, plan.table_size() * (packs_in<ExpSum<Lane>> + packs_in<Adjoint<Lane>>),
      TaskGradient<T>::packs(plan));
  ExpSum<Lane>* prefixes = nullptr;
  Adjoint<Lane>* suffixes = nullptr;

  const auto gradient_pass = [&](bool writes_output) {
    workspace.for_each_task(!writes_output, [&](std::int64_t index, Lane* memory) {
      TaskGradient<T>(plan, problem, index, memory).run(prefixes, suffixes, writes_output);
    });
  };
  if (plan.chunks > 1) {
    prefixes = reinterpret_cast<ExpSum<Lane>*>(workspace.tables());
    suffixes = reinterpret_cast<Adjoint<Lane>*>(prefixes + plan.table_size());
    forward_pass<T>(
        plan, workspace, prefixes, false,
        [&](const ScanTask<T>& task, std::int64_t tile_index, const ScanScratch<Lane>& scratch,
            bool /*writes_output*/) { add_tile(task, tile_index, problem.x, false, scratch); });
    gradient_pass(false);
    scan_partial_totals(plan, suffixes, true);
  }
  gradient_pass(true);
}
