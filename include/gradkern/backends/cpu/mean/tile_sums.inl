/// The sums of one tile of outputs, over a range of its rows. mean/plan.hpp explains the words.
template <class T>
class TileSums {
 public:
  using Sum = Real<T>;

  /// `x` is where the plan's loops begin.
  TileSums(const MeanPlan& plan, const T* x, const Tile<2, 2>& tile, Sum scale)
      : plan_(plan),
        x_(x + tile.at[MeanPlan::X]),
        readable_end_(x + plan.gapless_size),
        scale_(scale),
        columns_(static_cast<int>(tile.extent[MeanPlan::Columns])),
        groups_(static_cast<int>(tile.extent[MeanPlan::Groups])),
        row_length_(columns_ * static_cast<int>(plan.fold)),
        group_stride_(plan.x_stride(MeanPlan::Groups)) {}

  /// Returns groups x columns sums, followed by readable memory.
  const Sum* sum(std::int64_t begin, std::int64_t end) {
    if (plan_.by_shuffles) return columns_ == 1 ? add_short_rows<1>() : add_short_rows<2>();
    const int used = groups_ * plan_.pitch;
    if (plan_.additions != Additions::one) {
      for (int i = 0; i < used; i += width) put(i, {0, 0});
    }
    // Groups that lie between the rows advance together.
    const std::int64_t most_rows =
        group_stride_ < plan_.rows.stride[0] && groups_ > 1 ? block : end;
    for (std::int64_t row = begin; row < end;) {
      const std::int64_t run = row / plan_.rows.extent;
      const std::int64_t first = row % plan_.rows.extent;
      const std::int64_t count = std::min({plan_.rows.extent - first, end - row, most_rows});
      add_run(x_ + plan_.runs.offsets(run)[0] + first * plan_.rows.stride[0], count,
              first + count == plan_.rows.extent ? plan_.last_fold : plan_.fold);
      row += count;
    }
    if (plan_.additions == Additions::many) {
      for (int i = 0; i < used; i += width) store(rounded_ + i, get(i).total());
    }
    return collapse();
  }

 private:
  using Additions = MeanPlan::Additions;
  using Lanes = Pack<Sum>;
  static constexpr int width = Lanes::width;
  static constexpr int block = mean_tuning::block;
  static constexpr int capacity = mean_tuning::tile_bytes / static_cast<int>(sizeof(Sum));

  /// The terms of some groups.
  struct Source {
    const T* x;
    int groups;
    /// How far past `x` a load may reach, whether or not it needs what is there.
    std::int64_t readable;
    /// Where the first group's sums are.
    int index;
  };

  GRADKERN_LANE CompensatedSum<Lanes> get(int index) const {
    return {load(rounded_ + index), load(lost_ + index)};
  }
  GRADKERN_LANE void put(int index, CompensatedSum<Lanes> sum) {
    store(rounded_ + index, sum.rounded);
    store(lost_ + index, sum.lost);
  }
  GRADKERN_LANE void add(int index, Lanes term, Additions additions) {
    if (additions == Additions::one) return store(rounded_ + index, term);
    if (additions == Additions::few) return store(rounded_ + index, load(rounded_ + index) + term);
    CompensatedSum<Lanes> sum = get(index);
    sum.add(term);
    put(index, sum);
  }

  template <int Columns>
  const Sum* add_short_rows() {
    const int outputs = groups_ * Columns;
    if (plan_.fold == 2) sum_short_rows<2, Columns>(x_, outputs, scale_, rounded_);
    if (plan_.fold == 3) sum_short_rows<3, Columns>(x_, outputs, scale_, rounded_);
    if (plan_.fold == 4) sum_short_rows<4, Columns>(x_, outputs, scale_, rounded_);
    if (plan_.fold == 8) sum_short_rows<8, Columns>(x_, outputs, scale_, rounded_);
    return rounded_;
  }

  /// Adds `rows` rows of every group. The last has `last_fold` terms.
  void add_run(const T* x, std::int64_t rows, std::int64_t last_fold) {
    if (!plan_.dense) return add_strided_run(x, rows, last_fold);
    const Source all = {x, groups_, readable_end_ - x, 0};
    if (plan_.along_rows) return add_along(all, (rows - 1) * row_length_ + last_fold * columns_);

    const std::int64_t stride = plan_.rows.stride[0];
    if (plan_.groups_adjacent) {
      return add_down({x, 1, all.readable, 0}, stride, rows, groups_ * row_length_);
    }
    if (last_fold == plan_.fold) return add_down(all, stride, rows, row_length_);
    const std::int64_t last = (rows - 1) * stride;
    add_down(all, stride, rows - 1, row_length_);
    add_down({x + last, groups_, all.readable - last, 0}, 0, 1,
             static_cast<int>(last_fold) * columns_);
  }

  /// Gathers the numbers of a row first. It has one column, or else is not folded.
  void add_strided_run(const T* x, std::int64_t rows, std::int64_t last_fold) {
    // A block of rows of this length stays in the cache, and repays the calls.
    constexpr int most_gathered = 256;
    T gathered[block * most_gathered];
    const std::int64_t stride = plan_.rows.stride[0];
    const std::int64_t step =
        columns_ == 1 && plan_.fold > 1 ? plan_.fold_stride : plan_.x_stride(MeanPlan::Columns);
    for (int group = 0; group < groups_; ++group) {
      const T* first = x + group * group_stride_;
      if (plan_.along_rows) {
        const std::int64_t length = (rows - 1) * plan_.fold + last_fold;
        for (std::int64_t done = 0; done < length; done += block * most_gathered) {
          const std::int64_t count = std::min<std::int64_t>(block * most_gathered, length - done);
          copy_strided(first + done * step, gathered, {count, {step, 1}}, {1, {}});
          add_along({gathered, 1, 0, group * plan_.pitch}, count);
        }
        continue;
      }
      for (std::int64_t row = 0; row < rows; row += block) {
        const std::int64_t count = std::min<std::int64_t>(block, rows - row);
        for (int done = 0; done < row_length_; done += most_gathered) {
          const int length = std::min(most_gathered, row_length_ - done);
          copy_strided(first + row * stride + done * step, gathered, {length, {step, 1}},
                       {count, {stride, length}});
          add_down({gathered, 1, 0, group * plan_.pitch + done}, length, count, length);
        }
      }
    }
  }

  /// Adds `length` adjacent numbers of each group into one pack of sums.
  void add_along(const Source& from, std::int64_t length) {
    if (length < width) return add_along_under_pack(from, static_cast<int>(length));
    if (length <= mean_tuning::plain_blocks * block * width) {
      const int done = add_along_plainly<memory_streams>(from, 0, static_cast<int>(length));
      add_along_plainly<1>(from, done, static_cast<int>(length));
      return;
    }

    const int per_stream = from.groups / memory_streams;
    for (int group = 0; group < per_stream; ++group) {
      add_streams<memory_streams>(from.x + group * group_stride_, per_stream * group_stride_,
                                  length, from.index + group * width, per_stream * width);
    }
    // Each of the other groups is cut into streams.
    const std::int64_t stream_length = length / (memory_streams * block * width) * block * width;
    for (int group = per_stream * memory_streams; group < from.groups; ++group) {
      const T* row = from.x + group * group_stride_;
      const int index = from.index + group * width;
      if (stream_length > 0)
        add_streams<memory_streams>(row, stream_length, stream_length, index, 0);
      add_streams<1>(row + memory_streams * stream_length, 0,
                     length - memory_streams * stream_length, index, 0);
    }
  }

  template <int Streams>
  void add_streams(const T* x, std::int64_t stride, std::int64_t length, int index,
                   int index_step) {
    const Lanes scale = scale_;
    const auto rest = static_cast<int>(length % (block * width));
    const std::int64_t whole = length - rest;
    Lanes rounded[Streams] = {};
    Lanes lost[Streams] = {};
    for (std::int64_t i = 0; i < whole; i += block * width) {
#pragma GCC unroll 4
      for (int stream = 0; stream < Streams; ++stream) {
        CompensatedSum<Lanes> sum = {rounded[stream], lost[stream]};
        sum.add(sum_tree<block>(x + stream * stride + i, width, scale));
        rounded[stream] = sum.rounded;
        lost[stream] = sum.lost;
      }
    }
    Lanes tails[Streams] = {};
    if (rest != 0) RowTail<T>(rest).sum(tails, x + whole, stride, scale);
#pragma GCC unroll 4
    for (int stream = 0; stream < Streams; ++stream) {
      CompensatedSum<Lanes> sum = {rounded[stream], lost[stream]};
      if (rest != 0) sum.add(tails[stream]);
      add(index + stream * index_step, sum.total(), Additions::many);
    }
  }

  /// Takes the groups from `first` on, `Streams` at a time. Returns the first that is left over.
  template <int Streams>
  int add_along_plainly(Source from, int first, int length) {
    const Lanes scale = scale_;
    const Additions additions = plan_.additions;
    const std::int64_t stride = group_stride_;
    const int whole = length - length % (block * width);
    const RowTail<T> tails(length - whole);
    const int per_stream = (from.groups - first) / Streams;
    for (int group = first; group < first + per_stream; ++group) {
      Lanes sums[Streams];
      const T* row = from.x + group * stride;
      tails.sum(sums, row + whole, per_stream * stride, scale);
      for (int i = 0; i < whole; i += block * width) {
        add_trees<block>(sums, row + i, per_stream * stride, width, block, scale);
      }
#pragma GCC unroll 4
      for (int stream = 0; stream < Streams; ++stream) {
        add(from.index + (group + stream * per_stream) * width, sums[stream], additions);
      }
    }
    return first + Streams * per_stream;
  }

  void add_along_under_pack(Source from, int length) {
    const Lanes scale = scale_;
    const Additions additions = plan_.additions;
    const std::int64_t stride = group_stride_;
    const Mask<Lanes> wanted = first_lanes<Sum>(length);
    const bool overshoot = (from.groups - 1) * stride + width <= from.readable;
    for (int group = 0; group < from.groups; ++group) {
      const T* row = from.x + group * stride;
      prefetch_next_page(row, 1);
      const Lanes terms = overshoot ? select(wanted, load(row), Lanes(0)) : load_first(row, length);
      add(from.index + group * width, terms * scale, additions);
    }
  }

  /// Adds each of the `length` adjacent numbers of some rows into a sum of its own.
  void add_down(Source from, std::int64_t stride, std::int64_t rows, int length) {
    const Lanes scale = scale_;
    const Additions additions = plan_.additions;
    const std::int64_t group_stride = group_stride_;
    const int pitch = plan_.pitch;
    // What a load overshoots lands in lanes that no output reads, unless a row is cut short.
    const std::int64_t reach =
        (from.groups - 1) * group_stride + (rows - 1) * stride + length + width;
    const int rest = reach <= from.readable && length >= row_length_ ? 0 : length % width;
    const int whole = length - rest;
    // Rows that share a page are read out of order, which the prefetcher can't follow.
    const bool interleaved = stride == length && stride * std::int64_t{sizeof(T)} < page_bytes / 2;
    for (int group = 0; group < from.groups; ++group) {
      const int index = from.index + group * pitch;
      for (std::int64_t row = 0; row < rows; row += block) {
        const T* top = from.x + group * group_stride + row * stride;
        const auto count = static_cast<int>(std::min<std::int64_t>(block, rows - row));
        for (int i = 0; i < whole; i += width) {
          if (interleaved) prefetch_next_page(top + i * block, block * width);
          add(index + i, sum_block(top + i, stride, count, scale), additions);
        }
        if (rest == 0) continue;
        add(index + whole, sum_first_lanes(top + whole, stride, count, rest, scale), additions);
      }
    }
  }

  /// Leaves one sum for each output, and no gaps.
  const Sum* collapse() {
    Sum* sums = rounded_;
    if (plan_.along_rows) {
      collapse_packs(rounded_, groups_, columns_);
    } else if (plan_.pitch != columns_) {
      sums = lost_;
      const auto fold = static_cast<int>(plan_.fold);
      for (int group = 0; group < groups_; ++group) {
        Sum* row = rounded_ + group * plan_.pitch;
        collapse_rows(row, fold, columns_);
        for (int i = 0; i < columns_; i += width) store(sums + group * columns_ + i, load(row + i));
      }
    }
    return sums;
  }

  const MeanPlan& plan_;
  const T* x_;
  const T* readable_end_;
  Sum scale_;
  int columns_;
  int groups_;
  int row_length_;
  std::int64_t group_stride_;
  // The last pack of a group may reach past it.
  alignas(vector_bytes) Sum rounded_[capacity + width];
  alignas(vector_bytes) Sum lost_[capacity + width];
};
