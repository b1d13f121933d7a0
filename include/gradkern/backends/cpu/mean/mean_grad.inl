#include "gradkern/backends/cpu/mean/repeat.inl"

/// `quotients` has room for whole packs, and may be `dy`.
template <class T>
void divide_by_count(const T* dy, std::int64_t numbers, std::int64_t count, T* quotients) {
  using Lanes = PackFor<T>;
  constexpr int width = Lanes::width;
  const auto divisor = static_cast<Real<T>>(count);
  if (static_cast<std::int64_t>(divisor) != count) {
    // Rounding the count would add up to an ulp. Each quotient is stored over 2^24 times, so the
    // speed of this loop doesn't matter.
    for (std::int64_t i = 0; i < numbers; ++i) {
      const double wide = static_cast<Real<T>>(dy[i]);
      quotients[i] = T(static_cast<Real<T>>(wide / static_cast<double>(count)));
    }
    return;
  }
  std::int64_t i = 0;
  for (; i + width <= numbers; i += width) store(quotients + i, load(dy + i) / divisor);
  if (i == numbers) return;
  store(quotients + i, load_first(dy + i, static_cast<int>(numbers - i)) / divisor);
}

/// A tile of dx is `groups` x `repeats` x `columns`, and dy is the same along the repeats. So its
/// quotients are computed once, and the rest is copying.
template <class T>
class MeanGrad {
 public:
  using Problem = MeanGradProblem<T>;

  explicit MeanGrad(const Problem& problem) : problem_(problem) {
    LoopQueue loops(problem.elements);
    tiles_.loops[Columns] = pop_columns(loops);
    const bool groups_inner = loops.front().stride[Problem::DY] != 0;
    if (groups_inner) tiles_.loops[Groups] = forwards(loops.pop(), start_);
    tiles_.loops[Repeats] = forwards(loops.pop_if(loops.front().stride[Problem::DY] == 0), start_);
    if (!groups_inner) tiles_.loops[Groups] = forwards(loops.pop(), start_);
    loops.pop_rest_into(tiles_.outer);

    auto& sides = tiles_.sides;
    sides[Columns] = std::min(tiles_.loops[Columns].extent, most_quotients);
    const std::int64_t rows = tile_bytes / element_bytes / sides[Columns];
    sides[Groups] = std::min(tiles_.loops[Groups].extent, most_quotients / sides[Columns]);
    sides[Repeats] =
        std::min(tiles_.loops[Repeats].extent, groups_inner ? rows / sides[Groups] : rows);
    sides[Groups] = std::min(sides[Groups], rows / sides[Repeats]);
  }

  void run(const CpuContext& context) const {
    for_each_tile(context, tiles_, element_bytes, [this](const Tile<2, 3>& tile) { write(tile); });
  }

 private:
  enum Level { Columns, Repeats, Groups };
  using Word = Bytes<sizeof(T), alignof(T)>;
  static constexpr std::int64_t element_bytes = sizeof(T);
  static constexpr std::int64_t most_quotients = StreamWriter::staging_bytes / element_bytes;
  /// Enough copies of the longest row of quotients to repay computing it.
  static constexpr std::int64_t tile_bytes = 256 << 10;
  /// Gathering this many elements takes as long as finding a tile.
  static constexpr std::int64_t gathered_per_tile = 128;

  std::int64_t dx_stride(Level level) const { return tiles_.loops[level].stride[Problem::DX]; }
  std::int64_t dy_stride(Level level) const { return tiles_.loops[level].stride[Problem::DY]; }

  /// If the inner loops are short, and dy is broadcast along every other one, three loops would
  /// make a tiny tile. They are then joined as the columns, up to a loop that dy steps along.
  Loop<2> pop_columns(LoopQueue<2>& queue) {
    const LoopNest<2>& nest = problem_.elements;
    int levels = 0;
    std::int64_t count = 1;
    for (int level = 0; nest.rank > 2 && level + 1 < nest.rank; ++level) {
      const auto& [extent, stride] = nest.loops[level];
      if (stride[Problem::DX] != count || count * extent > most_quotients / 2) break;
      count *= extent;
      const Loop<2>& next = nest.loops[level + 1];
      const std::int64_t tiles_saved = next.stride[Problem::DY] == 0 ? next.extent : 1;
      const bool repays = count / gathered_per_tile < tiles_saved;
      if (level > 0 && stride[Problem::DY] != 0 && repays) levels = level + 1;
    }
    if (levels == 0) return forwards(queue.pop_if(queue.front().stride[Problem::DY] != 0), start_);
    for (; levels > 0; --levels) {
      const auto [extent, stride] = queue.pop();
      joined_columns_.wrap({extent, {stride[Problem::DY], stride[Problem::DX]}});
    }
    return {joined_columns_.count, {1, 0}};
  }

  void gather(const Word* dy, Word* to, std::int64_t columns, std::int64_t groups) const {
    LoopNest<2> nest = joined_columns_;
    if (nest.count == 1) nest.wrap({columns, {dy_stride(Columns), 1}});
    nest.wrap({groups, {dy_stride(Groups), columns}});
    copy_strided(dy, to, nest);
  }

  void write(const Tile<2, 3>& tile) const {
    const auto [columns, repeats, groups] = tile.extent;
    const auto* dy =
        reinterpret_cast<const Word*>(problem_.dy) + start_[Problem::DY] + tile.at[Problem::DY];
    Word* dx = reinterpret_cast<Word*>(problem_.dx) + start_[Problem::DX] + tile.at[Problem::DX];

    alignas(vector_bytes) Component<T>
        components[(most_quotients * element_bytes + vector_bytes) / sizeof(Component<T>)];
    auto* quotients = reinterpret_cast<Word*>(components);
    if ((columns > 1 && dy_stride(Columns) != 1) || (groups > 1 && dy_stride(Groups) != columns)) {
      gather(dy, quotients, columns, groups);
      dy = quotients;
    }
    divide_by_count(reinterpret_cast<const Component<T>*>(dy), groups * columns * components_in<T>,
                    problem_.count, components);

    if (dx_stride(columns > 1 ? Columns : Repeats) == 1) {
      // Groups that continue the columns are one pattern.
      const std::int64_t joined = dx_stride(Groups) == columns ? groups : 1;
      const Repetition repetition = {reinterpret_cast<const std::byte*>(components),
                                     joined * columns * element_bytes,
                                     reinterpret_cast<std::byte*>(dx),
                                     repeats,
                                     dx_stride(Repeats) * element_bytes,
                                     groups / joined,
                                     dx_stride(Groups) * element_bytes};
      const std::int64_t bytes = problem_.elements.count * element_bytes;
      if (bytes < bytes_worth_streams) return write_repetition(repetition);
      return StreamWriter::suits(bytes, false) ? write_non_temporal(repetition)
                                               : write_in_streams(repetition);
    }
    for (std::int64_t group = 0; group < groups; ++group) {
      copy_strided(quotients + group * columns, dx + group * dx_stride(Groups),
                   {columns, {1, dx_stride(Columns)}}, {repeats, {0, dx_stride(Repeats)}});
    }
  }

  const Problem& problem_;
  std::int64_t start_[2] = {};
  Tiling<2, 3> tiles_;
  /// Steps through dy and the columns, if those are several loops.
  LoopNest<2> joined_columns_;
};

template <class T>
void run(Target /*target*/, const CpuContext& context, const MeanGradProblem<T>& problem) {
  MeanGrad<T>(problem).run(context);
}
