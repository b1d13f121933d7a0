// The `work` of algorithms/derivative.inl for one matrix at a time, in blocked products. A pack
// holds consecutive rows of a column, or else one of the column's own numbers in every lane.

template <class Problem>
class BlockedWork {
  using E = Entry<typename Problem::Element>;
  using R = LaneOf<E>;
  using Lane = Pack<R>;
  using P = Packed<E>;
  static constexpr int width = Lane::width;
  static constexpr bool needs_x = Derivative<Problem>::needs_x;

 public:
  BlockedWork(Arena& arena, const Problem& problem)
      : problem_(problem),
        n_(static_cast<int>(problem.n)),
        v_(Columns<E>::take(arena, n_, n_)),
        x_(Columns<E>::take(arena, n_, n_)),
        spare_(Columns<E>::take(arena, n_, needs_x ? n_ : 0)),
        numbers_(Columns<R>::take(arena, n_, HasStatus<Problem> ? vectors : 0)) {}

  void run(const Team& team, std::int64_t matrix) {
    team_ = &team;
    at_ = problem_.batch.offsets(matrix);
    if constexpr (HasStatus<Problem>) {
      const StridedVector<const R> w = problem_.w.at(at_[problem_.w.place]);
      for (int j = 0; j < n_; ++j) numbers_[eigenvalues][j] = w[j];
      pad(eigenvalues);
      ascends_ = ascends(n_, numbers_[eigenvalues]);
      clear_entries(numbers_[faults], n_);
    }
    Derivative<Problem>::run(*this, problem_);
    if constexpr (HasStatus<Problem>) {
      problem_.status.at(at_[problem_.status.place]).set(status_for<Problem>(worst_fault_));
    }
  }

  /// It only notes A, because a product can read that where it is.
  void load(const auto& a, R factor) {
    unread_ = own(a);
    unread_factor_ = factor;
  }
  void store(const auto& a, R factor) {
    read_pending();
    write_matrix(*team_, n_, own(a), x_, factor);
  }

  void adjoint_v_times(bool upper = false) {
    const bool unread = unread_.data != nullptr;
    multiply<E>(*team_, {.rows = n_,
                         .columns = n_,
                         .depth = n_,
                         .a = own(problem_.v).transposed(),
                         .b = unread ? as_right_factor(*team_, n_, unread_, x_) : x_,
                         .c = spare_,
                         .conjugate_a = true,
                         .upper = upper,
                         .weights = {unread ? &unread_factor_ : nullptr, 0}});
    unread_.data = nullptr;
    std::swap(x_, spare_);
  }

  void v_times() {
    read_pending();
    multiply<E>(*team_, {n_, n_, n_, v_, x_, spare_});
    std::swap(x_, spare_);
  }

  void to_eigenbasis(const auto& a, R factor) {
    load_hermitian_part(own(a), factor);
    multiply<E>(*team_, {n_, n_, n_, x_, v_, spare_});
    std::swap(x_, spare_);
    adjoint_v_times(/*upper=*/true);
  }

  void from_eigenbasis(const auto& a, R factor) {
    read_pending();
    multiply<E>(*team_, {n_, n_, n_, v_, x_, spare_});
    store_times_adjoint_v(own(a), spare_, {}, factor);
  }

  /// L is a triangle of blocks, with half of each on the diagonal.
  void triangle_times_v(const auto& a, R factor) {
    load_hermitian_part(own(a), factor);
    // Eight blocks a side leave 9/16 of the work.
    const auto block = static_cast<int>(round_up(ceil_div(n_, 8), 2 * width));
    for (int top = 0; top < n_; top += block) {
      const int rows = min(block, n_ - top);
      for (int j = top; j < top + rows; ++j) {
        for (int i = top; i < top + rows; i += width) {
          store_entries(x_[j] + i, load_entries(x_[j] + i) * Lane(0.5));
        }
      }
      multiply<E>(*team_, {rows, n_, top + rows, x_.from(top, 0), v_, spare_.from(top, 0)});
    }
    std::swap(x_, spare_);
  }

  void weigh_eigenvectors(const auto& a, const auto& d) {
    store_times_adjoint_v(own(a), own(problem_.v), d.at(at_[d.place]), 1);
  }

  void each_column(const auto& step) {
    read_pending();
    for_each_strip(*team_, n_, [&](int first, int columns) {
      for (int j = first; j < first + columns; ++j) step(problem_, Column{*this, n_, j});
    });
    if constexpr (HasStatus<Problem>) {
      for (int k = 0; k < notes_per_column; ++k) pad(k);
      worst_fault_ = largest_in(numbers_[faults], n_);
    }
  }

  template <class Step>
    requires Step::reads_transpose
  void each_entry(const Step& step) {
    static_assert(!Step::skew);
    read_pending();
    combine_with_transpose(
        *team_, n_, spare_, x_,
        [&step, &problem = problem_, numbers = numbers_](int i, int j, P x_ij, P x_ji) {
          return step(problem, eigenpairs(numbers, i), eigenpair(numbers, j), x_ij, x_ji);
        });
    for (int j = 0; Step::keeps_diagonal && j < n_; ++j) spare_[j][j] = x_[j][j];
    std::swap(x_, spare_);
  }

  template <class Step>
  void each_entry(const Step& step) {
    read_pending();
    for_each_strip(*team_, n_, [&](int first, int columns) {
      for (int j = first; j < first + columns; ++j) change_above_diagonal(step, j);
    });
    worst_fault_ = largest_in(numbers_[faults], n_);
    mirror_upper(*team_, n_, x_, Step::skew);
  }

 private:
  /// The columns of `numbers_` that follow the notes.
  enum { eigenvalues = notes_per_column, faults, vectors };

  struct Column {
    static constexpr int matrices = 1;
    const BlockedWork& work;
    int n;
    int j;

    GRADKERN_LANE Lane w() const { return work.numbers_[eigenvalues][j]; }
    GRADKERN_LANE bool may_repeat() const { return !work.ascends_; }
    GRADKERN_LANE P diagonal() const { return broadcast_entry(work.x_[j][j]); }
    GRADKERN_LANE void set_diagonal(P value) const {
      work.x_[j][j] = make_entry<E>(real(value)[0], imag(value)[0]);
    }
    GRADKERN_LANE Lane note(int k) const { return work.numbers_[k][j]; }
    GRADKERN_LANE void set_note(int k, Lane value) const { work.numbers_[k][j] = value[0]; }
    GRADKERN_LANE Lane worst_fault() const { return work.worst_fault_; }
    GRADKERN_LANE void set_fault(Lane own) const { work.numbers_[faults][j] = own[0]; }
    GRADKERN_LANE bool needs(Mask<Lane> mask) const { return mask[0]; }

    GRADKERN_LANE Lane read(const auto& d) const { return d.at(work.at_[d.place])[j]; }
    GRADKERN_LANE void write(const auto& d, Lane value) const {
      d.at(work.at_[d.place])[j] = value[0];
    }

    GRADKERN_LANE Lane largest_in(const auto& a) const {
      R largest = 0;
      for (int i = 0; i < n; ++i)
        largest = max(largest, largest_part(read_entry(&work.own(a)(i, j))));
      return largest;
    }

    GRADKERN_LANE Lane sum(const auto& add) const { return reduce_add(accumulate(add)); }

    GRADKERN_LANE Lane maximum(const auto& measure) const {
      return reduce_max(
          accumulate([&](Lane largest, const Row<P>& i) { return max(largest, measure(i)); }));
    }

    GRADKERN_LANE void change(const auto& entry) const {
      for (int i = 0; i < n; i += width) store_entries(work.x_[j] + i, entry(rows(i)));
    }

    GRADKERN_LANE Row<P> pivot() const {
      const int i = find_pivot(n, work.v_[j]);
      return {Lane(i), Lane(work.numbers_[eigenvalues][i]), broadcast_entry(work.v_[j][i]),
              broadcast_entry(work.x_[j][i])};
    }

    /// A total in each lane, which leaves out the padding.
    GRADKERN_LANE Lane accumulate(const auto& add) const {
      Lane totals(0);
      int i = 0;
      for (; i + width <= n; i += width) totals = add(totals, rows(i));
      return i == n ? totals : select(first_lanes<R>(n - i), add(totals, rows(i)), totals);
    }

    GRADKERN_LANE Row<P> rows(int i) const {
      return {lane_indices<R>() + Lane(i),
              HasStatus<Problem> ? eigenpairs(work.numbers_, i).w : Lane(0),
              load_entries(work.v_[j] + i), load_entries(work.x_[j] + i)};
    }
  };

  /// This matrix of an operand.
  template <class U>
  GRADKERN_LANE auto own(const MatrixOperand<U>& a) const {
    return as_entries(a).at(at_[a.place]);
  }

  /// With the first number, so that a step only ever meets real ones.
  void pad(int vector) const {
    for (int j = n_; j % width != 0; ++j) numbers_[vector][j] = numbers_[vector][0];
  }

  /// Those from i on.
  GRADKERN_LANE static Eigenpair<Lane> eigenpairs(Columns<R> numbers, int i) {
    return {load_entries(numbers[eigenvalues] + i),
            {load_entries(numbers[0] + i), load_entries(numbers[1] + i)}};
  }
  GRADKERN_LANE static Eigenpair<Lane> eigenpair(Columns<R> numbers, int j) {
    return {numbers[eigenvalues][j], {numbers[0][j], numbers[1][j]}};
  }

  template <class Step>
  GRADKERN_LANE void change_above_diagonal(const Step& step, int j) const {
    const int rows = Step::keeps_diagonal ? j : j + 1;
    const Eigenpair<Lane> pair = eigenpair(numbers_, j);
    E* const column = x_[j];
    const E diagonal = column[j];
    Lane worst = numbers_[faults][j];
    for (int i = 0; i < rows; i += width) {
      const P entries = step(problem_, eigenpairs(numbers_, i), pair, load_entries(column + i));
      worst = select(first_lanes<R>(rows - i), max(worst, fault_of_entry(entries)), worst);
      store_entries(column + i, entries);
    }
    if (Step::keeps_diagonal) column[j] = diagonal;
    numbers_[faults][j] = reduce_max(worst);
  }

  /// Copies V, and the X of `load`, if they are still only in the caller's memory.
  void read_pending() {
    if (!has_v_) copy_matrix(*team_, n_, v_, own(problem_.v));
    if (unread_.data != nullptr) copy_matrix(*team_, n_, x_, unread_, false, unread_factor_);
    has_v_ = true;
    unread_.data = nullptr;
  }

  void load_hermitian_part(StridedMatrix<const E> a, R factor) {
    read_pending();
    // A^H has the same Hermitian part, and may be quicker to read.
    const bool adjoint = a.row_stride != 1;
    copy_matrix(*team_, n_, spare_, adjoint ? a.transposed() : a, adjoint);
    take_hermitian_part(*team_, n_, x_, spare_, factor);
  }

  /// to = factor left diag(weights) V^H, which is known to be Hermitian. It overwrites X and V.
  void store_times_adjoint_v(StridedMatrix<E> to, StridedMatrix<const E> left,
                             StridedVector<const R> weights, R factor) {
    // The transpose is the conjugate, so either order of the result is written down its columns.
    const bool transposed = to.row_stride != 1;
    if (transposed) to = to.transposed();
    const bool in_place = to.row_stride == 1 && (factor == 1 || n_ <= panel_depth);
    const Columns<E> result = in_place ? Columns<E>{to.data, to.column_stride} : x_;
    multiply<E>(*team_, {.rows = n_,
                         .columns = n_,
                         .depth = n_,
                         .a = left,
                         .b = as_right_factor(*team_, n_, own(problem_.v).transposed(), v_),
                         .c = result,
                         .conjugate_a = transposed,
                         .conjugate_b = !transposed,
                         .upper = true,
                         .weights = weights,
                         .factor = in_place ? factor : 1});
    mirror_upper(*team_, n_, result);
    if (!in_place) write_matrix(*team_, n_, to, result, factor);
  }

  const Problem& problem_;
  int n_;
  Columns<E> v_;
  Columns<E> x_;
  Columns<E> spare_;
  /// Vectors with a number for each eigenpair.
  Columns<R> numbers_;
  bool has_v_ = false;
  StridedMatrix<const E> unread_ = {};
  R unread_factor_ = 1;
  const Team* team_ = nullptr;
  Offsets<Problem::operands> at_ = {};
  bool ascends_ = false;
  R worst_fault_ = fault::none;
};
