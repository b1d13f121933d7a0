// clang-format off
#include "gradkern/backends/cpu/scan/math.inl"
#include "gradkern/backends/cpu/scan/transpose.inl"
#include "gradkern/backends/cpu/scan/lookahead.inl"
#include "gradkern/backends/cpu/scan/bundle.inl"
#include "gradkern/backends/cpu/scan/block.inl"
#include "gradkern/backends/cpu/scan/pieces.inl"
// clang-format on

template <class State>
inline constexpr std::int64_t packs_in = sizeof(State) / vector_bytes;

/// What a worker needs to walk a bundle forwards.
template <class Lane>
struct ScanScratch {
  Lane* values;
  Lane* partners;
  RunningTotal<Lane>* totals;

  static std::int64_t packs(const ScanPlan& plan) {
    return 2 * plan.block_packs() + plan.columns * packs_in<RunningTotal<Lane>>;
  }
  ScanScratch(const ScanPlan& plan, Lane* memory)
      : values(memory),
        partners(values + plan.block_packs()),
        totals(reinterpret_cast<RunningTotal<Lane>*>(partners + plan.block_packs())) {}

  /// From the bundle's entries in a table of pieces, if there is one.
  void start(const ScanPlan& plan, const ExpSum<Lane>* table, std::int64_t bundle) const {
    for (int column = 0; column < plan.columns; ++column) {
      totals[column] = RunningTotal<Lane>::from(table ? table[bundle * plan.columns + column]
                                                      : ExpSum<Lane>::empty());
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

  /// Calls `body(bundle, scratch)`.
  template <class Body>
  void for_each_bundle(const Body& body) const {
    context_.parallel_for(plan_.bundles, plan_.grain(),
                          [&](std::int64_t begin, std::int64_t end, int worker) {
                            Lane* scratch = tables() + (table_packs_ + worker * worker_packs_);
                            for (std::int64_t bundle = begin; bundle < end; ++bundle)
                              body(bundle, scratch);
                          });
  }

 private:
  const CpuContext& context_;
  const ScanPlan& plan_;
  std::int64_t table_packs_;
  std::int64_t worker_packs_;
  Workspace memory_;
};

/// Adds one block to the totals.
template <class T>
void add_block(const Bundle<T>& bundle, std::int64_t index, const T* x, bool mask_row_ends,
               const ScanScratch<PackFor<T>>& scratch) {
  using Lane = PackFor<T>;
  const Block block = bundle.block(index);
  bundle.read(scan_x, x, block, scratch.values);
  if (mask_row_ends) bundle.mask_row_ends(block, scratch.values);
  const auto add = block.columns == 1 ? total_block<true, Lane> : total_block<false, Lane>;
  add(scratch.values, block, scratch.totals, {{bundle.stream(scan_x, x, index + 1)}});
}

/// Fills `table` with the total of everything before each piece.
template <class T, class Lane>
void total_pieces(const ScanPlan& plan, const ScanWorkspace<Lane>& workspace, const T* x,
                  ExpSum<Lane>* table) {
  workspace.for_each_bundle([&](std::int64_t index, Lane* memory) {
    const Bundle<T> bundle(plan, index);
    const ScanScratch<Lane> scratch(plan, memory);
    scratch.start(plan, nullptr, index);
    for (std::int64_t block = 0; block < plan.blocks; ++block) {
      add_block(bundle, block, x, false, scratch);
    }
    for (int column = 0; column < plan.columns; ++column) {
      table[index * plan.columns + column] = scratch.totals[column].total;
    }
  });
  join_pieces(plan, table, false);
}

template <class T>
void run(Target /*target*/, const CpuContext& context, const LogcumsumexpProblem<T>& problem) {
  using Lane = PackFor<T>;
  const ScanPlan plan = plan_bundles(with_dy(problem), {Lane::width, context.threads(), false});
  const ScanWorkspace<Lane> workspace(context, plan, plan.table_size() * packs_in<ExpSum<Lane>>,
                                      ScanScratch<Lane>::packs(plan));
  auto* before = plan.pieces > 1 ? reinterpret_cast<ExpSum<Lane>*>(workspace.tables()) : nullptr;
  if (before) total_pieces(plan, workspace, problem.x, before);

  workspace.for_each_bundle([&](std::int64_t index, Lane* memory) {
    const Bundle<T> bundle(plan, index);
    const ScanScratch<Lane> scratch(plan, memory);
    scratch.start(plan, before, index);
    const bool single = bundle.columns() == 1;
    const auto scan =
        problem.exclusive
            ? (single ? scan_block<true, true, Lane> : scan_block<false, true, Lane>)
            : (single ? scan_block<true, false, Lane> : scan_block<false, false, Lane>);
    for (std::int64_t place = 0; place < plan.blocks; ++place) {
      const Block block = bundle.block(place);
      bundle.read(scan_x, problem.x, block, scratch.values);
      scan(scratch.values, scratch.partners, block, scratch.totals,
           {{bundle.stream(scan_x, problem.x, place + 1),
             bundle.stream(scan_output, problem.y, place)}});
      bundle.write(problem.y, block, scratch.values);
    }
  });
}
