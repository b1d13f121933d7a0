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

/// `sum` and fewer than a block of packs. The smallest tree goes first, so none ends up deeper.
template <class T>
GRADKERN_LANE PackFor<T> add_few(PackFor<T> sum, const T* x, std::int64_t stride, int count,
                                 PackFor<T> scale) {
  static_assert(mean_tuning::block == 8);
  if ((count & 1) != 0) sum += sum_tree<1>(x + (count & 6) * stride, stride, scale);
  if ((count & 2) != 0) sum += sum_tree<2>(x + (count & 4) * stride, stride, scale);
  if ((count & 4) != 0) sum += sum_tree<4>(x, stride, scale);
  return sum;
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

/// Fewer than a block of packs' worth of adjacent numbers.
template <class T>
GRADKERN_LANE PackFor<T> sum_short_row(const T* x, int length, PackFor<T> scale) {
  constexpr int width = PackFor<T>::width;
  const int packs = length / width;
  const int rest = length & (width - 1);
  const PackFor<T> last = rest == 0 ? PackFor<T>(0) : load_first(x + packs * width, rest) * scale;
  return packs == 0 ? last : add_few(last, x, width, packs, scale);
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

/// Does that to `count` packs, in place. `columns` is a power of two, up to the width.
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
