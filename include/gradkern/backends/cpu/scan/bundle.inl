// Where a bundle's blocks are in memory.

/// Step k of column c of line g is pack (g * steps + k) * columns + c of the buffer.
struct Block {
  std::int64_t first_step;
  int lines;
  int steps;
  int columns;
  /// As in ScanPlan.
  bool whole_rows;

  GRADKERN_LANE int packs() const { return lines * steps * columns; }
};

template <class T>
class Bundle {
 public:
  using Lane = PackFor<T>;
  static constexpr int lanes = Lane::width;

  Bundle(const ScanPlan& plan, std::int64_t index) : plan_(plan), columns_(plan.columns) {
    if (plan.across) {
      const std::int64_t panel = index / plan.panels;
      const std::int64_t first_row = index % plan.panels * plan.columns * lanes;
      place(0, panel / plan.pieces, panel % plan.pieces);
      for (const ScanOperand operand : {scan_x, scan_seed, scan_output}) {
        starts_[0][operand] += first_row * plan.side.stride[operand];
      }
      rows_ =
          static_cast<int>(std::min<std::int64_t>(plan.side.extent - first_row, columns_ * lanes));
      columns_ = static_cast<int>(ceil_div(rows_, lanes));
      return;
    }
    std::int64_t line = index * lanes / plan.pieces * plan.lines_per_lane;
    std::int64_t piece = index * lanes % plan.pieces;
    for (int lane = 0; lane < lanes; ++lane) {
      place(lane, line, piece);
      if (++piece < plan.pieces) continue;
      piece = 0;
      line += plan.lines_per_lane;
    }
  }

  Block block(std::int64_t index) const {
    const std::int64_t first = index * plan_.block_steps;
    return {first, plan_.lines_per_lane,
            static_cast<int>(std::min<std::int64_t>(plan_.block_steps, plan_.piece_steps - first)),
            columns_, plan_.whole_rows()};
  }

  /// For block `index`, or beyond either end for the next bundle's first.
  Lookahead<lanes> lookahead(ScanOperand operand, const T* data, std::int64_t index) const {
    const auto bytes = [](std::int64_t count) {
      return static_cast<std::uintptr_t>(count) * sizeof(T);
    };
    const bool beyond = index < 0 || index >= plan_.blocks;
    const Block next{(beyond ? 0 : index) * plan_.block_steps, 0, 0, 0, false};
    const std::uintptr_t base =
        reinterpret_cast<std::uintptr_t>(data) + (beyond ? bytes(plan_.next_bundle[operand]) : 0);
    const std::int64_t step = plan_.step_stride[operand];
    const bool one_run = !plan_.across && plan_.evenly_spaced[operand];
    std::int64_t per_pack =
        plan_.across ? plan_.side.stride[operand] * lanes : plan_.element_stride[operand];
    if (columns_ == 1 && !one_run) per_pack = step;
    Lookahead<lanes> ahead;
    for (int lane = 0; lane < lanes; ++lane) {
      ahead.starts[lane] = base + bytes(start(operand, plan_.across ? 0 : lane, next) -
                                        (one_run ? lane * per_pack : 0));
    }
    ahead.per_pack = bytes(per_pack);
    ahead.per_step =
        one_run ? 0 : bytes(step) - static_cast<std::uintptr_t>(columns_) * ahead.per_pack;
    return ahead;
  }

  /// What lies past the end of a row adds nothing to any sum.
  void read(ScanOperand operand, const T* data, const Block& block, Lane* buffer) const {
    const Real<T> fill = select(operand == scan_x, -Limits<Real<T>>::infinity, Real<T>{0});
    if (plan_.across) return read_across(operand, data, block, fill, buffer);
    if (plan_.evenly_spaced[operand]) {
      return gather(data, runs(operand, block), block.packs(), fill, buffer);
    }
    if (columns_ > 1 && block.lines == 1 && block.steps >= lanes) {
      return read_columns(operand, data, block, fill, buffer);
    }
    gather_nested(data + plan_.origin[operand], nested_runs(operand, block), block.packs(), fill,
                  buffer);
  }

  /// May change the buffer.
  void write(T* data, const Block& block, Lane* buffer) const {
    if (plan_.across) return write_across(data, block, buffer);
    if (plan_.evenly_spaced[scan_output]) {
      return scatter(data, runs(scan_output, block), block.packs(), buffer);
    }
    scatter_nested(data + plan_.origin[scan_output], nested_runs(scan_output, block), block.packs(),
                   buffer);
  }

  /// Masks the last element of each row, which no output of an exclusive scan sums.
  void mask_row_ends(const Block& block, Lane* x) const {
    const std::int64_t step = (plan_.steps - 1) % plan_.piece_steps - block.first_step;
    if (step < 0 || step >= block.steps) return;
    Mask<Lane> ends;
    for (int lane = 0; lane < lanes; ++lane) {
      ends.raw[lane] = pieces_[plan_.across ? 0 : lane] == plan_.pieces - 1 ? -1 : 0;
    }
    for (int line = 0; line < block.lines; ++line) {
      Lane* last = x + (line * block.steps + step) * block.columns;
      for (int column = 0; column < block.columns; ++column) {
        last[column] = select(ends, Lane(-Limits<Real<T>>::infinity), last[column]);
      }
    }
  }

 private:
  void place(int lane, std::int64_t line, std::int64_t piece) {
    const std::int64_t lines =
        std::clamp<std::int64_t>(plan_.lines.count - line, 0, plan_.lines_per_lane);
    starts_[lane] = plan_.lines.offsets(lines > 0 ? line : 0);
    lines_[lane] = line;
    pieces_[lane] = piece;
    steps_[lane] = lines * std::min(plan_.piece_steps, plan_.steps - piece * plan_.piece_steps);
  }

  /// The steps that a lane has in a block.
  int length(int lane, const Block& block) const {
    return static_cast<int>(
        std::clamp<std::int64_t>(steps_[lane] - block.first_step, 0, block.lines * block.steps));
  }
  std::int64_t first_step(int lane, const Block& block) const {
    return pieces_[lane] * plan_.piece_steps + block.first_step;
  }

  std::int64_t start(ScanOperand operand, int lane, const Block& block) const {
    return plan_.origin[operand] + starts_[lane][operand] +
           first_step(lane, block) * plan_.step_stride[operand];
  }

  /// Each lane's part of a block: all of its elements, or those of its first column.
  Runs<lanes> runs(ScanOperand operand, const Block& block, bool one_column = false) const {
    Runs<lanes> runs;
    runs.stride = one_column ? plan_.step_stride[operand] : plan_.element_stride[operand];
    runs.spacing = one_column ? columns_ : 1;
    for (int lane = 0; lane < lanes; ++lane) {
      runs.starts[lane] = start(operand, lane, block);
      runs.lengths[lane] = length(lane, block) * (one_column ? 1 : columns_);
    }
    return runs;
  }

  /// For an input whose rows don't interleave as the output's do.
  void read_columns(ScanOperand operand, const T* data, const Block& block, Real<T> fill,
                    Lane* buffer) const {
    const Runs<lanes> first_column = runs(operand, block, true);
    for (int column = 0; column < columns_; ++column) {
      gather(data + column * plan_.element_stride[operand], first_column, block.steps, fill,
             buffer + column);
    }
  }

  NestedRuns<lanes> nested_runs(ScanOperand operand, const Block& block) const {
    NestedRuns<lanes> runs{plan_.order[operand], {}, {}};
    for (int lane = 0; lane < lanes; ++lane) {
      runs.firsts[lane] = (lines_[lane] * plan_.steps + first_step(lane, block)) * columns_;
      runs.lengths[lane] = length(lane, block) * columns_;
    }
    return runs;
  }

  int rows_in(int column) const { return std::min(rows_ - column * lanes, lanes); }

  void read_across(ScanOperand operand, const T* data, const Block& block, Real<T> fill,
                   Lane* buffer) const {
    const std::int64_t stride = plan_.step_stride[operand];
    const std::int64_t side = plan_.side.stride[operand];
    const int count = length(0, block);
    if (side != 1 && side != 0) {
      for (int column = 0; column < block.columns; ++column) {
        Runs<lanes> runs{{}, {}, stride, block.columns};
        for (int lane = 0; lane < rows_in(column); ++lane) {
          runs.starts[lane] = start(operand, 0, block) + (column * lanes + lane) * side;
          runs.lengths[lane] = count;
        }
        gather(data, runs, block.steps, fill, buffer + column);
      }
      return;
    }
    const int last = block.columns - 1;
    const int last_rows = rows_in(last);
    const std::int64_t first = start(operand, 0, block);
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
    for (int left = (block.steps - count) * block.columns; left > 0; --left) *buffer++ = fill;
  }

  void write_across(T* data, const Block& block, const Lane* buffer) const {
    const std::int64_t stride = plan_.step_stride[scan_output];
    const std::int64_t side = plan_.side.stride[scan_output];
    const std::int64_t first = start(scan_output, 0, block);
    const int last = block.columns - 1;
    const int last_rows = rows_in(last);
    const int count = length(0, block);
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
  std::int64_t pieces_[std::size_t{lanes}];
  std::int64_t steps_[std::size_t{lanes}];
};
