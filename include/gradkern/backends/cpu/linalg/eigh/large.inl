// eigh of one matrix at a time, with lanes and threads working inside it.

/// The steps that eigh and eigvalsh have in common.
template <class E>
struct ReducedMatrix {
  using R = LaneOf<E>;

  ReducedMatrix(Arena& arena, int n)
      : reduction(arena, n),
        diagonal(arena.take<R>(n)),
        off_diagonal(arena.take<R>(n)),
        ascending(arena.take<R>(n)) {}

  /// Returns the unit of the tridiagonal matrix, or NaN if the input is not finite.
  R reduce(const Team& team, StridedMatrix<const E> a, bool conjugate) const {
    const R largest = reduction.read(team, a, conjugate);
    if (is_nan(largest)) return largest;
    const R unit = scaling_unit(largest);
    reduction.reduce(team, 1 / unit, diagonal, off_diagonal);
    return unit;
  }

  BlockedReduction<E> reduction;
  R* diagonal;
  R* off_diagonal;
  R* ascending;
};

template <class E>
class LargeEigenvectors {
  using R = LaneOf<E>;

 public:
  LargeEigenvectors(Arena& arena, int n)
      : n_(n), tridiagonal_(arena, n), back_transform_(arena, n), order_(arena.take<int>(n)) {}

  /// Writes `reduced.ascending` and `v`. Returns whether it converged.
  bool solve(const Team& team, const ReducedMatrix<E>& reduced, StridedMatrix<E> v) const {
    if (!tridiagonal_.solve(team, reduced.diagonal, reduced.off_diagonal)) return false;
    find_order(n_, reduced.diagonal, order_);
    const Columns<E> x{reinterpret_cast<E*>(tridiagonal_.spare().data),
                       tridiagonal_.spare().stride};
    for_each_strip(team, n_, [&](int first, int columns) {
      for (int column = first; column < first + columns; ++column) {
        reduced.ascending[column] = reduced.diagonal[order_[column]];
        const R* const vector = tridiagonal_.vectors()[order_[column]];
        for (int row = 0; row < n_; row += width_of<E>) {
          store_entries(x[column] + row, make_entry<Packed<E>>(load(vector + row)));
        }
      }
    });
    back_transform_.apply(team, reduced.reduction.matrix(), reduced.reduction.taus(), x);
    for_each_strip(team, n_, [&](int first, int columns) {
      for (int column = first; column < first + columns; ++column) fix_pivot(x[column]);
      copy_block(n_, columns, block_at(v, 0, first), x.from(0, first).view());
    });
    return true;
  }

 private:
  void fix_pivot(E* vector) const {
    clear_entries(vector + n_, round_up(n_, width_of<E>) - n_);
    E& pivot = vector[find_pivot(n_, vector)];
    scale_vector(n_, vector, pivot_phase(pivot));
    pivot = make_entry<E>(real(pivot));
  }

  int n_;
  DivideAndConquer<R> tridiagonal_;
  BackTransform<E> back_transform_;
  int* order_;
};

template <class T, bool Vectors>
void solve_large(const EighProblem<T, Vectors>& problem, std::int64_t matrix, const Team& team,
                 Arena arena) {
  using R = Real<T>;
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  const ReducedMatrix<E> reduced(arena, n);
  const R unit =
      reduced.reduce(team, as_entries(problem.member(problem.a, matrix)), problem.conjugate);
  std::int32_t code = is_nan(unit) ? status::non_finite_input : status::ok;
  if constexpr (Vectors) {
    const StridedMatrix<E> v = as_entries(problem.member(problem.v, matrix));
    if (code == status::ok && !LargeEigenvectors<E>(arena, n).solve(team, reduced, v)) {
      code = status::not_converged;
    }
    if (code != status::ok) fill_with_nan(n, n, v);
  } else if (code == status::ok) {
    Bisection<R>(arena, n).solve(team, reduced.diagonal, reduced.off_diagonal, reduced.ascending);
  }
  const StridedVector<R> w = problem.member(problem.w, matrix);
  for (int i = 0; i < n; ++i) {
    w[i] = select(code == status::ok, reduced.ascending[i] * unit, Limits<R>::nan);
  }
  problem.member(problem.status, matrix).set(code);
}

template <class T, bool Vectors>
void solve_one_by_one(const CpuContext& context, const EighProblem<T, Vectors>& problem) {
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  using Solver = std::conditional_t<Vectors, LargeEigenvectors<E>, Bisection<Real<T>>>;
  const std::size_t bytes = Arena::measure<ReducedMatrix<E>>(n) + Arena::measure<Solver>(n);
  for_each_matrix(context, problem.batch.count,
                  product_cycles<E>(n, n, Vectors ? 3 * n + 400 : n + 400), bytes,
                  [&](std::int64_t matrix, const Team& team, Arena arena) {
                    solve_large(problem, matrix, team, arena);
                  });
}
