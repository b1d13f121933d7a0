// The eigenpairs of one large tridiagonal matrix: tear it into small leaves, solve those with one
// in each lane, and merge them in pairs.

template <class R>
class DivideAndConquer {
  static constexpr int width = Pack<R>::width;

 public:
  DivideAndConquer(Arena& arena, int n)
      : n_(n),
        leaves_(static_cast<int>(
            std::bit_ceil(static_cast<unsigned>(ceil_div(n, tuning::max_leaf(n)))))),
        vectors_(Columns<R>::take(arena, n, n)),
        spare_(Columns<R>::take(arena, n, 2 * std::int64_t{n})),
        reals_(Columns<R>::take(arena, n + leaves_ * width, MergeArrays<R>::real_arrays)),
        integers_{arena.take<int>(std::int64_t{n} * MergeArrays<R>::integer_arrays), n} {}

  Columns<R> vectors() const { return vectors_; }
  /// Room for an n x n complex matrix, free after `solve`.
  Columns<R> spare() const { return spare_; }

  /// Replaces `diagonal` with the eigenvalues, in no order. Returns whether it converged.
  bool solve(const Team& team, R* diagonal, const R* off_diagonal) const {
    const R largest = max(largest_in(diagonal, n_), largest_in(off_diagonal, n_));
    // One bound for all levels keeps weights and gaps far from underflow. It is wider than the QL
    // sweeps' so that the poles that are left stay distinct after rounding.
    const R tolerance = 4 * deflation_threshold(largest);
    for (int leaf = 1; leaf < leaves_; ++leaf) {
      const int row = edge(leaf);
      diagonal[row - 1] -= abs(off_diagonal[row - 1]);
      diagonal[row] -= abs(off_diagonal[row - 1]);
    }

    std::atomic<bool> converged = true;
    constexpr int leaf_cycles = 20'000;
    team.for_each(static_cast<int>(ceil_div(leaves_, width)), leaf_cycles,
                  [&](int pack, const Team& alone) {
                    if (!solve_leaves(pack * width, diagonal, off_diagonal, largest, alone)) {
                      converged = false;
                    }
                  });
    for (int span = 2; span <= leaves_ && converged; span *= 2) {
      const int size = edge(span);
      team.share(leaves_ / span, product_cycles<R>(size, size, size / 2 + 100),
                 [&](int pair, const Team& crew) {
                   const int first = edge(pair * span);
                   const int middle = edge(pair * span + span / 2);
                   Merge<R> merge(arrays_at(pair, first, diagonal), middle - first,
                                  edge(pair * span + span) - first);
                   if (!merge.run(crew, off_diagonal[middle - 1], tolerance)) converged = false;
                 });
    }
    return converged;
  }

 private:
  int edge(int leaf) const { return static_cast<int>(std::int64_t{n_} * leaf / leaves_); }

  /// The merges of one level have no memory in common.
  MergeArrays<R> arrays_at(int pair, int first, R* values) const {
    return {values + first,
            vectors_.from(first, first),
            spare_.from(0, first),
            spare_.from(0, n_ + first),
            reals_.from(first + pair * width, 0),
            integers_.from(first, 0)};
  }

  /// A short leaf is padded with a row that nothing joins to it, and which so stays last.
  bool solve_leaves(int first_leaf, R* diagonal, const R* off_diagonal, R largest,
                    const Team& alone) const {
    const auto order = static_cast<int>(ceil_div(n_, leaves_));
    const int lanes = min(width, leaves_ - first_leaf);
    LaneTridiagonal<R> pack;
    pack.diagonal = alone.panel<Pack<R>>();
    pack.off_diagonal = pack.diagonal + order;
    pack.vectors = pack.off_diagonal + order;
    clear_entries(pack.diagonal, (order + 2) * order);
    for (int lane = 0; lane < lanes; ++lane) {
      const int first = edge(first_leaf + lane);
      const int rows = edge(first_leaf + lane + 1) - first;
      for (int row = 0; row < rows; ++row) {
        pack.diagonal[row].raw[lane] = diagonal[first + row];
        pack.off_diagonal[row].raw[lane] = row + 1 < rows ? off_diagonal[first + row] : 0;
        pack.vectors[row * order + row] = 1;
      }
    }
    // A leaf may be all rounding noise, too small to iterate on: judge it by the whole matrix.
    diagonalize_lanes(order, order, &pack, 1, largest);
    for (int lane = 0; lane < lanes; ++lane) {
      const int first = edge(first_leaf + lane);
      const int rows = edge(first_leaf + lane + 1) - first;
      for (int column = 0; column < rows; ++column) {
        diagonal[first + column] = pack.diagonal[column][lane];
        R* const vector = vectors_[first + column];
        clear_entries(vector, n_);
        for (int row = 0; row < rows; ++row) {
          vector[first + row] = pack.vectors[column * order + row][lane];
        }
      }
    }
    return all(pack.iteration.converged());
  }

  int n_;
  int leaves_;
  Columns<R> vectors_;
  Columns<R> spare_;
  Columns<R> reals_;
  Columns<int> integers_;
};
