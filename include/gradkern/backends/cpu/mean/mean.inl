// clang-format off
#include "gradkern/math/mean.inl"
#include "gradkern/backends/cpu/mean/sums.inl"
#include "gradkern/backends/cpu/mean/tile_sums.inl"
// clang-format on

/// One pass over x, whose elements are real. Where a mean comes out infinite or NaN, its sum may
/// only have overflowed, so a second, `rescaled` pass sums those tiles again with smaller terms.
template <class T>
class MeanPass {
 public:
  MeanPass(const MeanPlan& plan, const T* x, T* y, bool rescaled)
      : plan_(plan),
        x_(x + plan.start[MeanPlan::X]),
        y_(y + plan.start[MeanPlan::Y]),
        rescaled_(rescaled),
        scale_(rescaled ? GuardedSum<Sum>::scale : 1) {}

  /// Returns whether every mean is finite.
  bool run(const CpuContext& context) {
    if (plan_.chunks == 1) {
      for_each_task(context, plan_.tiles.count(), task_bytes(),
                    [this](std::int64_t index) { average_tile(plan_.tiles[index]); });
    } else {
      average_in_chunks(context);
    }
    return all_finite_;
  }

 private:
  using Sum = Real<T>;
  using Lanes = Pack<Sum>;
  static constexpr int width = Lanes::width;

  std::int64_t task_bytes() const {
    return plan_.tiles.volume() * plan_.fold * plan_.chunk_rows * std::int64_t{sizeof(T)};
  }

  static int outputs_of(const Tile<2, 2>& tile) {
    return static_cast<int>(tile.extent[MeanPlan::Columns] * tile.extent[MeanPlan::Groups]);
  }

  void average_tile(const Tile<2, 2>& tile) {
    if (can_skip(tile)) return;
    TileSums<T> sums(plan_, x_, tile, scale_);
    write(tile, sums.sum(0, plan_.row_count()));
  }

  void average_in_chunks(const CpuContext& context) {
    const std::int64_t tiles = plan_.tiles.count();
    const std::int64_t pitch = plan_.tiles.volume();
    // A pack may be read from the last sum on.
    const std::int64_t numbers = tiles * plan_.chunks * pitch + width;
    const Workspace workspace = context.workspace(static_cast<std::size_t>(numbers) * sizeof(Sum));
    Sum* partial = workspace.slice<Sum>();

    for_each_task(context, tiles * plan_.chunks, task_bytes(), [&](std::int64_t task) {
      const std::int64_t index = task % tiles;
      const std::int64_t chunk = task / tiles;
      sum_chunk(plan_.tiles[index], chunk, partial + (index * plan_.chunks + chunk) * pitch);
    });
    for_each_task(
        context, tiles, plan_.chunks * pitch * std::int64_t{sizeof(Sum)}, [&](std::int64_t index) {
          add_partial_sums(plan_.tiles[index], partial + index * plan_.chunks * pitch, pitch);
        });
  }

  void sum_chunk(const Tile<2, 2>& tile, std::int64_t chunk, Sum* partial) const {
    if (can_skip(tile)) return;
    const std::int64_t begin = chunk * plan_.chunk_rows;
    const std::int64_t end = std::min(begin + plan_.chunk_rows, plan_.row_count());
    TileSums<T> sums(plan_, x_, tile, scale_);
    std::copy_n(sums.sum(begin, end), outputs_of(tile), partial);
  }

  void add_partial_sums(const Tile<2, 2>& tile, const Sum* partial, std::int64_t pitch) {
    if (can_skip(tile)) return;
    Sum totals[mean_tuning::tile_bytes / sizeof(Sum) + width];
    const int outputs = outputs_of(tile);
    for (int i = 0; i < outputs; i += width) {
      CompensatedSum<Lanes> sum = {0, 0};
      for (std::int64_t chunk = 0; chunk < plan_.chunks; ++chunk) {
        sum.add(load_first(partial + chunk * pitch + i, std::min(width, outputs - i)));
        if ((chunk + 1) % mean_tuning::most_chunk_rows != 0) continue;
        // Add the error back to the sum before the error's own rounding can matter.
        const Lanes lost = select(is_finite(sum.rounded), sum.lost, Lanes(0));
        sum.lost = 0;
        sum.add(lost);
      }
      store(totals + i, sum.total());
    }
    write(tile, totals);
  }

  T& output(const Tile<2, 2>& tile, std::int64_t group, std::int64_t column) const {
    return y_[tile.at[MeanPlan::Y] + group * plan_.y_stride(MeanPlan::Groups) +
              column * plan_.y_stride(MeanPlan::Columns)];
  }

  /// The rescaled pass skips a tile whose means are all finite.
  bool can_skip(const Tile<2, 2>& tile) const {
    if (!rescaled_) return false;
    for (std::int64_t group = 0; group < tile.extent[MeanPlan::Groups]; ++group) {
      for (std::int64_t column = 0; column < tile.extent[MeanPlan::Columns]; ++column) {
        if (!is_finite(static_cast<Sum>(output(tile, group, column)))) return false;
      }
    }
    return true;
  }

  void write(const Tile<2, 2>& tile, const Sum* sums) {
    if (rescaled_) return write_rescaled(tile, sums);
    const std::int64_t columns = tile.extent[MeanPlan::Columns];
    const std::int64_t groups = tile.extent[MeanPlan::Groups];
    const std::int64_t column_stride = plan_.y_stride(MeanPlan::Columns);
    const std::int64_t group_stride = plan_.y_stride(MeanPlan::Groups);
    T* y = &output(tile, 0, 0);
    if ((columns == 1 || column_stride == 1) && (groups == 1 || group_stride == columns)) {
      return divide(sums, outputs_of(tile), y);
    }
    T means[mean_tuning::tile_bytes / sizeof(Sum)];
    divide(sums, outputs_of(tile), means);
    copy_strided(means, y, {columns, {1, column_stride}}, {groups, {columns, group_stride}});
  }

  void divide(const Sum* sums, int outputs, T* means) {
    const Lanes count = static_cast<Sum>(plan_.count);
    Mask<Lanes> finite(true);
    int i = 0;
    for (; i + width <= outputs; i += width) {
      const Lanes sum = load(sums + i);
      finite = finite && is_finite(sum);
      store(means + i, sum / count);
    }
    if (i < outputs) {
      const Lanes sum = load_first(sums + i, outputs - i);
      finite = finite && is_finite(sum);
      store_first(means + i, outputs - i, sum / count);
    }
    if (!all(finite)) all_finite_.store(false, std::memory_order_relaxed);
  }

  /// Leaves the finite means alone, so that their bits don't depend on their neighbours.
  void write_rescaled(const Tile<2, 2>& tile, const Sum* sums) const {
    const Sum scaled_count = static_cast<Sum>(plan_.count) * scale_;
    for (std::int64_t group = 0; group < tile.extent[MeanPlan::Groups]; ++group) {
      for (std::int64_t column = 0; column < tile.extent[MeanPlan::Columns]; ++column) {
        const Sum sum = *sums++;
        T& mean = output(tile, group, column);
        if (is_finite(static_cast<Sum>(mean))) continue;
        // No mean of finite terms is beyond the largest number, though rounding may say so.
        const Sum limit = Limits<Sum>::largest;
        mean = T(is_finite(sum) ? max(min(sum / scaled_count, limit), -limit) : sum);
      }
    }
  }

  const MeanPlan& plan_;
  const T* x_;
  T* y_;
  bool rescaled_;
  Sum scale_;
  std::atomic<bool> all_finite_ = true;
};

/// Along a loop that x is broadcast over, only the first means are computed. This copies them.
template <class T>
void repeat_means(const CpuContext& context, const MeanProblem<T>& problem,
                  const LoopNest<2>& computed) {
  using Word = Bytes<sizeof(T), alignof(T)>;
  auto* y = reinterpret_cast<Word*>(problem.y);
  LoopNest<2> written;
  for (int level = 0; level < computed.rank; ++level) {
    const auto& [extent, stride] = computed.loops[level];
    written.wrap({extent, {stride[problem.Y], stride[problem.Y]}});
  }
  for (int level = 0; level < problem.kept.rank; ++level) {
    const auto& [extent, stride] = problem.kept.loops[level];
    if (stride[problem.X] != 0) continue;
    const std::int64_t step = stride[problem.Y];
    // A few means are doubled again and again, so that the copies are long.
    const bool doubles = written.count * std::int64_t{sizeof(T)} < page_bytes;
    for (std::int64_t done = 1; done < extent;) {
      const std::int64_t more = doubles ? std::min(done, extent - done) : extent - done;
      LoopNest<2> copies = written;
      copies.wrap({more, {doubles ? step : 0, step}});
      copies.sort_by_stride(1);
      copy_in_tiles(context, y, y + done * step, copies, 2 * sizeof(T));
      done += more;
    }
    written.wrap({extent, {step, step}});
  }
}

template <class T>
void run(Target /*target*/, const CpuContext& context, const MeanProblem<T>& problem) {
  using Sum = Real<T>;
  const auto* x = reinterpret_cast<const Component<T>*>(problem.x);
  auto* y = reinterpret_cast<Component<T>*>(problem.y);
  if (problem.reduced.count == 0) {
    for (std::int64_t i = 0; i < problem.kept.count; ++i) {
      std::fill_n(y + problem.kept.offsets(i)[problem.Y] * components_in<T>, components_in<T>,
                  Component<T>(Limits<Sum>::nan));
    }
    return;
  }
  LoopNest<2> computed;
  for (int level = 0; level < problem.kept.rank; ++level) {
    if (problem.kept.loops[level].stride[problem.X] != 0) computed.wrap(problem.kept.loops[level]);
  }
  const MeanPlan plan(computed, problem.reduced, components_in<T>, Pack<Sum>::width, sizeof(Sum));
  const bool finite = MeanPass(plan, x, y, false).run(context);
  // No tensor has enough float16 numbers to overflow a float.
  if (!finite && !std::is_same_v<T, float16>) MeanPass(plan, x, y, true).run(context);
  if (computed.count < problem.kept.count) repeat_means(context, problem, computed);
}
