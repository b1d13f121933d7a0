// Moves runs of elements, one for each lane, between memory and a tile's buffer.

/// Element i of a lane's run is at `starts[lane] + i * stride`, and in pack `i * spacing`.
template <int Lanes>
struct Runs {
  std::int64_t starts[std::size_t{Lanes}];
  int lengths[std::size_t{Lanes}];
  std::int64_t stride;
  int spacing;

  /// The number of elements that every lane has.
  GRADKERN_LANE int shortest() const { return *std::min_element(lengths, lengths + Lanes); }
  GRADKERN_LANE int left(int lane, int done) const {
    return std::clamp(lengths[lane] - done, 0, Lanes);
  }
  GRADKERN_LANE bool side_by_side() const {
    bool adjacent = true;
    for (int lane = 1; lane < Lanes; ++lane) adjacent &= starts[lane] == starts[0] + lane;
    return adjacent;
  }
};

/// Fills the packs that have an element in every lane, or most of them, and returns their number.
template <class T, int Lanes>
GRADKERN_LANE int gather_full_packs(const T* data, const Runs<Lanes>& runs, PackFor<T>* buffer) {
  const std::int64_t stride = runs.stride;
  const std::int64_t spacing = runs.spacing;
  const int shortest = runs.shortest();
  int done = 0;
  if (stride == 1 || stride == -1) {
    // A descending run is read upwards, and its packs are put down in the opposite order.
    const int lowest = stride < 0 ? Lanes - 1 : 0;
    for (; done + Lanes <= shortest; done += Lanes) {
      const T* from = data + (done + lowest) * stride;
      PackFor<T> square[std::size_t{Lanes}];
#pragma GCC unroll 16
      for (int lane = 0; lane < Lanes; ++lane) square[lane] = load(from + runs.starts[lane]);
      transpose(square);
#pragma GCC unroll 16
      for (int i = 0; i < Lanes; ++i) buffer[(done + lowest + i * stride) * spacing] = square[i];
    }
  } else if (runs.side_by_side()) {
    for (; done < shortest; ++done) {
      buffer[done * spacing] = load(data + (runs.starts[0] + done * stride));
    }
  } else {
    // A whole square is copied first, because a load must wait for the stores that make it up. At a
    // stride of 0 the first square serves for all.
    T square[std::size_t{Lanes}][std::size_t{Lanes}];
    for (; done + Lanes <= shortest; done += Lanes) {
      for (int lane = 0; lane < Lanes && (stride != 0 || done == 0); ++lane) {
        const T* from = data + (runs.starts[lane] + done * stride);
#pragma GCC unroll 16
        for (int i = 0; i < Lanes; ++i) square[i][lane] = from[i * stride];
      }
      for (int i = 0; i < Lanes; ++i) buffer[(done + i) * spacing] = load(square[i]);
    }
  }
  return done;
}

/// Fills `count` packs, with `fill` past the end of a run.
template <class T, int Lanes = PackFor<T>::width>
void gather(const T* data, const Runs<Lanes>& runs, int count, Real<T> fill, PackFor<T>* buffer) {
  const std::int64_t stride = runs.stride;
  const std::int64_t spacing = runs.spacing;
  for (int done = gather_full_packs(data, runs, buffer); done < count; done += Lanes) {
    PackFor<T> square[std::size_t{Lanes}];
    for (int lane = 0; lane < Lanes; ++lane) {
      const int left = runs.left(lane, done);
      const T* from = left > 0 ? data + (runs.starts[lane] + done * stride) : data;
      if (left == 0) {
        square[lane] = fill;
      } else if (left == Lanes && stride == -1) {
        square[lane] = reverse(load(from - (Lanes - 1)));
      } else if (stride == 1) {
        square[lane] = left == Lanes ? load(from) : load_first(from, left, fill);
      } else {
        square[lane] = load_strided(from, stride, left, fill);
      }
    }
    transpose(square);
    for (int i = 0; i < std::min(Lanes, count - done); ++i)
      buffer[(done + i) * spacing] = square[i];
  }
}

template <class T, int Lanes = PackFor<T>::width>
void scatter(T* data, const Runs<Lanes>& runs, int count, const PackFor<T>* buffer) {
  const std::int64_t stride = runs.stride;
  const int shortest = runs.shortest();
  int done = 0;
  if (stride == 1 || stride == -1) {
    const int lowest = stride < 0 ? Lanes - 1 : 0;
    for (; done + Lanes <= shortest; done += Lanes) {
      T* to = data + (done + lowest) * stride;
      PackFor<T> square[std::size_t{Lanes}];
#pragma GCC unroll 16
      for (int i = 0; i < Lanes; ++i) square[i] = buffer[done + lowest + i * stride];
      transpose(square);
#pragma GCC unroll 16
      for (int lane = 0; lane < Lanes; ++lane) store(to + runs.starts[lane], square[lane]);
    }
  }
  for (; done < count; done += Lanes) {
    PackFor<T> square[std::size_t{Lanes}];
    for (int i = 0; i < Lanes; ++i) square[i] = buffer[std::min(done + i, count - 1)];
    transpose(square);
    for (int lane = 0; lane < Lanes; ++lane) {
      const int left = runs.left(lane, done);
      if (left == 0) continue;
      T* to = data + (runs.starts[lane] + done * stride);
      if (left == Lanes && stride == -1) {
        store(to - (Lanes - 1), reverse(square[lane]));
      } else if (stride == 1) {
        store_first(to, left, square[lane]);
      } else {
        store_strided(to, stride, left, square[lane]);
      }
    }
  }
}
