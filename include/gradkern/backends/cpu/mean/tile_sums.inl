/// The sums of one tile of outputs, over a range of its rows. mean/plan.hpp explains the words.
template <class T>
class TileSums {
 public:
  using Sum = Real<T>;

  TileSums(const MeanPlan& plan, const Tile<2, 2>& tile, Sum scale)
      : plan_(plan),
        scale_(scale),
        columns_(static_cast<int>(tile.extent[MeanPlan::Columns])),
        groups_(static_cast<int>(tile.extent[MeanPlan::Groups])),
        row_length_(columns_ * static_cast<int>(plan.fold)),
        group_stride_(plan.x_stride(MeanPlan::Groups)),
        one_block_(plan.along_rows ? plan.row_count() == 1
                                   : plan.row_count() <= block && plan.last_fold == plan.fold),
        groups_adjacent_(plan.dense && group_stride_ == row_length_ && plan.last_fold == plan.fold),
        pitch_(plan.along_rows    ? width
               : groups_adjacent_ ? row_length_
                                  : static_cast<int>(round_up(row_length_, width))) {
    one_block_ = one_block_ && plan.runs.count == 1;
  }

  /// Returns groups x columns sums, followed by readable memory.
  const Sum* sum(const T* x, std::int64_t begin, std::int64_t end) {
    const int used = groups_ * pitch_;
    if (!one_block_) {
      for (int i = 0; i < used; i += width) put(i, {0, 0});
    }
    // Groups that lie between the rows advance together.
    const std::int64_t most_rows =
        group_stride_ < plan_.rows.stride[0] && groups_ > 1 ? block : end;
    for (std::int64_t row = begin; row < end;) {
      const std::int64_t run = row / plan_.rows.extent;
      const std::int64_t first = row % plan_.rows.extent;
      const std::int64_t count = std::min({plan_.rows.extent - first, end - row, most_rows});
      add_run(x + plan_.runs.offsets(run)[0] + first * plan_.rows.stride[0], count,
              first + count == plan_.rows.extent ? plan_.last_fold : plan_.fold);
      row += count;
    }
    if (!one_block_) {
      for (int i = 0; i < used; i += width) store(rounded_ + i, get(i).total());
    }
    return collapse();
  }

 private:
  using Lanes = Pack<Sum>;
  static constexpr int width = Lanes::width;
  static constexpr int block = mean_tuning::block;
  static constexpr int capacity = mean_tuning::tile_bytes / static_cast<int>(sizeof(Sum));

  GRADKERN_LANE CompensatedSum<Lanes> get(int index) const {
    return {load(rounded_ + index), load(lost_ + index)};
  }
  GRADKERN_LANE void put(int index, CompensatedSum<Lanes> sum) {
    store(rounded_ + index, sum.rounded);
    store(lost_ + index, sum.lost);
  }
  GRADKERN_LANE void add(int index, Lanes term, bool only) {
    if (only) return store(rounded_ + index, term);
    CompensatedSum<Lanes> sum = get(index);
    sum.add(term);
    put(index, sum);
  }

  /// Adds `rows` rows of every group. The last has `last_fold` terms.
  void add_run(const T* x, std::int64_t rows, std::int64_t last_fold) {
    const std::int64_t stride = plan_.rows.stride[0];
    if (!plan_.dense) return add_strided_run(x, rows, last_fold);
    if (plan_.along_rows) {
      return add_along(x, groups_, (rows - 1) * row_length_ + last_fold * columns_, 0);
    }
    if (groups_adjacent_) return add_down(x, stride, rows, groups_ * row_length_, 0);

    const std::int64_t whole_rows = last_fold == plan_.fold ? rows : rows - 1;
    for (int group = 0; group < groups_; ++group) {
      const T* first = x + group * group_stride_;
      add_down(first, stride, whole_rows, row_length_, group * pitch_);
      if (whole_rows == rows) continue;
      add_down(first + whole_rows * stride, 0, 1, static_cast<int>(last_fold) * columns_,
               group * pitch_);
    }
  }

  /// Gathers the numbers of a row first. It has one column, or else is not folded.
  void add_strided_run(const T* x, std::int64_t rows, std::int64_t last_fold) {
    // A block of rows of this length stays in the cache, and repays the calls.
    constexpr int stretch = 256;
    T gathered[block * stretch];
    const std::int64_t stride = plan_.rows.stride[0];
    const std::int64_t step =
        columns_ == 1 && plan_.fold > 1 ? plan_.fold_stride : plan_.x_stride(MeanPlan::Columns);
    for (int group = 0; group < groups_; ++group) {
      const T* first = x + group * group_stride_;
      if (plan_.along_rows) {
        const std::int64_t length = (rows - 1) * plan_.fold + last_fold;
        for (std::int64_t done = 0; done < length; done += block * stretch) {
          const std::int64_t count = std::min<std::int64_t>(block * stretch, length - done);
          copy_strided(first + done * step, gathered, {count, {step, 1}}, {1, {}});
          add_along(gathered, 1, count, group * pitch_);
        }
        continue;
      }
      for (std::int64_t row = 0; row < rows; row += block) {
        const std::int64_t count = std::min<std::int64_t>(block, rows - row);
        for (int done = 0; done < row_length_; done += stretch) {
          const int length = std::min(stretch, row_length_ - done);
          copy_strided(first + row * stride + done * step, gathered, {length, {step, 1}},
                       {count, {stride, length}});
          add_down(gathered, length, count, length, group * pitch_ + done);
        }
      }
    }
  }

  /// Adds `length` adjacent numbers of each group into one pack of sums.
  void add_along(const T* x, int groups, std::int64_t length, int index) {
    const Lanes scale = scale_;
    const bool only = one_block_;
    const std::int64_t stride = group_stride_;
    const auto rest = static_cast<int>(length % (block * width));
    const std::int64_t whole = length - rest;
    if (whole == 0) {
      for (int group = 0; group < groups; ++group) {
        add(index + group * width, sum_short_row(x + group * stride, rest, scale), only);
      }
      return;
    }
    for (int group = 0; group < groups; ++group) {
      const T* row = x + group * stride;
      CompensatedSum<Lanes> sum = {sum_tree<block>(row, width, scale), 0};
      for (std::int64_t i = block * width; i < whole; i += block * width) {
        sum.add(sum_tree<block>(row + i, width, scale));
      }
      if (rest != 0) sum.add(sum_short_row(row + whole, rest, scale));
      add(index + group * width, sum.total(), only);
    }
  }

  /// Adds each of the `length` adjacent numbers of some rows into a sum of its own.
  void add_down(const T* x, std::int64_t stride, std::int64_t rows, int length, int index) {
    const Lanes scale = scale_;
    const bool only = one_block_;
    const int rest = length % width;
    const int whole = length - rest;
    for (std::int64_t row = 0; row < rows; row += block) {
      const T* top = x + row * stride;
      const auto count = static_cast<int>(std::min<std::int64_t>(block, rows - row));
      if (count == block) {
        for (int i = 0; i < whole; i += width) {
          add(index + i, sum_tree<block>(top + i, stride, scale), only);
        }
      } else {
        for (int i = 0; i < whole; i += width) {
          add(index + i, add_few(Lanes(0), top + i, stride, count, scale), only);
        }
      }
      if (rest == 0) continue;
      add(index + whole, sum_first_lanes(top + whole, stride, count, rest, scale), only);
    }
  }

  /// Leaves one sum for each output, and no gaps.
  const Sum* collapse() {
    Sum* sums = rounded_;
    if (plan_.along_rows) {
      collapse_packs(rounded_, groups_, columns_);
    } else if (pitch_ != columns_) {
      sums = lost_;
      const auto fold = static_cast<int>(plan_.fold);
      for (int group = 0; group < groups_; ++group) {
        Sum* row = rounded_ + group * pitch_;
        collapse_rows(row, fold, columns_);
        for (int i = 0; i < columns_; i += width) store(sums + group * columns_ + i, load(row + i));
      }
    }
    return sums;
  }

  const MeanPlan& plan_;
  Sum scale_;
  int columns_;
  int groups_;
  int row_length_;
  std::int64_t group_stride_;
  /// Each sum is added to once, and so needs no compensation.
  bool one_block_;
  /// The rows of all the groups make one long row.
  bool groups_adjacent_;
  /// From one group's sums to the next's.
  int pitch_;
  // The last pack of a group may reach past it.
  alignas(vector_bytes) Sum rounded_[capacity + width];
  alignas(vector_bytes) Sum lost_[capacity + width];
};
