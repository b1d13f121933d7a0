// Moving numbers between lanes.

template <class Source, class T, int... Lanes>
GRADKERN_LANE Pack<T> shuffle_lanes(Pack<T> a, Pack<T> b,
                                    std::integer_sequence<int, Lanes...> /*lanes*/) {
#if defined(__clang__)
  return Pack<T>(__builtin_shufflevector(a.raw, b.raw, Source{}(Lanes)...));
#else
  using Indices = typename VectorOf<std::conditional_t<(sizeof(T) < 4), T, SignedBits<T>>>::type;
  return Pack<T>(__builtin_shuffle(
      a.raw, b.raw, Indices{std::integral_constant<int, Source{}(Lanes)>::value...}));
#endif
}

/// Lane i of the result is lane `source(i)` of a followed by b. `source` captures nothing.
template <class T, class Source>
GRADKERN_LANE Pack<T> shuffle(Pack<T> a, Pack<T> b, Source /*source*/) {
  return shuffle_lanes<Source>(a, b, std::make_integer_sequence<int, Pack<T>::width>{});
}

template <class T>
GRADKERN_LANE Pack<T> reverse(Pack<T> x) {
  return shuffle(x, x, [](int lane) { return Pack<T>::width - 1 - lane; });
}

/// Exchanges lane i with lane i ^ Distance.
template <int Distance, class T>
GRADKERN_LANE Pack<T> swap_lanes(Pack<T> x) {
  return shuffle(x, x, [](int lane) { return lane ^ Distance; });
}

/// Lanes 0, 2, 4, ... (`First` = 0) or 1, 3, 5, ... of a followed by b.
template <int First, class T>
GRADKERN_LANE Pack<T> every_other_lane(Pack<T> a, Pack<T> b) {
  return shuffle(a, b, [](int lane) { return 2 * lane + First; });
}

/// In each run of `Run` lanes, alternates the first (`Half` = 0) or second halves of a's and b's.
template <int Half, int Run, class T>
GRADKERN_LANE Pack<T> interleave(Pack<T> a, Pack<T> b) {
  return shuffle(a, b, [](int lane) {
    return lane / Run * Run + Half * Run / 2 + lane % Run / 2 + lane % 2 * Pack<T>::width;
  });
}

// The reductions combine in a fixed tree.
template <class T, int Distance = Pack<T>::width / 2>
GRADKERN_LANE T reduce_add(Pack<T> x) {
  if constexpr (Distance == 0) {
    return x[0];
  } else {
    return reduce_add<T, Distance / 2>(x + swap_lanes<Distance>(x));
  }
}
template <class T, int Distance = Pack<T>::width / 2>
GRADKERN_LANE T reduce_min(Pack<T> x) {
  if constexpr (Distance == 0) {
    return x[0];
  } else {
    return reduce_min<T, Distance / 2>(min(x, swap_lanes<Distance>(x)));
  }
}
template <class T, int Distance = Pack<T>::width / 2>
GRADKERN_LANE T reduce_max(Pack<T> x) {
  if constexpr (Distance == 0) {
    return x[0];
  } else {
    return reduce_max<T, Distance / 2>(max(x, swap_lanes<Distance>(x)));
  }
}

/// Transposes the arrangement of square blocks `Side` lanes wide, and then of every larger size.
/// An element takes `Lanes` lanes.
template <int Side, int Lanes = 1, class T>
GRADKERN_LANE void transpose_blocks(Pack<T>* rows) {
  constexpr int width = Pack<T>::width;
  if constexpr (Side < width) {
#pragma GCC unroll 16
    for (int row = 0; row < width / Lanes; ++row) {
      if ((row & Side / Lanes) != 0) continue;
      const Pack<T> upper = rows[row];
      const Pack<T> lower = rows[row + Side / Lanes];
      rows[row] = shuffle(upper, lower, [](int i) { return i & Side ? i - Side + width : i; });
      rows[row + Side / Lanes] =
          shuffle(upper, lower, [](int i) { return i & Side ? i + width : i + Side; });
    }
    transpose_blocks<2 * Side, Lanes>(rows);
  }
}

/// Transposes the square held in `Pack<T>::width` rows.
template <class T>
GRADKERN_LANE void transpose(Pack<T>* rows) {
  // Shuffles are cheapest within 128 bits, so the squares of that size go first.
  constexpr int side = 16 / static_cast<int>(sizeof(T));
#pragma GCC unroll 4
  for (int first = 0; first < Pack<T>::width; first += side) {
    Pack<T>* square = rows + first;
    if constexpr (side == 2) {
      const Pack<T> left = interleave<0, 2>(square[0], square[1]);
      square[1] = interleave<1, 2>(square[0], square[1]);
      square[0] = left;
    } else {
      const Pack<T> even_left = interleave<0, 4>(square[0], square[2]);
      const Pack<T> even_right = interleave<1, 4>(square[0], square[2]);
      const Pack<T> odd_left = interleave<0, 4>(square[1], square[3]);
      const Pack<T> odd_right = interleave<1, 4>(square[1], square[3]);
      square[0] = interleave<0, 4>(even_left, odd_left);
      square[1] = interleave<1, 4>(even_left, odd_left);
      square[2] = interleave<0, 4>(even_right, odd_right);
      square[3] = interleave<1, 4>(even_right, odd_right);
    }
  }
  transpose_blocks<side>(rows);
}
