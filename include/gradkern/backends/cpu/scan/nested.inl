// Moves elements that are not evenly spaced between memory and a tile's buffer, one at a time. They
// pass through the buffer in their own format, and are converted there a pack at a time.

/// A lane has `lengths[lane]` iterations of `order`, from `firsts[lane]` on.
template <int Lanes>
struct NestedRuns {
  const LoopNest<1>& order;
  std::int64_t firsts[std::size_t{Lanes}];
  int lengths[std::size_t{Lanes}];

  /// Calls `visit(index among the buffer's elements, offset in the tensor)`.
  template <class Visit>
  GRADKERN_LANE void for_each(const Visit& visit) const {
    const Loop<1> inner = order.loops[0];
    for (int lane = 0; lane < Lanes; ++lane) {
      if (lengths[lane] == 0) continue;
      std::int64_t indices[max_rank];
      std::int64_t rest = firsts[lane] / inner.extent;
      std::int64_t index = firsts[lane] % inner.extent;
      std::int64_t start = 0;
      for (int level = 1; level < order.rank; ++level) {
        indices[level] = rest % order.loops[level].extent;
        rest /= order.loops[level].extent;
        start += indices[level] * order.loops[level].stride[0];
      }
      for (std::int64_t slot = lane, left = lengths[lane]; left > 0; index = 0) {
        const std::int64_t end = std::min(inner.extent, index + left);
        for (left -= end - index; index < end; ++index, slot += Lanes)
          visit(slot, start + index * inner.stride[0]);
        for (int level = 1; level < order.rank; ++level) {
          const Loop<1>& loop = order.loops[level];
          start += loop.stride[0];
          if (++indices[level] < loop.extent) break;
          indices[level] = 0;
          start -= loop.extent * loop.stride[0];
        }
      }
    }
  }
};

/// Fills `count` packs, with `fill` past the end of a run.
template <class T, int Lanes>
void gather_nested(const T* data, const NestedRuns<Lanes>& runs, int count, Real<T> fill,
                   PackFor<T>* buffer) {
  auto* const elements = reinterpret_cast<T*>(buffer);
  for (int i = *std::min_element(runs.lengths, runs.lengths + Lanes); i < count; ++i) {
    store(elements + std::int64_t{i} * Lanes, PackFor<T>(fill));
  }
  runs.for_each([=](std::int64_t slot, std::int64_t offset) {
    __builtin_memcpy(static_cast<void*>(elements + slot), data + offset, sizeof(T));
  });
  if constexpr (HalfFormat<T>) {
    for (std::int64_t i = count - 1; i >= 0; --i) buffer[i] = load(elements + i * Lanes);
  }
}

template <class T, int Lanes>
void scatter_nested(T* data, const NestedRuns<Lanes>& runs, int count, PackFor<T>* buffer) {
  auto* const elements = reinterpret_cast<T*>(buffer);
  if constexpr (HalfFormat<T>) {
    for (std::int64_t i = 0; i < count; ++i) store(elements + i * Lanes, buffer[i]);
  }
  runs.for_each([=](std::int64_t slot, std::int64_t offset) {
    __builtin_memcpy(static_cast<void*>(data + offset), elements + slot, sizeof(T));
  });
}
