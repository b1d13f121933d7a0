// The gradient on a tile of packs. The forward pass turns x and dy into the tape, in place, and the
// backward pass turns dy's buffer into dx.

template <class Lane>
struct Tape {
  Lane* x;
  /// Has one more step, for the quotients that an exclusive scan hands to the tile before.
  Lane* dy;
  bool exclusive;
};

/// What the backward pass must handle: one shift in each row, shifts that move, or wide sums too.
enum class TapeKind : std::uint8_t { fixed_shift, moving_shift, wide };

template <class Lane>
struct RecordRows : Exponentials {
  Tape<Lane> tape;
  const Prefetcher<Lane::width>& next_x;
  const Prefetcher<Lane::width>& next_dy;
  /// Each dy of an exclusive scan belongs to the total one step earlier.
  const Lane* inclusive_dy;
  Lane largest_dy;
  bool fixed_shift;

  GRADKERN_LANE void process(RunningTotal<Lane>& total, const TileRow& row) {
    Lane& past_end = tape.dy[row.at(row.steps).pack];
    Lane prefix_quotient(0);
    if (tape.exclusive) {
      const Lane sum = total.sum.value();
      prefix_quotient = select(sum > 0, divide_by_sum(tape.dy[row.first], sum), Lane(0));
      largest_dy = max(abs(prefix_quotient), largest_dy);
      past_end = 0;
    }
    fixed_shift &= add_row(total, tape.x, row, *this);
    if (tape.exclusive) past_end = prefix_quotient;
  }
  GRADKERN_LANE void visit(PackIndex at, const Rebase<Lane>& move, const ExpSum<Lane>& total) {
    next_x.fetch(at);
    next_dy.fetch(at);
    const Lane dy = inclusive_dy[at.pack];
    largest_dy = max(abs(dy), largest_dy);
    const TapeEntry<Lane> entry = tape_entry(total, move, tape.x[at.pack], dy);
    tape.x[at.pack] = entry.signed_factor;
    tape.dy[at.pack] = entry.quotient;
  }
};

template <class Lane>
[[gnu::noinline]] TapeKind record_tile(const ScanTile& tile, const Tape<Lane>& tape,
                                       RunningTotal<Lane>* carries,
                                       const Prefetcher<Lane::width>& __restrict next_x,
                                       const Prefetcher<Lane::width>& __restrict next_dy) {
  RecordRows<Lane> rows{
      {}, tape, next_x, next_dy, tape.dy + (tape.exclusive ? tile.columns : 0), Lane(0), true};
  for_each_row(tile, carries, rows);
  if (any(WideSum<Lane>::needed_for(rows.largest_dy))) return TapeKind::wide;
  return rows.fixed_shift ? TapeKind::fixed_shift : TapeKind::moving_shift;
}

/// An adjoint, at the shift that the total had at the same step.
template <class Lane>
using RunningAdjoint = RunningSum<WideSum<Lane>>;

/// A lane gets the same bits from every `Kind` that can handle it.
template <class Lane, TapeKind Kind>
struct BackwardRows {
  static constexpr bool wide = Kind == TapeKind::wide;
  Tape<Lane> tape;
  const Prefetcher<Lane::width>& next;

  GRADKERN_LANE void process(RunningAdjoint<Lane>& adjoint, const TileRow& row) {
    for (std::int64_t step = row.steps; step > 0;) {
      const std::int64_t begin = std::max<std::int64_t>(step - scan_tuning::subtile_steps, 0);
      while (step > begin) step_over(adjoint, row.at(--step));
      if (step == 0 && tape.exclusive) {
        adjoint.recent = adjoint.recent + WideSum<Lane>::of(tape.dy[row.at(row.steps).pack]);
      }
      adjoint.compensate();
      if constexpr (!wide) adjoint.earlier.huge = adjoint.recent.huge = 0;
    }
  }

  GRADKERN_LANE void step_over(RunningAdjoint<Lane>& adjoint, PackIndex at) {
    next.fetch(at);
    const TapeEntry<Lane> entry{tape.x[at.pack], tape.dy[at.pack]};
    if constexpr (wide) {
      adjoint.recent = adjoint.recent + WideSum<Lane>::of(entry.quotient);
    } else {
      adjoint.recent.small += entry.quotient;
    }
    const Rebase<Lane> move = Kind == TapeKind::fixed_shift
                                  ? Rebase<Lane>{Mask<Lane>(false), entry.signed_factor}
                                  : entry.rebasing();
    tape.dy[at.pack] = gradient_of<wide>(entry, move.other_weight(), adjoint.value());
    adjoint.scale(move.own_weight());
  }
};

template <TapeKind Kind, class Lane>
[[gnu::noinline]] void backward_tile(const ScanTile& tile, const Tape<Lane>& tape,
                                     RunningAdjoint<Lane>* adjoints,
                                     const Prefetcher<Lane::width>& __restrict next) {
  BackwardRows<Lane, Kind> rows{tape, next};
  for_each_row(tile, adjoints, rows);
}
