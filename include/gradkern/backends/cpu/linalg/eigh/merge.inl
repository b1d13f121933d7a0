// One step of divide and conquer: the eigenpairs of a tridiagonal matrix from those of its halves.

/// order[k] is the index of the k-th smallest value. Counting is quadratic, but so is a merge, and
/// it has no branch to mispredict.
template <class R>
[[gnu::noinline]] void find_order(int count, const R* values, int* order) {
  using Int = SignedBits<R>;
  constexpr int width = Pack<R>::width;
  for (int i = 0; i < count; ++i) order[i] = -1;
  for (int first = 0; first < count; first += width) {
    const int lanes = min(width, count - first);
    const Pack<R> own = load_first(values + first, lanes);
    Pack<Int> smaller(0);
    for (int j = 0; j < count; ++j) smaller -= Pack<Int>((own > values[j]).raw);
    for (int lane = 0; lane < lanes; ++lane) {
      Int place = smaller[lane];
      while (order[place] >= 0) ++place;  // behind its equals
      order[place] = first + lane;
    }
  }
}

/// The halves of the rows in which an eigenvector may be non-zero.
enum Support : int { top_half = 1, bottom_half = 2, both_halves = 3 };

/// The memory of one merge. Each array has an entry for each of its columns, and a pack to spare.
template <class R>
struct MergeArrays {
  static constexpr int real_arrays = 7;
  static constexpr int integer_arrays = 3;
  /// The eigenvalues and eigenvectors: of the halves, and then of the whole.
  R* values;
  Columns<R> vectors;
  Columns<R> kept_vectors;
  Columns<R> secular_vectors;
  Columns<R> reals;
  Columns<int> integers;
};

/// T = diag(T1, T2) + |coupling| y y^T, where y is 1 in T1's last row and the coupling's sign in
/// T2's first. In the halves' eigenvectors, that is a diagonal matrix plus z z^T.
template <class R>
class Merge {
 public:
  Merge(const MergeArrays<R>& arrays, int top_rows, int size)
      : arrays_(arrays),
        top_rows_(top_rows),
        size_(size),
        z_(arrays.reals[0]),
        equation_{0, arrays.reals[1], arrays.reals[2], arrays.reals[3], arrays.reals[4]},
        grouped_poles_(arrays.reals[5]),
        grouped_weights_(arrays.reals[6]),
        kept_(arrays.integers[0]),
        support_(arrays.integers[1]),
        grouped_(arrays.integers[2]) {}

  /// A change of up to `tolerance` in the matrix is of no account. Returns whether it converged.
  bool run(const Team& team, R coupling, R tolerance) {
    const R length = sqrt(abs(coupling));
    for (int column = 0; column < size_; ++column) {
      const bool top = column < top_rows_;
      z_[column] = top ? arrays_.vectors[column][top_rows_ - 1] * length
                       : arrays_.vectors[column][top_rows_] * copysign(length, coupling);
      support_[column] = top ? top_half : bottom_half;
    }
    deflate(length, tolerance);
    if (equation_.count == 0) return true;
    set_kept_columns_aside(team);
    // The squares of z sum to twice the coupling, which bounds the last root's offset.
    if (!solve_secular_equation(team, 3 * abs(coupling))) return false;
    combine(team, 0, top_rows_, 0, equation_.count - bottom_only_);
    combine(team, top_rows_, size_ - top_rows_, top_only_, equation_.count - top_only_);
    return true;
  }

 private:
  /// Lists in `kept_`, by ascending value, the columns that are not eigenvectors already.
  void deflate(R length, R tolerance) {
    int* const order = grouped_;
    find_order(size_, arrays_.values, order);
    int count = 0;
    for (int rank = 0; rank < size_; ++rank) {
      const int column = order[rank];
      if (abs(z_[column]) * length <= tolerance) {
        support_[column] = 0;
        continue;
      }
      if (count > 0 && absorb(kept_[count - 1], column, tolerance)) --count;
      kept_[count++] = column;
    }
    equation_.count = count;
  }

  /// If two values are close enough, turns their vectors so that `left` loses its weight.
  bool absorb(int left, int right, R tolerance) {
    R* const values = arrays_.values;
    const R squared = z_[left] * z_[left] + z_[right] * z_[right];
    const R gap = values[right] - values[left];
    if (abs(gap * z_[left] * z_[right]) > tolerance * squared) return false;
    const R weight = sqrt(squared);
    const Rotation<Pack<R>> rotation{z_[right] / weight, z_[left] / weight};
    for (int row = 0; row < size_; row += Pack<R>::width) {
      const int lanes = min(Pack<R>::width, size_ - row);
      Pack<R> x = load_first(arrays_.vectors[left] + row, lanes);
      Pack<R> y = load_first(arrays_.vectors[right] + row, lanes);
      rotation.apply(x, y);
      store_first(arrays_.vectors[left] + row, lanes, x);
      store_first(arrays_.vectors[right] + row, lanes, y);
    }
    const R moved = gap * rotation.sine[0] * rotation.sine[0];
    values[right] = max(values[right] - moved, values[left]);
    values[left] += moved;
    z_[right] = weight;
    support_[right] |= std::exchange(support_[left], 0);
    return true;
  }

  /// Copies them out, grouped by support so that the products can skip the zeros, and moves the
  /// deflated columns behind the places of the new ones.
  void set_kept_columns_aside(const Team& team) {
    const int count = equation_.count;
    for (int k = 0; k < count; ++k) {
      top_only_ += support_[kept_[k]] == top_half ? 1 : 0;
      bottom_only_ += support_[kept_[k]] == bottom_half ? 1 : 0;
    }
    int next_place[] = {0, 0, count - bottom_only_, top_only_};  // by support
    for (int k = 0; k < count; ++k) {
      const int column = kept_[k];
      const int place = next_place[support_[column]]++;
      grouped_[place] = column;
      equation_.poles[k] = grouped_poles_[place] = arrays_.values[column];
      equation_.weights[k] = grouped_weights_[place] = z_[column];
    }
    // The lanes past the end count for nothing, but garbage there could be slow.
    store(equation_.poles + count, 0);
    store(grouped_poles_ + count, 0);
    store(grouped_weights_ + count, 0);
    team.for_each(count, size_ / 4, [&](int place, const Team& /*alone*/) {
      copy_entries(arrays_.kept_vectors[place], arrays_.vectors[grouped_[place]], size_);
    });
    for (int column = 0, vacant = count; column < count; ++column) {
      if (support_[column] != 0) continue;
      while (support_[vacant] == 0) ++vacant;
      copy_entries(arrays_.vectors[vacant], arrays_.vectors[column], size_);
      arrays_.values[vacant++] = arrays_.values[column];
    }
  }

  bool solve_secular_equation(const Team& team, R reach) const {
    constexpr int width = Pack<R>::width;
    const int count = equation_.count;
    const auto packs = static_cast<int>(ceil_div(count, width));
    // Each term of a sum costs a division of about five cycles.
    const std::int64_t sum_cycles = std::int64_t{5} * count;
    std::atomic<bool> converged = true;
    team.for_each(packs, 6 * sum_cycles, [&](int pack, const Team& /*alone*/) {
      if (!find_secular_roots(equation_, pack * width, reach)) converged = false;
    });
    team.for_each(packs, sum_cycles, [&](int pack, const Team& /*alone*/) {
      R* const weights = grouped_weights_ + pack * width;
      store(weights, exact_weights(equation_, load(grouped_poles_ + pack * width), load(weights)));
    });
    team.for_each(count, sum_cycles / width, [&](int root, const Team& /*alone*/) {
      secular_eigenvector(equation_, root, grouped_poles_, grouped_weights_,
                          arrays_.secular_vectors[root]);
      arrays_.values[root] = equation_.origins[root] + equation_.offsets[root];
    });
    return converged;
  }

  /// Some rows of the new eigenvectors, from the `depth` kept columns that are non-zero there.
  void combine(const Team& team, int first_row, int rows, int first_kept, int depth) const {
    const Columns<R> result = arrays_.vectors.from(first_row, 0);
    if (depth == 0) {
      for (int column = 0; column < equation_.count; ++column) clear_entries(result[column], rows);
      return;
    }
    multiply<R>(team, {.rows = rows,
                       .columns = equation_.count,
                       .depth = depth,
                       .a = arrays_.kept_vectors.from(first_row, first_kept),
                       .b = arrays_.secular_vectors.from(first_kept, 0),
                       .c = result});
  }

  MergeArrays<R> arrays_;
  int top_rows_;
  int size_;
  R* z_;
  SecularEquation<R> equation_;
  R* grouped_poles_;
  R* grouped_weights_;
  int* kept_;
  /// A `Support` for each column, or 0 once it is deflated.
  int* support_;
  int* grouped_;
  int top_only_ = 0;
  int bottom_only_ = 0;
};
