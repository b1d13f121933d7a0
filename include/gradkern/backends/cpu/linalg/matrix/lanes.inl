// Moves matrices between memory and the form that has one matrix in each lane.

/// StridedMatrix for packs, which nvcc refuses in a type that device code could use.
template <class P>
struct PackMatrix {
  P* data;
  std::int64_t row_stride;
  std::int64_t column_stride;

  GRADKERN_LANE P& operator()(int row, int column) const {
    return data[row * row_stride + column * column_stride];
  }
  GRADKERN_LANE PackMatrix transposed() const { return {data, column_stride, row_stride}; }
};

/// Where each lane's matrix starts, relative to a pointer.
template <class R>
struct LaneOffsets {
  std::int64_t values[Pack<R>::width];
};

/// The offsets, in each operand, of the matrices from `first` on. Lanes past the end of the batch
/// repeat its last matrix, so that they need no masks.
template <class R, int Operands>
[[gnu::noinline]] void find_lanes(const LoopNest<Operands>& batch, std::int64_t first,
                                  LaneOffsets<R> (&lanes)[Operands]) {
  constexpr int width = Pack<R>::width;
  if (batch.rank == 1) {
    const std::int64_t last = batch.count - 1;
    const Offsets<Operands> strides = batch.loops[0].stride;
    for (int lane = 0; lane < width; ++lane) {
      const std::int64_t matrix = min(first + lane, last);
#pragma GCC unroll 6
      for (int operand = 0; operand < Operands; ++operand) {
        lanes[operand].values[lane] = matrix * strides[operand];
      }
    }
    return;
  }
  for (int lane = 0; lane < width; ++lane) {
    const Offsets<Operands> at = batch.offsets(min(first + lane, batch.count - 1));
    for (int operand = 0; operand < Operands; ++operand) lanes[operand].values[lane] = at[operand];
  }
}

template <class R, int... Lanes>
GRADKERN_LANE Pack<R> gather_part(const R* from, const LaneOffsets<R>& lanes, int parts,
                                  std::integer_sequence<int, Lanes...> /*lanes*/) {
  return Pack<R>(typename Pack<R>::Raw{from[lanes.values[Lanes] * parts]...});
}

/// to[i * step] = from[i * stride] for i below `count`, in each lane; times `factor`, if given.
template <class E>
[[gnu::noinline]] void gather_run(Packed<E>* to, int step, const E* from, std::int64_t stride,
                                  const LaneOffsets<LaneOf<E>>& lanes, int count, auto... factor) {
  constexpr int width = width_of<E>;
  constexpr int parts = parts_of<E>;
  constexpr int side = entries_per_pack<E>;
  if (stride != 1 || count < side) {
    for (int i = 0; i < count; ++i) {
      for (int part = 0; part < parts; ++part) {
        as_parts(to + i * step)[part] =
            (gather_part(as_parts(from + i * stride) + part, lanes, parts,
                         std::make_integer_sequence<int, width>{}) *
             ... * factor);
      }
    }
    return;
  }
  for (int next = 0; next < count; next += side) {
    const int first = min(next, count - side);  // the last square overlaps the one before
    Pack<LaneOf<E>> square[width];
#pragma GCC unroll 16
    for (int lane = 0; lane < width; ++lane) {
      square[lane] = load(as_parts(from + lanes.values[lane] + first));
    }
    transpose(square);
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i)
      as_parts(to + (first + i / parts) * step)[i % parts] = (square[i] * ... * factor);
  }
}

/// to[i * stride] = from[i * step] for i below `count`, in each lane; times `factor`, if given.
template <class E>
[[gnu::noinline]] void scatter_run(E* to, std::int64_t stride, const LaneOffsets<LaneOf<E>>& lanes,
                                   const Packed<E>* from, int step, int count, auto... factor) {
  constexpr int width = width_of<E>;
  constexpr int parts = parts_of<E>;
  constexpr int side = entries_per_pack<E>;
  if (stride != 1 || count < side) {
    for (int i = 0; i < count; ++i) {
      const Packed<E> entry = (from[i * step] * ... * Pack<LaneOf<E>>(factor));
#pragma GCC unroll 16
      for (int lane = 0; lane < width; ++lane) {
        write_entry(to + i * stride + lanes.values[lane],
                    make_entry<E>(real(entry)[lane], imag(entry)[lane]));
      }
    }
    return;
  }
  for (int next = 0; next < count; next += side) {
    const int first = min(next, count - side);
    Pack<LaneOf<E>> square[width];
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i) {
      square[i] = (as_parts(from + (first + i / parts) * step)[i % parts] * ... * factor);
    }
    transpose(square);
#pragma GCC unroll 16
    for (int lane = 0; lane < width; ++lane) {
      store(as_parts(to + lanes.values[lane] + first), square[lane]);
    }
  }
}

/// Calls `move(packs, step, entries, stride, count)` on runs that cover a square matrix, and that
/// follow memory where they can.
template <class P, class E, class Move>
GRADKERN_LANE void for_each_run(int n, PackMatrix<P> packs, StridedMatrix<E> entries,
                                const Move& move) {
  if (entries.row_stride == 1) {
    packs = packs.transposed();
    entries = entries.transposed();
  }
  const bool one_run = entries.row_stride == n * entries.column_stride &&
                       packs.row_stride == n * packs.column_stride;
  for (int row = 0; row < (one_run ? 1 : n); ++row) {
    move(&packs(row, 0), static_cast<int>(packs.column_stride), &entries(row, 0),
         entries.column_stride, one_run ? n * n : n);
  }
}

template <class E>
GRADKERN_LANE void gather_matrix(int n, PackMatrix<Packed<E>> to, StridedMatrix<const E> from,
                                 const LaneOffsets<LaneOf<E>>& lanes, auto... factor) {
  for_each_run(n, to, from,
               [&](Packed<E>* packs, int step, const E* entries, std::int64_t stride, int count) {
                 gather_run(packs, step, entries, stride, lanes, count, factor...);
               });
}

template <class E>
GRADKERN_LANE void scatter_matrix(int n, StridedMatrix<E> to, const LaneOffsets<LaneOf<E>>& lanes,
                                  PackMatrix<Packed<E>> from, auto... factor) {
  for_each_run(n, from, to,
               [&](const Packed<E>* packs, int step, E* entries, std::int64_t stride, int count) {
                 scatter_run(entries, stride, lanes, packs, step, count, factor...);
               });
}
