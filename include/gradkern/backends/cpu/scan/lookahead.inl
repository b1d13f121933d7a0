/// Where the packs of a block are, roughly. Addresses are integers: they may be outside the tensor.
template <int Lanes>
struct Stream {
  std::uintptr_t starts[std::size_t{Lanes}];
  std::uintptr_t per_pack;
  std::uintptr_t per_step;
};

/// Prefetches a block's worth of each of a few tensors, a pack at a time, while another block is
/// computed on. The hardware alone would start only once the copy of that block had begun.
template <int Lanes, int Streams>
struct Lookahead {
  Stream<Lanes> streams[std::size_t{Streams}];

  GRADKERN_LANE void fetch(std::int64_t pack, int step) const {
    const auto index = static_cast<std::uintptr_t>(pack);
#pragma GCC unroll 3
    for (const Stream<Lanes>& stream : streams) {
      const std::uintptr_t address = stream.starts[index % Lanes] + index * stream.per_pack +
                                     static_cast<std::uintptr_t>(step) * stream.per_step;
      // NOLINTNEXTLINE(performance-no-int-to-ptr)
      __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
    }
  }
};
