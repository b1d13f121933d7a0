// eigh with one matrix in each lane.

/// The scratch memory of the packs that are solved in step.
template <class E>
struct LaneEighArrays {
  /// Without eigenvectors, the packs take turns with one matrix.
  LaneEighArrays(Arena& arena, int n, int packs, bool vectors)
      : matrix_step(vectors ? n * n : 0),
        matrices(arena.take<Packed<E>>(n * n + matrix_step * (packs - 1))),
        scratch(arena.take<Packed<E>>(n)),
        diagonals(arena.take<Pack<LaneOf<E>>>(n * packs)),
        off_diagonals(arena.take<Pack<LaneOf<E>>>(n * packs)) {}

  int matrix_step;
  Packed<E>* matrices;
  Packed<E>* scratch;
  Pack<LaneOf<E>>* diagonals;
  Pack<LaneOf<E>>* off_diagonals;
};

/// Fills the upper triangle of the column-major `a` from the lower triangle of `from`.
template <class E>
GRADKERN_LANE void gather_triangle(int n, Packed<E>* a, StridedMatrix<const E> from, bool conjugate,
                                   const LaneOffsets<LaneOf<E>>& lanes) {
  for (int i = 0; i < n; ++i) {
    if (from.row_stride == 1) {
      gather_run(a + i * n + i, n, &from(i, i), 1, lanes, n - i);
    } else {
      gather_run(a + i * n, 1, &from(i, 0), from.column_stride, lanes, i + 1);
    }
  }
  for (int column = 0; is_complex<E> && !conjugate && column < n; ++column) {
    for (int row = 0; row < column; ++row) a[column * n + row] = conj(a[column * n + row]);
  }
}

template <class E, class R>
[[gnu::noinline]] void reduce_lanes(int n, Packed<E>* a, Packed<E>* scratch,
                                    const LaneTridiagonal<R>& result, Scaling<Pack<R>>& scaling) {
  scaling = scale_matrix(n, a);
  tridiagonalize(n, a, result.diagonal, result.off_diagonal, scratch);
}

template <class E>
GRADKERN_LANE void scatter_eigenvectors(int n, StridedMatrix<E> to,
                                        const LaneOffsets<LaneOf<E>>& lanes, Packed<E>* columns) {
  PackMatrix<Packed<E>> from{columns, 1, n};
  // Rows shorter than a pack move best as one run, which needs them in the same order.
  if (n < width_of<E> && to.column_stride == 1) {
    from = from.transposed();
    for (int row = 1; row < n; ++row) {
      for (int column = 0; column < row; ++column) {
        const Packed<E> entry = from(row, column);
        from(row, column) = from(column, row);
        from(column, row) = entry;
      }
    }
  }
  scatter_matrix(n, to, lanes, from);
}

/// Solves `count` packs of matrices, the first of which is number `first` of the batch.
template <class T, bool Vectors>
void solve_packs(const EighProblem<T, Vectors>& problem, std::int64_t first, int count,
                 const LaneEighArrays<Entry<T>>& arrays) {
  using R = Real<T>;
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  const int vector_rows = Vectors ? n * parts_of<E> : 0;
  LaneOffsets<R> lanes[tuning::max_packs_in_step][4];
  Scaling<Pack<R>> scalings[tuning::max_packs_in_step];
  LaneTridiagonal<R> packs[tuning::max_packs_in_step];

  for (int i = 0; i < count; ++i) {
    Packed<E>* const a = arrays.matrices + i * arrays.matrix_step;
    packs[i].diagonal = arrays.diagonals + i * n;
    packs[i].off_diagonal = arrays.off_diagonals + i * n;
    packs[i].vectors = as_parts(a);
    find_lanes(problem.batch, first + i * width_of<E>, lanes[i]);
    gather_triangle(n, a, as_entries(problem.a), problem.conjugate, lanes[i][problem.a.place]);
    reduce_lanes<E>(n, a, arrays.scratch, packs[i], scalings[i]);
    if constexpr (Vectors) multiply_reflectors(n, a);
  }

  diagonalize_lanes(n, vector_rows, packs, count);

  for (int i = 0; i < count; ++i) {
    const Mask<Pack<R>> converged = packs[i].iteration.converged();
    const Mask<Pack<R>> ok = scalings[i].finite && converged;
    sort_eigenpairs(n, packs[i].diagonal, vector_rows, packs[i].vectors);
    finish_eigenvalues(n, packs[i].diagonal, scalings[i].unit, ok);
    scatter_run(problem.w.data, problem.w.stride, lanes[i][problem.w.place], packs[i].diagonal, 1,
                n);
    if constexpr (Vectors) {
      Packed<E>* const v = arrays.matrices + i * arrays.matrix_step;
      for (int column = 0; column < n; ++column) finish_eigenvector(n, v + column * n, ok);
      scatter_eigenvectors(n, as_entries(problem.v), lanes[i][problem.v.place], v);
    }
    for (int lane = 0; problem.status.data != nullptr && lane < width_of<E>; ++lane) {
      problem.status.at(lanes[i][problem.status.place].values[lane])
          .set(status_of(scalings[i].finite[lane], !converged[lane], status::not_converged));
    }
  }
}

template <class T, bool Vectors>
void solve_in_lanes(const CpuContext& context, const EighProblem<T, Vectors>& problem) {
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  const std::int64_t packs = ceil_div(problem.batch.count, width_of<E>);
  const int in_step =
      Vectors && n * parts_of<E> > tuning::longest_rotation_in_step ? 1 : tuning::max_packs_in_step;
  const std::int64_t cycles = n * n * (30 + n * parts_of<E> * (Vectors ? 4 : 1)) + 300;
  const std::int64_t grain =
      max(grain_for_cycles(cycles), min<std::int64_t>(in_step, packs / context.threads()));
  const std::size_t bytes = Arena::measure<LaneEighArrays<E>>(n, in_step, Vectors);
  for_each_range(context, packs, grain, bytes,
                 [&](std::int64_t begin, std::int64_t end, std::byte* memory) {
                   Arena arena(memory);
                   const LaneEighArrays<E> arrays(arena, n, in_step, Vectors);
                   for (std::int64_t pack = begin; pack < end; pack += in_step) {
                     const auto count = static_cast<int>(min<std::int64_t>(in_step, end - pack));
                     solve_packs(problem, pack * width_of<E>, count, arrays);
                   }
                 });
}
