// The gradient on a block of packs. The walk forwards turns x and dy into footprints, in place, and
// the walk back turns dy's buffer into dx.

template <class Lane>
struct Trail {
  Lane* x;
  /// With one more step, for the quotients that an exclusive scan hands to the block before.
  Lane* dy;
  bool exclusive;
};

/// What the walk back must be ready for: one shift in each row, shifts that move, or wide sums too.
enum class Terrain : std::uint8_t { calm, shifting, wide };

template <class Lane>
struct Laying : Exponentials {
  Trail<Lane> trail;
  const Lookahead<Lane::width>& next_x;
  const Lookahead<Lane::width>& next_dy;
  /// Each dy of an exclusive scan belongs to the total one step earlier.
  const Lane* inclusive_dy;
  Lane largest_dy;
  bool calm;

  GRADKERN_LANE void take(RunningTotal<Lane>& total, const Row& row) {
    Lane& past_end = trail.dy[row.at(row.steps).pack];
    Lane overhang(0);
    if (trail.exclusive) {
      const Lane sum = total.sum.value();
      overhang = select(sum > 0, divide_by_sum(trail.dy[row.first], sum), Lane(0));
      largest_dy = max(abs(overhang), largest_dy);
      past_end = 0;
    }
    calm &= add_row(total, trail.x, row, *this);
    if (trail.exclusive) past_end = overhang;
  }
  GRADKERN_LANE void visit(Place place, const Rebase<Lane>& move, const ExpSum<Lane>& total) {
    next_x.fetch(place);
    next_dy.fetch(place);
    const Lane dy = inclusive_dy[place.pack];
    largest_dy = max(abs(dy), largest_dy);
    const Footprint<Lane> print = footprint(total, move, trail.x[place.pack], dy);
    trail.x[place.pack] = print.link;
    trail.dy[place.pack] = print.quotient;
  }
};

template <class Lane>
[[gnu::noinline]] Terrain lay_trail(const Block& block, const Trail<Lane>& trail,
                                    RunningTotal<Lane>* totals,
                                    const Lookahead<Lane::width>& __restrict next_x,
                                    const Lookahead<Lane::width>& __restrict next_dy) {
  Laying<Lane> walk{
      {}, trail, next_x, next_dy, trail.dy + (trail.exclusive ? block.columns : 0), Lane(0), true};
  for_each_row(block, totals, walk);
  if (any(WideSum<Lane>::needed_for(walk.largest_dy))) return Terrain::wide;
  return walk.calm ? Terrain::calm : Terrain::shifting;
}

/// An adjoint, at the shift that the total had at the same place.
template <class Lane>
using RunningAdjoint = RunningSum<WideSum<Lane>>;

/// Every form gives the same bits in the lanes that a simpler one would serve.
template <class Lane, Terrain Worst>
struct Retracing {
  static constexpr bool wide = Worst == Terrain::wide;
  Trail<Lane> trail;
  const Lookahead<Lane::width>& ahead;

  GRADKERN_LANE void take(RunningAdjoint<Lane>& adjoint, const Row& row) {
    for (std::int64_t step = row.steps; step > 0;) {
      const std::int64_t begin = std::max<std::int64_t>(step - scan_tuning::stretch_steps, 0);
      while (step > begin) pass(adjoint, row.at(--step));
      if (step == 0 && trail.exclusive) {
        adjoint.recent = adjoint.recent + WideSum<Lane>::of(trail.dy[row.at(row.steps).pack]);
      }
      adjoint.settle();
      if constexpr (!wide) adjoint.settled.huge = adjoint.recent.huge = 0;
    }
  }

  GRADKERN_LANE void pass(RunningAdjoint<Lane>& adjoint, Place place) {
    ahead.fetch(place);
    const Footprint<Lane> print{trail.x[place.pack], trail.dy[place.pack]};
    if constexpr (wide) {
      adjoint.recent = adjoint.recent + WideSum<Lane>::of(print.quotient);
    } else {
      adjoint.recent.small += print.quotient;
    }
    const Rebase<Lane> move =
        Worst == Terrain::calm ? Rebase<Lane>{Mask<Lane>(false), print.link} : print.step();
    trail.dy[place.pack] = gradient_of<wide>(print, move.other_weight(), adjoint.value());
    adjoint.scale(move.own_weight());
  }
};

template <Terrain Worst, class Lane>
[[gnu::noinline]] void retrace(const Block& block, const Trail<Lane>& trail,
                               RunningAdjoint<Lane>* adjoints,
                               const Lookahead<Lane::width>& __restrict ahead) {
  Retracing<Lane, Worst> walk{trail, ahead};
  for_each_row(block, adjoints, walk);
}
