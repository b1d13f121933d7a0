// The eigenvalues of one tridiagonal matrix, with an eigenvalue in each lane. Counts of the
// eigenvalues below a point narrow a bracket around each. The points come from a grid, then from
// bisection until the eigenvalue is alone in its bracket, and then from Newton's method.

/// Packs that are worked on side by side, to cover the latency of a division.
inline constexpr int bisected_packs = 4;

template <class R>
class Bisection {
  using Lane = Pack<R>;
  static constexpr int width = Lane::width;
  static constexpr int together = bisected_packs * width;

 public:
  Bisection(Arena& arena, int n)
      : n_(n),
        groups_(static_cast<int>(ceil_div(n, together))),
        grid_counts_(arena.take<R>(std::int64_t{groups_} * together)),
        couplings_(arena.take<R>(n)) {}

  /// `eigenvalues` has room for whole packs.
  void solve(const Team& team, const R* diagonal, const R* off_diagonal, R* eigenvalues) {
    diagonal_ = diagonal;
    R lowest = diagonal[0];
    R highest = diagonal[0];
    for (int row = 0; row < n_; ++row) {
      const R radius = abs(off_diagonal[row]) + (row > 0 ? abs(off_diagonal[row - 1]) : 0);
      lowest = min(lowest, diagonal[row] - radius);
      highest = max(highest, diagonal[row] + radius);
      couplings_[row] = off_diagonal[row] * off_diagonal[row];
    }
    // The largest eigenvalue is at least a third of Gershgorin's bound.
    resolution_ = floor_power_of_two(max(-lowest, highest)) * (Limits<R>::epsilon / 4);
    if (resolution_ == 0) return clear_entries(eigenvalues, n_);
    // Bisection from round numbers finds an eigenvalue such as 0 or 1 of a diagonal matrix exactly.
    const int points = groups_ * together;
    spacing_ = 2 * floor_power_of_two(
                       max((highest - lowest) / static_cast<R>(points - 4), 8 * resolution_));
    origin_ = static_cast<R>(static_cast<std::int64_t>(lowest / spacing_) - 2) * spacing_;

    const std::int64_t pass_cycles = std::int64_t{20} * n_;
    team.for_each(groups_, pass_cycles,
                  [&](int group, const Team& /*alone*/) { count_on_grid(group); });
    team.for_each(groups_, 10 * pass_cycles, [&](int group, const Team& /*alone*/) {
      find_group(group * together, eigenvalues);
    });
    for (int i = 1; i < n_; ++i) eigenvalues[i] = max(eigenvalues[i], eigenvalues[i - 1]);
  }

 private:
  struct Probe {
    Lane point;
    /// How many eigenvalues are under it.
    Lane count;
    /// The sum of 1 / (point - eigenvalue). A tiny pivot can spoil this, but not the count.
    Lane pull;
  };

  struct Bracket {
    Lane index;
    Lane lower;
    Lane upper;
    Lane lower_count;
    Lane upper_count;
    Lane last_move;
    Lane estimate;
    Mask<Lane> done;
  };

  /// The pivots of T - x I multiply to its determinant, and the negative ones are the count.
  [[gnu::noinline]] void evaluate(Probe (&probes)[bisected_packs]) const {
    Lane inverses[bisected_packs];
    Lane slopes[bisected_packs];  // of the logarithm of a pivot
#pragma GCC unroll 4
    for (int k = 0; k < bisected_packs; ++k)
      inverses[k] = slopes[k] = probes[k].count = probes[k].pull = 0;
    const R* const diagonal = diagonal_;
    const R* const couplings = couplings_;
    for (int row = n_ - 1; row >= 0; --row) {
      const Lane entry(diagonal[row]);
      const Lane coupling(couplings[row]);
#pragma GCC unroll 4
      for (int k = 0; k < bisected_packs; ++k) {
        const Lane pivot = mul_add(-coupling, inverses[k], entry - probes[k].point);
        const Lane slope = mul_add(coupling * inverses[k], slopes[k], Lane(-1));
        inverses[k] = Lane(1) / (pivot + copysign(Lane(negligible<R>), pivot));
        slopes[k] = slope * inverses[k];
        probes[k].pull += slopes[k];
        probes[k].count += select(inverses[k] < 0, Lane(1), Lane(0));
      }
    }
  }

  void count_on_grid(int group) const {
    Probe probes[bisected_packs];
    for (int k = 0; k < bisected_packs; ++k) {
      probes[k].point = (lane_indices<R>() + (group * together + k * width)) * spacing_ + origin_;
    }
    evaluate(probes);
    for (int k = 0; k < bisected_packs; ++k) {
      store(grid_counts_ + group * together + k * width, probes[k].count);
    }
  }

  /// Narrows the bracket by the probe, and moves that to the next point to try.
  GRADKERN_LANE void advance(Bracket& bracket, Probe& probe, bool newton_allowed) const {
    const Lane point = probe.point;
    const Mask<Lane> rising = probe.count <= bracket.index;
    bracket.lower = select(rising, point, bracket.lower);
    bracket.upper = select(rising, bracket.upper, point);
    bracket.lower_count = select(rising, probe.count, bracket.lower_count);
    bracket.upper_count = select(rising, bracket.upper_count, probe.count);
    const Lane middle = (bracket.lower + bracket.upper) * R{0.5};
    const Lane span = bracket.upper - bracket.lower;

    // Aiming past Newton's target by its rounding noise closes the bracket from both sides.
    const Lane noise = mul_add(abs(point), Lane(Limits<R>::epsilon), Lane(2 * resolution_));
    const Lane move = Lane(-1) / probe.pull;
    const Lane target = point + move;
    const Lane beyond = target + select(rising, noise, -noise);
    const Mask<Lane> alone = bracket.upper_count - bracket.lower_count == 1;
    const Mask<Lane> newton = Mask<Lane>(newton_allowed) && alone && bracket.lower < beyond &&
                              beyond < bracket.upper &&
                              abs(move) <= bracket.last_move * R{0.5} + noise * 2;
    probe.point = select(newton, beyond, middle);
    bracket.last_move = abs(probe.point - point);

    const Mask<Lane> pinned =
        alone && span <= noise * 4 && bracket.lower <= target && target <= bracket.upper;
    const Lane estimate = select(abs(target) < resolution_, Lane(0), target);
    bracket.estimate =
        select(bracket.done, bracket.estimate, select(pinned, estimate, bracket.lower));
    bracket.done = bracket.done || pinned || span <= resolution_ || middle <= bracket.lower ||
                   middle >= bracket.upper;
  }

  void find_group(int first, R* eigenvalues) const {
    // Six usually do. From here on each step halves the bracket, which bounds their number.
    constexpr int max_newton_steps = Limits<R>::mantissa_width;
    Bracket brackets[bisected_packs];
    Probe probes[bisected_packs];
    const int last_cell = groups_ * together - 1;
    for (int k = 0, cell = 0; k < bisected_packs; ++k) {
      Bracket& bracket = brackets[k];
      for (int lane = 0; lane < width; ++lane) {
        const auto index = static_cast<R>(min(first + k * width + lane, n_ - 1));
        while (cell < last_cell && grid_counts_[cell + 1] <= index) ++cell;
        bracket.index.raw[lane] = index;
        bracket.lower.raw[lane] = origin_ + static_cast<R>(cell) * spacing_;
        bracket.lower_count.raw[lane] = grid_counts_[cell];
        bracket.upper_count.raw[lane] =
            cell < last_cell ? grid_counts_[cell + 1] : static_cast<R>(n_);
      }
      bracket.upper = bracket.lower + spacing_;
      bracket.last_move = 2 * spacing_;
      bracket.estimate = 0;
      bracket.done = Mask<Lane>(false);
      probes[k].point = bracket.lower + spacing_ / 2;
    }
    for (int step = 0, done = 0; done < bisected_packs; ++step) {
      evaluate(probes);
      done = 0;
      for (int k = 0; k < bisected_packs; ++k) {
        advance(brackets[k], probes[k], step < max_newton_steps);
        done += all(brackets[k].done) ? 1 : 0;
      }
    }
    for (int k = 0; k < bisected_packs && first + k * width < n_; ++k) {
      store(eigenvalues + first + k * width, brackets[k].estimate);
    }
  }

  int n_;
  int groups_;
  /// The counts at `origin_` plus each multiple of `spacing_`.
  R* grid_counts_;
  /// The squares of the off-diagonal.
  R* couplings_;
  const R* diagonal_ = nullptr;
  R resolution_ = 0;
  R origin_ = 0;
  R spacing_ = 0;
};
