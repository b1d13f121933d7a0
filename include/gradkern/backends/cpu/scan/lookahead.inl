/// A pack of a block, and its step in its row.
struct Place {
  std::int64_t pack;
  std::int64_t step;
};

/// Prefetches one block of a tensor, a pack at a time, while another block is computed on. The
/// hardware alone would start only once the copy of that block had begun, and a burst of prefetches
/// stalls as that copy would.
///
/// Addresses are rough, and are integers because they may be outside the tensor.
template <int Lanes>
struct Lookahead {
  std::uintptr_t starts[std::size_t{Lanes}];
  std::uintptr_t per_pack;
  std::uintptr_t per_step;

  GRADKERN_LANE void fetch(Place place) const {
    const auto pack = static_cast<std::uintptr_t>(place.pack);
    const std::uintptr_t address =
        starts[pack % Lanes] + pack * per_pack + static_cast<std::uintptr_t>(place.step) * per_step;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
  }
};
