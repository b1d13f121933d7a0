// eigh with one matrix in each lane.

/// The most packs whose QL steps are interleaved: by then the arithmetic units are busy.
inline constexpr int max_packs_in_step = 4;

/// The scratch memory of one pack of matrices.
template <class E>
struct LaneEighArrays {
  LaneEighArrays() = default;
  LaneEighArrays(Arena& arena, int n)
      : a(arena.take<Packed<E>>(n * n)),
        scratch(arena.take<Packed<E>>(n)),
        diagonal(arena.take<Pack<LaneOf<E>>>(n)),
        off_diagonal(arena.take<Pack<LaneOf<E>>>(n)) {}

  Packed<E>* a;
  Packed<E>* scratch;
  Pack<LaneOf<E>>* diagonal;
  Pack<LaneOf<E>>* off_diagonal;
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

template <class E>
[[gnu::noinline]] void reduce_lanes(int n, const LaneEighArrays<E>& arrays,
                                    Scaling<Pack<LaneOf<E>>>& scaling) {
  scaling = scale_matrix(n, arrays.a);
  tridiagonalize(n, arrays.a, arrays.diagonal, arrays.off_diagonal, arrays.scratch);
}

template <class E>
GRADKERN_LANE void scatter_eigenvectors(int n, StridedMatrix<E> to,
                                        const LaneOffsets<LaneOf<E>>& lanes, Packed<E>* columns) {
  StridedMatrix<Packed<E>> from{columns, 1, n};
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
                 Arena arena) {
  using R = Real<T>;
  using E = Entry<T>;
  const auto n = static_cast<int>(problem.n);
  const int vector_rows = Vectors ? n * parts_of<E> : 0;
  LaneEighArrays<E> arrays[max_packs_in_step];
  LaneOffsets<R> lanes[max_packs_in_step][4];
  Scaling<Pack<R>> scalings[max_packs_in_step];
  LaneTridiagonal<R> packs[max_packs_in_step];

  for (int i = 0; i < count; ++i) {
    arrays[i] = LaneEighArrays<E>(arena, n);
    if (!Vectors) arrays[i].a = arrays[0].a;  // done with it, and it is in the cache
    find_lanes(problem.batch, first + i * width_of<E>, lanes[i]);
    gather_triangle(n, arrays[i].a, as_entries(problem.a), problem.conjugate, lanes[i][problem.A]);
    reduce_lanes(n, arrays[i], scalings[i]);
    if constexpr (Vectors) multiply_reflectors(n, arrays[i].a);
    packs[i].diagonal = arrays[i].diagonal;
    packs[i].off_diagonal = arrays[i].off_diagonal;
    packs[i].vectors = as_parts(arrays[i].a);
  }

  diagonalize_lanes(n, vector_rows, packs, count);

  for (int i = 0; i < count; ++i) {
    const Mask<Pack<R>> converged = packs[i].iteration.converged();
    const Mask<Pack<R>> ok = scalings[i].finite && converged;
    sort_eigenpairs(n, packs[i].diagonal, vector_rows, packs[i].vectors);
    finish_eigenvalues(n, packs[i].diagonal, scalings[i].unit, ok);
    scatter_run(problem.w.data, problem.w.stride, lanes[i][problem.W], packs[i].diagonal, 1, n);
    if constexpr (Vectors) {
      for (int column = 0; column < n; ++column)
        finish_eigenvector(n, arrays[i].a + column * n, ok);
      scatter_eigenvectors(n, as_entries(problem.v), lanes[i][problem.V], arrays[i].a);
    }
    scatter_status(problem.status, lanes[i][problem.Status], scalings[i].finite, !converged,
                   status::not_converged);
  }
}

template <class T, bool Vectors>
void solve_in_lanes(const CpuContext& context, const EighProblem<T, Vectors>& problem) {
  using E = Entry<T>;
  const std::int64_t n = problem.n;
  const std::int64_t packs = ceil_div(problem.batch.count, width_of<E>);
  const std::size_t bytes = Arena::measure<LaneEighArrays<E>>(static_cast<int>(n));
  // Long rotations hide the latency themselves, and their matrices would crowd the cache.
  const int in_step = Vectors && n * parts_of<E> > 32 ? 1 : max_packs_in_step;
  const std::int64_t cycles = n * n * (30 + n * parts_of<E> * (Vectors ? 4 : 1)) + 300;
  const std::int64_t grain =
      max(grain_for_cycles(cycles), min<std::int64_t>(in_step, packs / context.threads()));
  const Workspace workspace =
      context.workspace(bytes * static_cast<std::size_t>(in_step), context.workers(packs, grain));
  context.parallel_for(packs, grain, [&](std::int64_t begin, std::int64_t end, int worker) {
    for (std::int64_t pack = begin; pack < end; pack += in_step) {
      solve_packs(problem, pack * width_of<E>,
                  static_cast<int>(min<std::int64_t>(in_step, end - pack)),
                  Arena(workspace.slice(worker)));
    }
  });
}
