// Reduces one large Hermitian matrix to real tridiagonal form. As in lane_tridiagonal.inl, the
// upper triangle is reduced from its last column.

/// Reflections that are put off and applied to the matrix as one product. More would speed up that
/// product, but each column must first catch up with them on one thread.
inline constexpr int deferred_reflections = 16;
/// The most pieces that threads divide a matrix-vector product into.
inline constexpr int max_vector_pieces = 16;

template <class E>
class BlockedReduction {
  using R = LaneOf<E>;

 public:
  BlockedReduction(Arena& arena, int n)
      : n_(n),
        padded_(static_cast<int>(round_up(n, max(width_of<E>, column_group)))),
        a_(Columns<E>::take(arena, padded_, round_up(n, column_group))),
        taus_(arena.take<E>(n)),
        deferred_(Columns<E>::take(arena, padded_, 2 * deferred_reflections)),
        partners_(Columns<E>::take(arena, 2 * deferred_reflections, n)),
        pieces_(Columns<E>::take(arena, padded_, max_vector_pieces)) {}

  /// After `reduce`, column i holds the u of the reflector with `taus()[i]`, for i from 1.
  Columns<E> matrix() const { return a_; }
  const E* taus() const { return taus_; }

  /// Takes the lower triangle of `from`. Returns its largest part, or NaN if one is not finite.
  R read(const Team& team, StridedMatrix<const E> from, bool conjugate) const {
    const StridedMatrix<const E> upper = from.transposed();
    R* const largest = as_parts(pieces_[0]);
    clear_entries(a_[n_], (round_up(n_, column_group) - n_) * a_.stride);
    for_each_strip(team, n_, [&](int first, int columns) {
      copy_block(first, columns, a_.from(0, first).writable(), block_at(upper, 0, first),
                 !conjugate);
      for (int column = first; column < first + columns; ++column) {
        clear_entries(a_[column] + column, padded_ - column);
        copy_block(column + 1 - first, 1, a_.from(first, column).writable(),
                   block_at(upper, first, column), !conjugate);
        a_[column][column] = make_entry<E>(real(a_[column][column]));
        largest[column] = largest_in(a_[column], column + 1);
      }
    });
    return largest_in(largest, n_);
  }

  /// `off_diagonal[i]` joins rows i and i + 1, and its last entry is 0.
  void reduce(const Team& team, R scale, R* diagonal, R* off_diagonal) const {
    for_each_strip(team, n_, [&](int first, int columns) {
      for (int column = first; column < first + columns; ++column) {
        scale_vector(column + 1, a_[column], make_entry<E>(scale));
      }
    });
    off_diagonal[n_ - 1] = 0;
    for (int size = n_; size > 1;) {
      const int count = min(deferred_reflections, size - 1);
      for (int done = 0; done < count; ++done) {
        const int column = --size;
        catch_up(column, done);
        diagonal[column] = real(a_[column][column]);
        off_diagonal[column - 1] = make_column_reflector(column);
        defer_reflection(team, column, done);
      }
      apply_deferred(team, size, count);
    }
    diagonal[0] = real(a_[0][0]);
  }

 private:
  // The true matrix is a_ less u q^H + q u^H for each deferred reflection. The u spread left
  // from the middle of deferred_ and the q right, so reversing the columns pairs them up.
  Columns<E> deferred(int count) const { return deferred_.from(0, deferred_reflections - count); }

  void catch_up(int column, int done) const {
    E weights[2 * deferred_reflections];
    for (int k = 0; k < 2 * done; ++k) weights[k] = conj(deferred(done)[2 * done - 1 - k][column]);
    subtract_combination(column + 1, a_[column], deferred(done), weights, 2 * done);
  }

  /// Returns the off-diagonal entry that is left.
  R make_column_reflector(int column) const {
    E* const u = a_[column];
    const E head = u[column - 1];
    clear_entries(u + column - 1, padded_ - column + 1);
    E tail_squared;
    project(column, &tail_squared, a_.from(0, column), u, 1);
    const Reflector<E> reflector = make_reflector(head, real(tail_squared));
    scale_vector(column, u, reflector.tail_scale);
    u[column - 1] = make_entry<E>(1);
    taus_[column] = reflector.tau;
    return reflector.beta;
  }

  void defer_reflection(const Team& team, int size, int done) const {
    const E* const u = a_[size];
    E* const q = deferred(done)[2 * done];
    copy_entries(deferred(done + 1)[0], u, padded_);
    multiply_by_stale_matrix(team, size, u, q);

    E weights[2 * deferred_reflections];
    project(size, weights, deferred(done), u, 2 * done);
    for (int k = 0; k < done; ++k) std::swap(weights[k], weights[2 * done - 1 - k]);
    subtract_combination(size, q, deferred(done), weights, 2 * done);
    clear_entries(q + size, padded_ - size);

    scale_vector(size, q, taus_[size]);
    project(size, weights, deferred(done).from(0, 2 * done), u, 1);
    weights[0] = make_entry<E>(-reflection_correction(taus_[size], weights[0]));
    subtract_combination(size, q, a_.from(0, size), weights, 1);
  }

  /// p = A u on the leading `size` rows and columns. This reads the whole triangle for each column,
  /// so it takes most of the time. Its pieces have equal areas, and depend on `size` alone.
  void multiply_by_stale_matrix(const Team& team, int size, const E* u, E* p) const {
    // A core reads about a pack in a cycle, and a piece must be worth handing to another.
    // Each also costs a vector to add up, so they grow slower than the work.
    const std::int64_t cycles = std::int64_t{size} * size * parts_of<E> / (2 * width_of<E>);
    int pieces = 1;
    for (std::int64_t enough = 8'000; pieces < max_vector_pieces && cycles >= enough; enough *= 3) {
      pieces *= 2;
    }
    const auto edge = [&](int piece) {
      const double share = sqrt(static_cast<double>(piece) / pieces);
      return static_cast<int>(round_up(static_cast<int>(size * share), column_group));
    };
    // The last piece reaches every row, so it sums into p.
    team.for_each(pieces, cycles, [&](int piece, const Team& /*alone*/) {
      E* const sum = piece + 1 == pieces ? p : pieces_[piece];
      clear_entries(sum, round_up(size, max(width_of<E>, column_group)));
      const int end = edge(piece + 1);
      for (int first = edge(piece); first < end; first += column_group) {
        add_column_group(a_, first, u, sum);
      }
    });
    E minus_ones[max_vector_pieces];
    for (int piece = 0; piece + 1 < pieces; ++piece) minus_ones[piece] = make_entry<E>(-1);
    subtract_combination(size, p, pieces_, minus_ones, pieces - 1);
  }

  void apply_deferred(const Team& team, int size, int count) const {
    const StridedMatrix<const E> reversed_rows{deferred(count)[2 * count - 1], -deferred_.stride,
                                               1};
    copy_block(2 * count, size, partners_.writable(), reversed_rows);
    multiply<E>(team, {.rows = size,
                       .columns = size,
                       .depth = 2 * count,
                       .a = deferred(count).view(),
                       .b = partners_.as_const(),
                       .c = a_,
                       .update = Update::subtract,
                       .conjugate_b = true,
                       .upper = true});
  }

  int n_;
  int padded_;
  Columns<E> a_;
  E* taus_;
  Columns<E> deferred_;
  Columns<E> partners_;
  Columns<E> pieces_;
};
