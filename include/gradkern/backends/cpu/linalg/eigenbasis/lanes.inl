// The `work` of algorithms/derivative.inl, with one matrix in each lane.

template <class Problem>
class LaneWork {
  using E = Entry<typename Problem::Element>;
  using R = LaneOf<E>;
  using Lane = Pack<R>;
  using P = Packed<E>;

 public:
  LaneWork(Arena& arena, const Problem& problem)
      : problem_(problem),
        n_(static_cast<int>(problem.n)),
        v_(take_matrix(arena)),
        x_(take_matrix(arena)),
        spare_(take_matrix(arena)),
        vectors_(arena.take<Lane>((Problem::operands + notes_per_column) * n_)) {}

  /// Differentiates the matrices from number `first` on.
  void run(std::int64_t first) {
    find_lanes(problem_.batch, first, lanes_);
    gather(v_, problem_.v);
    if constexpr (HasStatus<Problem>) {
      gather(problem_.w);
      ascends_ = ascends(n_, vector_of(problem_.w));
      worst_fault_ = fault::none;
    }
    Derivative<Problem>::run(*this, problem_);
    if constexpr (HasStatus<Problem>) {
      for (int lane = 0; problem_.status.data != nullptr && lane < Lane::width; ++lane) {
        problem_.status.at(lanes_[problem_.status.place].values[lane])
            .set(status_for<Problem>(worst_fault_[lane]));
      }
    }
  }

  GRADKERN_LANE void load(const auto& a, R factor) { gather(x_, a, factor); }
  GRADKERN_LANE void store(const auto& a, R factor) {
    scatter_matrix(n_, as_entries(a), lanes_[a.place], x_, factor);
  }

  // The one product is x y^H. With all three matrices transposed, it gives y^H x.

  GRADKERN_LANE void adjoint_v_times() {
    multiply_lanes(n_, spare_.transposed(), x_.transposed(), v_.transposed(), Structure::none);
    std::swap(x_.data, spare_.data);
  }

  GRADKERN_LANE void v_times() {
    take_adjoint(n_, x_);
    multiply_lanes(n_, spare_, v_, x_, Structure::none);
    std::swap(x_.data, spare_.data);
  }

  GRADKERN_LANE void to_eigenbasis(const auto& a, R factor) {
    gather(x_, a);
    take_hermitian_part(n_, x_, factor);
    multiply_lanes(n_, spare_.transposed(), v_.transposed(), x_.transposed(), Structure::none);
    multiply_lanes(n_, x_.transposed(), spare_.transposed(), v_.transposed(), Structure::hermitian);
  }

  GRADKERN_LANE void from_eigenbasis(const auto& a, R factor) {
    multiply_lanes(n_, spare_, v_, x_, Structure::none);
    multiply_lanes(n_, x_, spare_, v_, Structure::hermitian);
    store(a, factor);
  }

  /// L is the lower triangle, with half the diagonal.
  GRADKERN_LANE void triangle_times_v(const auto& a, R factor) {
    gather(spare_, a);
    take_hermitian_part(n_, spare_, factor);
    for (int i = 0; i < n_; ++i) {
      spare_(i, i) = spare_(i, i) * Lane(0.5);
      if (i > 0) spare_(i, i - 1) = zero_entry<P>();
    }
    multiply_lanes(n_, x_.transposed(), v_.transposed(), spare_.transposed(), Structure::lower_y);
  }

  GRADKERN_LANE void weigh_eigenvectors(const auto& a, const auto& d) {
    gather(d);
    const Lane* const weights = vector_of(d);
    for (int row = 0; row < n_; ++row) {
      const P* const from = &v_(row, 0);
      P* const to = &spare_(row, 0);
      for (int column = 0; column < n_; ++column) to[column] = from[column] * weights[column];
    }
    multiply_lanes(n_, x_, spare_, v_, Structure::hermitian);
    scatter_matrix(n_, as_entries(a), lanes_[a.place], x_);
  }

  GRADKERN_LANE void each_column(const auto& step) {
    const int n = n_;
    for (int j = 0; j < n; ++j) step(problem_, Column{*this, n, j});
  }

  template <class Step>
  GRADKERN_LANE void each_entry(const Step& step) {
    const PackMatrix<P> x = x_;
    Lane worst = worst_fault_;
    for (int j = 0; j < n_; ++j) {
      const Eigenpair<Lane> column = eigenpair(j);
      for (int i = 0; i < (Step::keeps_diagonal ? j : j + 1); ++i) {
        P entry;
        if constexpr (Step::reads_transpose) {
          entry = step(problem_, eigenpair(i), column, x(i, j), x(j, i));
        } else {
          entry = step(problem_, eigenpair(i), column, x(i, j));
          worst = max(worst, fault_of_entry(entry));
        }
        x(j, i) = Step::skew ? -conj(entry) : conj(entry);
        x(i, j) = entry;
      }
    }
    worst_fault_ = worst;
  }

 private:
  struct Column {
    static constexpr int matrices = Lane::width;
    LaneWork& work;
    int n;
    int j;

    GRADKERN_LANE Lane w() const { return work.eigenvalue(j); }
    GRADKERN_LANE bool may_repeat() const { return !work.ascends_; }
    GRADKERN_LANE P diagonal() const { return work.x_(j, j); }
    GRADKERN_LANE void set_diagonal(P value) const { work.x_(j, j) = value; }
    GRADKERN_LANE Lane note(int k) const { return work.notes(k)[j]; }
    GRADKERN_LANE void set_note(int k, Lane value) const { work.notes(k)[j] = value; }
    GRADKERN_LANE Lane worst_fault() const { return work.worst_fault_; }
    GRADKERN_LANE void set_fault(Lane own) const { work.worst_fault_ = max(worst_fault(), own); }
    GRADKERN_LANE bool needs(Mask<Lane> mask) const { return any(mask); }

    // A vector moves all at once, with the first column or the last.
    GRADKERN_LANE Lane read(const auto& d) const {
      if (j == 0) work.gather(d);
      return work.vector_of(d)[j];
    }
    GRADKERN_LANE void write(const auto& d, Lane value) const {
      work.vector_of(d)[j] = value;
      if (j == n - 1) scatter_run(d.data, d.stride, work.lanes_[d.place], work.vector_of(d), 1, n);
    }

    GRADKERN_LANE Lane largest_in(const auto& a) const {
      P* const entries = work.spare_.data;
      gather_run(entries, 1, &as_entries(a)(0, j), a.row_stride, work.lanes_[a.place], n);
      Lane largest(0);
      for (int i = 0; i < n; ++i) largest = max(largest, largest_part(entries[i]));
      return largest;
    }

    GRADKERN_LANE Lane sum(const auto& add) const {
      Lane total(0);
      for (int i = 0; i < n; ++i) total = add(total, row(i));
      return total;
    }

    GRADKERN_LANE Lane maximum(const auto& measure) const {
      Lane largest(0);
      for (int i = 0; i < n; ++i) largest = max(largest, measure(row(i)));
      return largest;
    }

    GRADKERN_LANE void change(const auto& entry) const {
      for (int i = 0; i < n; ++i) work.x_(i, j) = entry(row(i));
    }

    GRADKERN_LANE Row<P> pivot() const {
      const Lane threshold = pivot_threshold(n, &work.v_(0, j), work.v_.row_stride);
      Lane index(0);
      Lane w(0);
      P v = zero_entry<P>();
      P x = zero_entry<P>();
      for (int i = n - 1; i >= 0; --i) {
        const Mask<Lane> large = squared_magnitude(work.v_(i, j)) >= threshold;
        index = select(large, Lane(i), index);
        w = select(large, work.eigenvalue(i), w);
        v = select(large, work.v_(i, j), v);
        x = select(large, work.x_(i, j), x);
      }
      return {index, w, v, x};
    }

    GRADKERN_LANE Row<P> row(int i) const {
      return {Lane(i), work.eigenvalue(i), work.v_(i, j), work.x_(i, j)};
    }
  };

  /// Row-major. Rows of whole squares gain nothing from moving as one run, and would share cache
  /// sets.
  PackMatrix<P> take_matrix(Arena& arena) const {
    const int stride = n_ % 16 == 0 ? n_ + 1 : n_;
    return {arena.take<P>(n_ * stride), stride, 1};
  }

  GRADKERN_LANE void gather(PackMatrix<P> to, const auto& a, auto... factor) const {
    gather_matrix(n_, to, as_entries(a), lanes_[a.place], factor...);
  }
  GRADKERN_LANE void gather(const VectorOperand<const R>& d) const {
    gather_run(vector_of(d), 1, d.data, d.stride, lanes_[d.place], n_);
  }

  GRADKERN_LANE Lane* vector_of(const auto& d) const { return vectors_ + d.place * n_; }
  GRADKERN_LANE Lane* notes(int k) const { return vectors_ + (Problem::operands + k) * n_; }

  GRADKERN_LANE Lane eigenvalue([[maybe_unused]] int i) const {
    if constexpr (HasStatus<Problem>) return vector_of(problem_.w)[i];
    return Lane(0);
  }
  GRADKERN_LANE Eigenpair<Lane> eigenpair(int i) const {
    return {eigenvalue(i), {notes(0)[i], notes(1)[i]}};
  }

  const Problem& problem_;
  int n_;
  PackMatrix<P> v_;
  PackMatrix<P> x_;
  PackMatrix<P> spare_;
  /// Room for each operand that is a vector, and then the notes.
  Lane* vectors_;
  LaneOffsets<R> lanes_[Problem::operands];
  bool ascends_ = false;
  Lane worst_fault_;
};
