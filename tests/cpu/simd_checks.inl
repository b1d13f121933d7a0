// The parts of simd_test.cpp that hold packs. Each returns how many results were wrong.

GRADKERN_LANE int errors_unless(bool right) { return right ? 0 : 1; }

template <class T>
int conversion_errors(Target /*target*/, T /*type*/) {
  constexpr int width = Pack<float>::width;
  int errors = 0;
  T narrow[width];
  for (int first = 0; first < 1 << 16; first += width) {
    for (int i = 0; i < width; ++i) narrow[i].bits = static_cast<std::uint16_t>(first + i);
    const Pack<float> wide = load(narrow);
    for (int i = 0; i < width; ++i) {
      const float expected = narrow[i];
      errors +=
          errors_unless(is_nan(expected) ? is_nan(wide[i])
                                         : reinterpret<int>(wide[i]) == reinterpret<int>(expected));
    }
    constexpr int half_ulp = std::is_same_v<T, float16> ? 1 << 12 : 1 << 15;
    for (const int nudge : {0, half_ulp - 1, half_ulp, half_ulp + 1}) {
      const Pack<float> nudged = reinterpret<float>(reinterpret<std::int32_t>(wide) | nudge);
      store(narrow, nudged);
      for (int i = 0; i < width; ++i) {
        errors += errors_unless(is_nan(nudged[i]) ? is_nan(static_cast<float>(narrow[i]))
                                                  : narrow[i].bits == T(nudged[i]).bits);
      }
    }
  }
  return errors;
}

template <class T>
int partial_access_errors(Target /*target*/, T /*type*/) {
  using Lane = PackFor<T>;
  using R = Scalar<Lane>;
  int errors = 0;
  for (int count = 0; count <= Lane::width; ++count) {
    std::vector<T> exact;  // on the heap, where a sanitizer sees a read past its end
    exact.reserve(static_cast<std::size_t>(count));
    for (int i = 0; i < count; ++i) exact.push_back(T(static_cast<R>(i)));
    const Lane loaded = load_first(exact.data(), count, Lane(-1));
    T stored[Lane::width];
    store(stored, Lane(-2));
    store_first(stored, count, loaded);
    for (int i = 0; i < Lane::width; ++i) {
      errors += errors_unless(loaded[i] == static_cast<R>(i < count ? i : -1));
      errors += errors_unless(static_cast<R>(stored[i]) == static_cast<R>(i < count ? i : -2));
    }
  }
  return errors;
}

template <class T>
int shuffle_errors(Target /*target*/, T /*type*/) {
  constexpr int width = Pack<T>::width;
  Pack<T> rows[width];
  for (int row = 0; row < width; ++row) rows[row] = lane_indices<T>() + row * width;
  transpose(rows);
  int errors = 0;
  for (int row = 0; row < width; ++row) {
    errors += errors_unless(all(rows[row] == lane_indices<T>() * width + row));
    const Pack<T> single = select(lane_indices<T>() == row, Pack<T>(5), Pack<T>(0));
    errors += errors_unless(reduce_add(single + 1) == width + 5);
    errors += errors_unless(reduce_max(single) == 5 && reduce_min(-single) == -5);
    errors += errors_unless(reverse(single)[width - 1 - row] == 5);
  }
  return errors;
}

template <class T>
int classification_errors(Target /*target*/, T /*type*/) {
  int errors = 0;
  for (const int sign : {-1, 1}) {
    const Pack<T> infinity = copysign(Pack<T>(Limits<T>::infinity), Pack<T>(sign));
    const Pack<T> nan = copysign(Pack<T>(Limits<T>::nan), Pack<T>(sign));
    const Pack<T> largest = Pack<T>(Limits<T>::largest) * sign;
    errors += errors_unless(!any(is_finite(infinity) || is_finite(nan)) && all(is_finite(largest)));
    errors += errors_unless(!any(is_nan(infinity) || is_nan(largest)) && all(is_nan(nan)));
    errors += errors_unless(all(floor_power_of_two(Pack<T>(7 * sign)) == 4));
    errors += errors_unless(all(abs(largest) == Limits<T>::largest));
  }
  return errors;
}
