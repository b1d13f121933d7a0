// Sums of packs. Each term is first multiplied by a scale, which costs nothing beside the addition.

template <int Count, class T>
GRADKERN_LANE PackFor<T> sum_tree(const T* x, std::int64_t stride, PackFor<T> scale) {
  if constexpr (Count == 1) {
    return load(x) * scale;
  } else if constexpr (Count == 2) {
    return mul_add(load(x), scale, load(x + stride) * scale);
  } else {
    return sum_tree<Count / 2>(x, stride, scale) +
           sum_tree<Count / 2>(x + Count / 2 * stride, stride, scale);
  }
}

/// Adds `Size` packs to each sum, if that bit of `count` is set.
template <int Size, int Rows, class T>
GRADKERN_LANE void add_trees(PackFor<T> (&sums)[Rows], const T* x, std::int64_t row_stride,
                             std::int64_t stride, int count, PackFor<T> scale) {
  if ((count & Size) == 0) return;
  x += (count & -2 * Size) * stride;
#pragma GCC unroll 4
  for (int row = 0; row < Rows; ++row)
    sums[row] += sum_tree<Size>(x + row * row_stride, stride, scale);
}

/// Adds fewer than a block of packs to each of `Rows` sums, whose terms begin `row_stride` apart.
/// The smallest tree goes first, so that no term is rounded more often than in a whole block.
template <int Rows, class T>
GRADKERN_LANE void add_few(PackFor<T> (&sums)[Rows], const T* x, std::int64_t row_stride,
                           std::int64_t stride, int count, PackFor<T> scale) {
  static_assert(mean_tuning::block == 8);
  add_trees<1>(sums, x, row_stride, stride, count, scale);
  add_trees<2>(sums, x, row_stride, stride, count, scale);
  add_trees<4>(sums, x, row_stride, stride, count, scale);
}

/// Up to a block of partial packs.
template <class T>
GRADKERN_LANE PackFor<T> sum_first_lanes(const T* x, std::int64_t stride, int count, int lanes,
                                         PackFor<T> scale) {
  PackFor<T> even = 0;
  PackFor<T> odd = 0;
  for (int row = 0; row < count; row += 2) {
    even = mul_add(load_first(x + row * stride, lanes), scale, even);
    if (row + 1 < count) odd = mul_add(load_first(x + (row + 1) * stride, lanes), scale, odd);
  }
  return even + odd;
}

/// Up to a block of packs.
template <class T>
GRADKERN_LANE PackFor<T> sum_block(const T* x, std::int64_t stride, int count, PackFor<T> scale) {
  if (count == mean_tuning::block) return sum_tree<mean_tuning::block>(x, stride, scale);
  PackFor<T> sum[1] = {0};
  add_few(sum, x, 0, stride, count, scale);
  return sum[0];
}

/// Asks for the memory a page after `count` numbers at `x`. It need not exist.
template <class T>
GRADKERN_LANE void prefetch_next_page(const T* x, int count) {
#pragma GCC unroll 2
  for (int offset = 0; offset < count * static_cast<int>(sizeof(T)); offset += cache_line_bytes) {
    __builtin_prefetch(reinterpret_cast<const char*>(x) + page_bytes + offset);
  }
}

/// Sums what is left of rows after their whole blocks. Each row must be at least a pack long.
template <class T>
class RowTail {
 public:
  using Lanes = PackFor<T>;

  GRADKERN_LANE explicit RowTail(int length)
      : length_(length), counted_(first_lanes<Real<T>>(width - length % width)) {}

  template <int Rows>
  GRADKERN_LANE void sum(Lanes (&sums)[Rows], const T* x, std::int64_t row_stride,
                         Lanes scale) const {
#pragma GCC unroll 4
    for (int row = 0; row < Rows; ++row) {
      sums[row] = select(counted_, Lanes(0), load(x + row * row_stride + length_ - width) * scale);
    }
    add_few(sums, x, row_stride, width, length_ / width, scale);
  }

 private:
  static constexpr int width = Lanes::width;

  int length_;
  /// The lanes of the last pack that overlap the one before.
  Mask<Lanes> counted_;
};

/// Term `Term` of each sum, from three packs of rows that each have three terms of `Columns`.
template <int Term, int Columns, class T>
GRADKERN_LANE Pack<T> every_third(Pack<T> a, Pack<T> b, Pack<T> c) {
  constexpr int two_packs = 2 * Pack<T>::width;
  const Pack<T> early =
      shuffle(a, b, [](int i) { return (3 * i - i % Columns * 2 + Term * Columns) % two_packs; });
  return shuffle(early, c, [](int i) {
    const int source = 3 * i - i % Columns * 2 + Term * Columns;
    return source < two_packs ? i : source - Pack<T>::width;
  });
}

/// From `Fold` packs of rows, each of `Fold` x `Columns` numbers, one pack of the rows' sums.
template <int Fold, int Columns, class T>
GRADKERN_LANE PackFor<T> sum_by_shuffles(const T* x, PackFor<T> scale) {
  if constexpr (Fold == 1) {
    return load(x) * scale;
  } else if constexpr (Fold == 3) {
    const PackFor<T> a = load(x) * scale;
    const PackFor<T> b = load(x + PackFor<T>::width) * scale;
    const PackFor<T> c = load(x + 2 * PackFor<T>::width) * scale;
    return every_third<0, Columns>(a, b, c) + every_third<1, Columns>(a, b, c) +
           every_third<2, Columns>(a, b, c);
  } else {
    const PackFor<T> a = sum_by_shuffles<Fold / 2, Columns>(x, scale);
    const PackFor<T> b =
        sum_by_shuffles<Fold / 2, Columns>(x + Fold / 2 * PackFor<T>::width, scale);
    return shuffle(a, b, [](int i) { return 2 * i - i % Columns; }) +
           shuffle(a, b, [](int i) { return 2 * i - i % Columns + Columns; });
  }
}

/// `sum_by_shuffles` for any number of `outputs`.
template <int Fold, int Columns, class T>
void sum_short_rows(const T* x, int outputs, Real<T> scale, Real<T>* sums) {
  constexpr int width = PackFor<T>::width;
  const int per_stream = outputs / (memory_streams * width) * width;
  for (int i = 0; i < per_stream; i += width) {
    for (int first = i; first < memory_streams * per_stream; first += per_stream) {
      store(sums + first, sum_by_shuffles<Fold, Columns>(x + first * Fold, scale));
    }
  }
  for (int first = memory_streams * per_stream; first < outputs; first += width) {
    T padded[Fold * width] = {};
    std::copy_n(x + first * Fold, std::min(width, outputs - first) * Fold, padded);
    store(sums + first, sum_by_shuffles<Fold, Columns>(padded, scale));
  }
}

/// Of width / Columns packs, adds the lanes that are a multiple of `Columns` apart, and sets the
/// results side by side. It is a transposition that adds as it goes.
template <int Columns, int Distance = Columns, class T>
GRADKERN_LANE Pack<T> add_across_lanes(const T* packs) {
  constexpr int width = Pack<T>::width;
  if constexpr (Distance == width) {
    return load(packs);
  } else {
    // The cheap shuffles, over short distances, are the ones that are done most often.
    constexpr int side = width / 2 / (Distance / Columns);
    const Pack<T> a = add_across_lanes<Columns, 2 * Distance>(packs);
    const Pack<T> b = add_across_lanes<Columns, 2 * Distance>(packs + side / Columns * width);
    const Pack<T> own = shuffle(a, b, [](int i) { return i & side ? i + width : i; });
    const Pack<T> other = shuffle(a, b, [](int i) { return i & side ? i : i + width; });
    return own + swap_lanes<side>(other);
  }
}

/// `add_across_lanes` on `count` packs, in place. `columns` is a power of two, up to the width.
template <int Columns = 1, class T>
void collapse_packs(T* packs, int count, int columns) {
  constexpr int width = Pack<T>::width;
  if constexpr (Columns < width) {
    if (columns > Columns) return collapse_packs<2 * Columns>(packs, count, columns);
    constexpr int together = width / Columns;
    for (int pack = count; pack % together != 0; ++pack) store(packs + pack * width, Pack<T>(0));
    for (int pack = 0; pack < count; pack += together) {
      store(packs + pack * Columns, add_across_lanes<Columns>(packs + pack * width));
    }
  }
}

/// Adds `fold` rows of `columns` numbers into the first, pairwise.
template <class T>
void collapse_rows(T* rows, int fold, int columns) {
  for (; fold > 1; fold -= fold / 2) {
    const T* upper = rows + (fold - fold / 2) * columns;
    for (int i = 0; i < fold / 2 * columns; ++i) rows[i] += upper[i];
  }
}
