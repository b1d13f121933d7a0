// Diagonalises one real tridiagonal matrix per lane.
//
// What the other lanes need can change only the sign of a lane's zeros, and lane_finish.inl makes
// those positive. So no matrix's bits depend on the others.

/// Implicit QL sweeps over each lane's tridiagonal matrix. A sweep takes its shift from the lane's
/// first unreduced block, and starts afresh above each negligible off-diagonal entry. The caller
/// drives the steps, so that it can interleave those of several matrices.
template <class Lane>
class QlIteration {
 public:
  GRADKERN_LANE void reset(int n, const Lane* diagonal, const Lane* off_diagonal, Lane largest) {
    for (int row = 0; row < n; ++row) {
      largest = max(largest, max(abs(diagonal[row]), abs(off_diagonal[row])));
    }
    threshold_ = deflation_threshold(largest);
    converged_ = Mask<Lane>(false);
    first_row_ = 0;
  }

  GRADKERN_LANE void start_sweep(int n, const Lane* diagonal, const Lane* off_diagonal) {
    Lane top(0);
    Lane second(0);
    Lane coupling(1);
    Mask<Lane> searching = !converged_;
    for (int row = first_row_; row < n - 1 && any(searching); ++row) {
      const Mask<Lane> found = searching && abs(off_diagonal[row]) > threshold_;
      top = select(found, diagonal[row], top);
      second = select(found, diagonal[row + 1], second);
      coupling = select(found, off_diagonal[row], coupling);
      searching = searching && !found;
      first_row_ += row == first_row_ && !any(found) ? 1 : 0;
    }
    converged_ = converged_ || searching;
    if (all(converged_)) {
      first_row_ = n;
      return;
    }
    top_ = top;
    top_less_shift_ = QlSweep<Lane>::start(top, second, coupling, top).off_diagonal;
    rotation_ = {Lane(1), Lane(1)};
    chasing_ = Mask<Lane>(false);
  }

  /// A sweep is a step for each row from n - 2 down to this one, which is n once all have
  /// converged.
  GRADKERN_LANE int first_row() const { return first_row_; }
  GRADKERN_LANE Mask<Lane> converged() const { return converged_; }

  /// Returns the rotation of eigenvectors `row` and `row + 1`.
  GRADKERN_LANE Rotation<Lane> step(int row, Lane* diagonal, Lane* off_diagonal) {
    const Mask<Lane> joined = abs(off_diagonal[row]) > threshold_;
    const Lane below = diagonal[row + 1];
    const Lane off_below = off_diagonal[row + 1];
    QlSweep<Lane> sweep{rotation_, below,
                        select(chasing_, off_below, (below - top_) + top_less_shift_)};
    const auto finished = sweep.step(diagonal[row], select(joined, off_diagonal[row], Lane(0)));
    diagonal[row + 1] = select(joined, finished.diagonal, below);
    off_diagonal[row + 1] = select(joined && chasing_, finished.off_diagonal, off_below);
    diagonal[row] = sweep.diagonal;
    off_diagonal[row] = sweep.off_diagonal;  // 0, like the sine, unless joined
    chasing_ = joined;
    rotation_ = {select(joined, sweep.rotation.cosine, Lane(1)),
                 select(joined, sweep.rotation.sine, Lane(1))};
    return {rotation_.cosine, sweep.rotation.sine};
  }

 private:
  Lane threshold_;
  Lane top_;
  Lane top_less_shift_;
  Rotation<Lane> rotation_;
  /// Whether the step before left a bulge.
  Mask<Lane> chasing_;
  Mask<Lane> converged_;
  int first_row_;
};

/// Turns the column of `rows` entries at `left` and the one after it.
template <class E, class Lane>
GRADKERN_LANE void rotate_columns(int rows, E* left, Rotation<Lane> rotation) {
  for (int row = 0; row < rows; ++row) {
    E x = left[row];
    E y = left[rows + row];
    rotation.apply(x, y);
    left[row] = x;
    left[rows + row] = y;
  }
}

/// A tridiagonal matrix per lane, and the column-major matrix that its rotations are applied to.
template <class R>
struct LaneTridiagonal {
  Pack<R>* diagonal;
  /// Entry i joins rows i and i + 1. The last is 0.
  Pack<R>* off_diagonal;
  Pack<R>* vectors;
  QlIteration<Pack<R>> iteration;
};

/// Solves `count` packs of matrices in step, because each step waits some 50 cycles for the one
/// before it. `vector_rows` is 0 if there are no vectors, and counts a complex entry twice.
/// `largest` is the largest entry of a matrix that these are part of.
template <class R>
[[gnu::noinline]] void diagonalize_lanes(int n, int vector_rows, LaneTridiagonal<R>* packs,
                                         int count, R largest = 0) {
  LaneTridiagonal<R>* const end = packs + count;
  for (auto* pack = packs; pack != end; ++pack) {
    pack->iteration.reset(n, pack->diagonal, pack->off_diagonal, largest);
  }
  for (int sweeps = 0;; ++sweeps) {
    int first_row = n;
    for (auto* pack = packs; pack != end; ++pack) {
      pack->iteration.start_sweep(n, pack->diagonal, pack->off_diagonal);
      first_row = min(first_row, pack->iteration.first_row());
    }
    if (first_row == n || sweeps == max_sweeps_per_eigenvalue * n) return;
    // Each rotation waits for a step, so that it runs while the next root and division do.
    Rotation<Pack<R>> rotation{1, 0};
    Pack<R>* columns = nullptr;
    for (int row = n - 2; row >= first_row; --row) {
      for (auto* pack = packs; pack != end; ++pack) {
        if (row < pack->iteration.first_row()) continue;
        const auto next = pack->iteration.step(row, pack->diagonal, pack->off_diagonal);
        if (columns != nullptr) rotate_columns(vector_rows, columns, rotation);
        rotation = next;
        columns = pack->vectors + row * vector_rows;
      }
    }
    if (columns != nullptr) rotate_columns(vector_rows, columns, rotation);
  }
}
