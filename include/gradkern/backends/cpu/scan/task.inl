// Where a task's tiles are in memory.

/// Step k of column c of line g is pack (g * steps + k) * columns + c of the buffer.
struct ScanTile {
  std::int64_t first_step;
  int lines;
  int steps;
  int columns;
  /// As in ScanPlan.
  bool whole_rows;

  GRADKERN_LANE int packs() const { return lines * steps * columns; }
};

template <class T>
class ScanTask {
 public:
  using Lane = PackFor<T>;
  static constexpr int lanes = Lane::width;

  ScanTask(const ScanPlan& plan, std::int64_t index) : plan_(plan), columns_(plan.columns) {
    if (plan.across) {
      const std::int64_t outer = index / plan.row_sets;
      const std::int64_t first_row = index % plan.row_sets * plan.columns * lanes;
      assign(0, outer / plan.chunks, outer % plan.chunks);
      for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
        starts_[0][operand] += first_row * plan.side.stride[operand];
      }
      rows_ =
          static_cast<int>(std::min<std::int64_t>(plan.side.extent - first_row, columns_ * lanes));
      columns_ = static_cast<int>(ceil_div(rows_, lanes));
      return;
    }
    std::int64_t line = index * lanes / plan.chunks * plan.lines_per_lane;
    std::int64_t chunk = index * lanes % plan.chunks;
    for (int lane = 0; lane < lanes; ++lane) {
      assign(lane, line, chunk);
      if (++chunk < plan.chunks) continue;
      chunk = 0;
      line += plan.lines_per_lane;
    }
  }

  ScanTile tile(std::int64_t index) const {
    const std::int64_t first = index * plan_.tile_steps;
    return {first, plan_.lines_per_lane,
            static_cast<int>(std::min<std::int64_t>(plan_.tile_steps, plan_.chunk_steps - first)),
            columns_, plan_.whole_rows()};
  }

  /// For tile `index`. An index beyond either end stands for the next task's first tile.
  Prefetcher<lanes> prefetcher(ScanOperand operand, const T* data, std::int64_t index) const {
    const auto bytes = [](std::int64_t count) {
      return static_cast<std::uintptr_t>(count) * sizeof(T);
    };
    const bool beyond = index < 0 || index >= plan_.tiles;
    const ScanTile next{(beyond ? 0 : index) * plan_.tile_steps, 0, 0, 0, false};
    const std::uintptr_t base =
        reinterpret_cast<std::uintptr_t>(data) + (beyond ? bytes(plan_.next_task[operand]) : 0);
    const std::int64_t step = plan_.step_stride[operand];
    const bool one_run = !plan_.across && plan_.evenly_spaced[operand];
    std::int64_t per_pack =
        plan_.across ? plan_.side.stride[operand] * lanes : plan_.element_stride[operand];
    if (columns_ == 1 && !one_run) per_pack = step;
    Prefetcher<lanes> result;
    for (int lane = 0; lane < lanes; ++lane) {
      result.starts[lane] = base + bytes(start(operand, plan_.across ? 0 : lane, next) -
                                         (one_run ? lane * per_pack : 0));
    }
    result.per_pack = bytes(per_pack);
    result.per_step =
        one_run ? 0 : bytes(step) - static_cast<std::uintptr_t>(columns_) * result.per_pack;
    return result;
  }

  /// Steps past the end of a row are filled with a value that adds nothing to any sum.
  void read(ScanOperand operand, const T* data, const ScanTile& tile, Lane* buffer) const {
    const Real<T> fill = select(operand == scan_x, -Limits<Real<T>>::infinity, Real<T>{0});
    if (plan_.across) return read_across(operand, data, tile, fill, buffer);
    if (plan_.evenly_spaced[operand]) {
      return gather(data, runs(operand, tile), tile.packs(), fill, buffer);
    }
    if (columns_ > 1 && tile.lines == 1 && tile.steps >= lanes) {
      return read_columns(operand, data, tile, fill, buffer);
    }
    gather_nested(data + plan_.origin[operand], nested_runs(operand, tile), tile.packs(), fill,
                  buffer);
  }

  /// May change the buffer.
  void write(T* data, const ScanTile& tile, Lane* buffer) const {
    if (plan_.across) return write_across(data, tile, buffer);
    if (plan_.evenly_spaced[scan_output]) {
      return scatter(data, runs(scan_output, tile), tile.packs(), buffer);
    }
    scatter_nested(data + plan_.origin[scan_output], nested_runs(scan_output, tile), tile.packs(),
                   buffer);
  }

  /// Masks the last element of each row, which no output of an exclusive scan sums.
  void mask_row_ends(const ScanTile& tile, Lane* x) const {
    const std::int64_t step = (plan_.steps - 1) % plan_.chunk_steps - tile.first_step;
    if (step < 0 || step >= tile.steps) return;
    Mask<Lane> ends;
    for (int lane = 0; lane < lanes; ++lane) {
      ends.raw[lane] = chunks_[plan_.across ? 0 : lane] == plan_.chunks - 1 ? -1 : 0;
    }
    for (int line = 0; line < tile.lines; ++line) {
      Lane* last = x + (line * tile.steps + step) * tile.columns;
      for (int column = 0; column < tile.columns; ++column) {
        last[column] = select(ends, Lane(-Limits<Real<T>>::infinity), last[column]);
      }
    }
  }

 private:
  void assign(int lane, std::int64_t line, std::int64_t chunk) {
    const std::int64_t lines =
        std::clamp<std::int64_t>(plan_.lines.count - line, 0, plan_.lines_per_lane);
    starts_[lane] = plan_.lines.offsets(lines > 0 ? line : 0);
    lines_[lane] = line;
    chunks_[lane] = chunk;
    steps_[lane] = lines * std::min(plan_.chunk_steps, plan_.steps - chunk * plan_.chunk_steps);
  }

  /// The steps that a lane has in a tile.
  int length(int lane, const ScanTile& tile) const {
    return static_cast<int>(
        std::clamp<std::int64_t>(steps_[lane] - tile.first_step, 0, tile.lines * tile.steps));
  }
  std::int64_t first_step(int lane, const ScanTile& tile) const {
    return chunks_[lane] * plan_.chunk_steps + tile.first_step;
  }

  std::int64_t start(ScanOperand operand, int lane, const ScanTile& tile) const {
    return plan_.origin[operand] + starts_[lane][operand] +
           first_step(lane, tile) * plan_.step_stride[operand];
  }

  /// Each lane's part of a tile: all of its elements, or those of its first column.
  Runs<lanes> runs(ScanOperand operand, const ScanTile& tile, bool one_column = false) const {
    Runs<lanes> runs;
    runs.stride = one_column ? plan_.step_stride[operand] : plan_.element_stride[operand];
    runs.spacing = one_column ? columns_ : 1;
    for (int lane = 0; lane < lanes; ++lane) {
      runs.starts[lane] = start(operand, lane, tile);
      runs.lengths[lane] = length(lane, tile) * (one_column ? 1 : columns_);
    }
    return runs;
  }

  /// For an input whose rows don't interleave as the output's do.
  void read_columns(ScanOperand operand, const T* data, const ScanTile& tile, Real<T> fill,
                    Lane* buffer) const {
    const Runs<lanes> first_column = runs(operand, tile, true);
    for (int column = 0; column < columns_; ++column) {
      gather(data + column * plan_.element_stride[operand], first_column, tile.steps, fill,
             buffer + column);
    }
  }

  NestedRuns<lanes> nested_runs(ScanOperand operand, const ScanTile& tile) const {
    NestedRuns<lanes> runs{plan_.order[operand], {}, {}};
    for (int lane = 0; lane < lanes; ++lane) {
      runs.firsts[lane] = (lines_[lane] * plan_.steps + first_step(lane, tile)) * columns_;
      runs.lengths[lane] = length(lane, tile) * columns_;
    }
    return runs;
  }

  int rows_in(int column) const { return std::min(rows_ - column * lanes, lanes); }

  void read_across(ScanOperand operand, const T* data, const ScanTile& tile, Real<T> fill,
                   Lane* buffer) const {
    const std::int64_t stride = plan_.step_stride[operand];
    const std::int64_t side = plan_.side.stride[operand];
    const int count = length(0, tile);
    if (side != 1 && side != 0) {
      for (int column = 0; column < tile.columns; ++column) {
        Runs<lanes> runs{{}, {}, stride, tile.columns};
        for (int lane = 0; lane < rows_in(column); ++lane) {
          runs.starts[lane] = start(operand, 0, tile) + (column * lanes + lane) * side;
          runs.lengths[lane] = count;
        }
        gather(data, runs, tile.steps, fill, buffer + column);
      }
      return;
    }
    const int last = tile.columns - 1;
    const int last_rows = rows_in(last);
    const std::int64_t first = start(operand, 0, tile);
    for (int step = 0; step < count; ++step) {
      const T* from = data + (first + step * stride);
      if (side == 0) {
        const Lane same(static_cast<Real<T>>(*from));
        for (int column = 0; column <= last; ++column) *buffer++ = same;
        continue;
      }
      for (int column = 0; column < last; ++column, from += lanes) *buffer++ = load(from);
      *buffer++ = last_rows == lanes ? load(from) : load_first(from, last_rows, fill);
    }
    for (int left = (tile.steps - count) * tile.columns; left > 0; --left) *buffer++ = fill;
  }

  void write_across(T* data, const ScanTile& tile, const Lane* buffer) const {
    const std::int64_t stride = plan_.step_stride[scan_output];
    const std::int64_t side = plan_.side.stride[scan_output];
    const std::int64_t first = start(scan_output, 0, tile);
    const int last = tile.columns - 1;
    const int last_rows = rows_in(last);
    const int count = length(0, tile);
    for (int step = 0; step < count; ++step) {
      T* to = data + (first + step * stride);
      if (side == 1) {
        for (int column = 0; column < last; ++column, to += lanes) store(to, *buffer++);
        store_first(to, last_rows, *buffer++);
        continue;
      }
      for (int column = 0; column <= last; ++column) {
        store_strided(to + column * lanes * side, side, rows_in(column), *buffer++);
      }
    }
  }

  const ScanPlan& plan_;
  int columns_;
  /// Across only, where all lanes share entry 0 of the arrays.
  int rows_ = 0;
  Offsets<3> starts_[std::size_t{lanes}];
  std::int64_t lines_[std::size_t{lanes}];
  std::int64_t chunks_[std::size_t{lanes}];
  std::int64_t steps_[std::size_t{lanes}];
};
