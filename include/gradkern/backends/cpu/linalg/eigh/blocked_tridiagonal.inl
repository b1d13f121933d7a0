// Reduces one large Hermitian matrix to real tridiagonal form. As in lane_tridiagonal.inl, the
// upper triangle is reduced from its last column.
//
// Each column takes a pass over the triangle, for a matrix-vector product. While the triangle is
// large, that pass only reads, and reflections are put off and applied in blocks. Then each pass
// also applies the reflection before it, which is the same arithmetic with less overhead.

template <class E>
class BlockedReduction {
  using R = LaneOf<E>;

 public:
  BlockedReduction(Arena& arena, int n)
      : n_(n),
        padded_(static_cast<int>(round_up(n, max(width_of<E>, column_group)))),
        a_(Columns<E>::take(arena, padded_, round_up(n, column_group))),
        taus_(arena.take<E>(n)),
        deferred_(Columns<E>::take(arena, padded_, 2 * tuning::deferred_reflections)),
        chunks_(Columns<E>::take(arena, padded_, tuning::max_vector_chunks)) {}

  /// After `reduce`, column i holds the u of the reflector with `taus()[i]`, for i from 1.
  Columns<E> matrix() const { return a_; }
  const E* taus() const { return taus_; }

  /// Takes the lower triangle of `from`. Returns its largest part, or NaN if one is not finite.
  R read(const Team& team, StridedMatrix<const E> from, bool conjugate) const {
    const StridedMatrix<const E> upper = from.transposed();
    R* const largest = as_parts(chunks_[0]);
    clear_entries(a_[n_], (round_up(n_, column_group) - n_) * a_.stride);
    for_each_strip(team, n_, [&](int first, int columns) {
      const auto entries = static_cast<int>(columns * a_.stride);
      clear_entries(a_[first], entries);
      copy_block(first, columns, a_.from(0, first).writable(), block_at(upper, 0, first),
                 !conjugate);
      const R sign = imaginary_sign<R>(!conjugate);
      for (int column = first; column < first + columns; ++column) {
        for (int row = first; row < column; ++row) {
          a_[column][row] = scale_parts(read_entry(&upper(row, column)), R{1}, sign);
        }
        a_[column][column] = make_entry<E>(*as_parts(&upper(column, column)));
      }
      largest[first / strip_columns] = largest_in(a_[first], entries);
    });
    return largest_in(largest, static_cast<int>(ceil_div(n_, strip_columns)));
  }

  /// `off_diagonal[i]` joins rows i and i + 1, and its last entry is 0.
  void reduce(const Team& team, R scale, R* diagonal, R* off_diagonal) const {
    for_each_strip(team, n_, [&](int first, int columns) {
      for (int column = first; column < first + columns; ++column) {
        scale_vector((column + 1) * parts_of<E>, as_parts(a_[column]), scale);
      }
    });
    off_diagonal[n_ - 1] = 0;
    int size = n_;
    while (std::int64_t{size} * size * static_cast<int>(sizeof(E)) / 2 >
           tuning::max_rewritten_bytes) {
      for (int done = 0; done < tuning::deferred_reflections; ++done) {
        E* const u = deferred(done + 1)[0];
        E* const q = deferred(done)[2 * done];
        catch_up(--size, deferred(done), done);
        make_column_reflector(size, u, diagonal, off_diagonal);
        multiply_by_matrix(team, size, {a_, u, chunks_[0], nullptr, nullptr}, q);
        correct_for_deferred(size, done, u, q);
        finish_reflection(size, u, q);
      }
      apply_deferred(team, size);
    }
    Columns<E> previous = deferred_;
    Columns<E> next = deferred_.from(0, 2);
    clear_entries(previous[0], 2 * previous.stride);
    for (catch_up(--size, previous, 1); size > 0; catch_up(--size, previous, 1)) {
      make_column_reflector(size, next[0], diagonal, off_diagonal);
      multiply_by_matrix(team, size, {a_, next[0], chunks_[0], previous[0], previous[1]}, next[1]);
      finish_reflection(size, next[0], next[1]);
      std::swap(previous, next);
    }
    diagonal[0] = real(a_[0][0]);
  }

 private:
  // The true matrix is a_ less u q^H + q u^H for each deferred reflection. The u spread left
  // from the middle of deferred_ and the q right, so reversing the columns pairs them up.
  Columns<E> deferred(int count) const {
    return deferred_.from(0, tuning::deferred_reflections - count);
  }

  /// Applies `count` reflections, arranged like the deferred ones, to one column.
  void catch_up(int column, Columns<E> reflections, int count) const {
    E weights[2 * tuning::deferred_reflections];
    for (int k = 0; k < 2 * count; ++k) weights[k] = conj(reflections[2 * count - 1 - k][column]);
    subtract_combination(column + 1, a_[column], reflections, weights, 2 * count);
  }

  /// Writes `u`, and the column's entries of the tridiagonal matrix.
  [[gnu::noinline]] void make_column_reflector(int column, E* u, R* diagonal,
                                               R* off_diagonal) const {
    const E* const entries = a_[column];
    const int tail = column - 1;
    Pack<R> squares(0);
    for (int row = 0; row < tail; row += entries_per_pack<E>) {
      const Pack<R> parts = keep_first<E>(tail - row, load(as_parts(entries + row)));
      squares = mul_add(parts, parts, squares);
    }
    const Reflector<E> reflector = make_reflector(entries[tail], reduce_add(squares));
    diagonal[column] = real(entries[column]);
    off_diagonal[tail] = reflector.beta;
    taus_[column] = reflector.tau;
    Factor<E> scale;
    scale.set(reflector.tail_scale);
    const int rows = rows_reached<E>(column);
    for (int row = 0; row < rows; row += entries_per_pack<E>) {
      const Pack<R> scaled = keep_first<E>(tail - row, scale.times(load(as_parts(entries + row))));
      const auto head = lane_indices<SignedBits<R>>() == (tail - row) * parts_of<E>;
      store(as_parts(u + row), select(head, Pack<R>(1), scaled));
    }
  }

  /// p = A x on the leading `size` rows and columns. Its chunks have equal areas, and depend on
  /// `size` alone.
  [[gnu::noinline]] void multiply_by_matrix(const Team& team, int size,
                                            const HermitianProduct<E>& product, E* p) const {
    // A pack takes about two cycles, and a chunk must be worth handing to another core.
    // Each also costs a vector to add up, so they grow slower than the work.
    const std::int64_t cycles = std::int64_t{size} * size / entries_per_pack<E>;
    int chunks = 1;
    for (std::int64_t enough = tuning::least_divided_cycles;
         chunks < tuning::max_vector_chunks && cycles >= enough; enough *= 4) {
      chunks *= 2;
    }
    // From the right, so that the calling thread has the column that comes next in its cache.
    const auto edge = [&](int chunk) {
      constexpr int group = hermitian_group<E>;
      const int columns =
          chunk == 0 ? size : static_cast<int>(size * sqrt(1 - 1.0 * chunk / chunks));
      return (columns + group - 1) / group * group;
    };
    const auto add_chunk = [&](int chunk, const Team& /*alone*/) {
      E* const sums = chunk == 0 ? p : chunks_[chunk];
      clear_entries(sums, rows_reached<E>(edge(chunk)));
      product.add_columns(chunk + 1 == chunks ? 0 : edge(chunk + 1), edge(chunk), sums);
    };
    team.for_each(chunks, 2 * cycles, add_chunk);
    for (int chunk = 0; chunk < chunks; ++chunk) {
      const E* const sums = chunks_[chunk];
      const int rows = edge(chunk);
      for (int row = 0; row < rows; row += entries_per_pack<E>) {
        store(as_parts(p + row), load(as_parts(p + row)) + load(as_parts(sums + row)));
      }
    }
  }

  /// Takes from p = A u the share of the reflections that A has yet to see.
  void correct_for_deferred(int size, int done, const E* u, E* p) const {
    E weights[2 * tuning::deferred_reflections];
    project(size, weights, deferred(done), u, 2 * done);
    for (int k = 0; k < done; ++k) std::swap(weights[k], weights[2 * done - 1 - k]);
    subtract_combination(size, p, deferred(done), weights, 2 * done);
  }

  /// Turns A u into `q`, and keeps `u` in the column that it came from.
  [[gnu::noinline]] void finish_reflection(int size, const E* u, E* q) const {
    const int rows = rows_reached<E>(size);
    E* const column = a_[size];
    Factor<E> tau;
    tau.set(taus_[size]);
    DotProduct<E> p_dot_u{0, 0};
    for (int row = 0; row < rows; row += entries_per_pack<E>) {
      const Pack<R> p = keep_first<E>(size - row, tau.times(load(as_parts(q + row))));
      p_dot_u.add(p, load(as_parts(u + row)));
      store(as_parts(q + row), p);
    }
    const Pack<R> correction(reflection_correction(taus_[size], p_dot_u.total()));
    for (int row = 0; row < rows; row += entries_per_pack<E>) {
      const Pack<R> along = load(as_parts(u + row));
      store(as_parts(q + row), mul_add(along, correction, load(as_parts(q + row))));
      store(as_parts(column + row), along);
    }
    clear_entries(column + rows, padded_ - rows);
  }

  void apply_deferred(const Team& team, int size) const {
    constexpr int count = tuning::deferred_reflections;
    const StridedMatrix<const E> partners{deferred_[2 * count - 1], -deferred_.stride, 1};
    multiply<E>(team, {.rows = size,
                       .columns = size,
                       .depth = 2 * count,
                       .a = deferred_,
                       .b = partners,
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
  /// The `dots` of a product, and the `sums` of each of its chunks but the first.
  Columns<E> chunks_;
};
