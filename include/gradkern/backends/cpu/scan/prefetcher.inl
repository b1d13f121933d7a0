/// A pack's index in its tile, and its step in its row.
struct PackIndex {
  std::int64_t pack;
  std::int64_t step;
};

/// Prefetches one tile of a tensor, a pack at a time, while another tile is computed. The hardware
/// alone would start only once the copy of that tile had begun, and a burst of prefetches would
/// stall just as that copy does.
///
/// Addresses are approximate, and are integers because they may be outside the tensor.
template <int Lanes>
struct Prefetcher {
  std::uintptr_t starts[std::size_t{Lanes}];
  std::uintptr_t per_pack;
  std::uintptr_t per_step;

  GRADKERN_LANE void fetch(PackIndex at) const {
    const auto pack = static_cast<std::uintptr_t>(at.pack);
    const std::uintptr_t address =
        starts[pack % Lanes] + pack * per_pack + static_cast<std::uintptr_t>(at.step) * per_step;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
  }
};
