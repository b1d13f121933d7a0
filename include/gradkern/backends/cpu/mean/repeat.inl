// Writing short patterns of bytes many times over, with whole registers.

using Register = Pack<std::uint64_t>;

/// `Size` bytes, repeated to fill a register. It may read a whole register's worth.
template <int Size>
GRADKERN_LANE Register load_register(const std::byte* from) {
  if constexpr (Size >= 16) {
    Register bytes;
    __builtin_memcpy(&bytes.raw, from, vector_bytes);
    return shuffle(bytes, bytes, [](int lane) { return lane % (Size / 8); });
  } else {
    using Int = std::conditional_t<Size == 2, std::uint16_t,
                                   std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>;
    Int value;
    __builtin_memcpy(&value, from, Size);
    return Register((Register::Raw)(typename VectorOf<Int>::type{} + value));
  }
}

GRADKERN_LANE void store_register(std::byte* to, Register bytes) {
  __builtin_memcpy(to, &bytes.raw, vector_bytes);
}

/// The bytes to the next address where a store crosses no cache line.
inline std::int64_t aligning_step(const std::byte* to) {
  return vector_bytes -
         static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) % vector_bytes);
}

/// `groups` patterns, one after another and followed by a register's worth of readable memory.
/// Each is written `repeats` times. Everything counts bytes.
struct Repetition {
  const std::byte* patterns;
  std::int64_t pattern_size;
  std::byte* to;
  std::int64_t repeats;
  std::int64_t repeat_stride;
  std::int64_t groups;
  std::int64_t group_stride;
};

/// Copies from `Size` up to 2 * `Size` bytes, or else fewer, with two moves that may overlap.
template <int Size = vector_bytes / 2>
GRADKERN_LANE void copy_few(const std::byte* from, std::byte* to, std::int64_t size) {
  if (size >= Size) {
    __builtin_memcpy(to, from, Size);
    __builtin_memcpy(to + size - Size, from + size - Size, Size);
  } else if constexpr (Size > 2) {
    copy_few<Size / 2>(from, to, size);
  }
}

/// How many of `count` stores of a register, `stride` apart, end within `count * stride` bytes.
inline std::int64_t stores_within(std::int64_t count, std::int64_t stride) {
  return std::max<std::int64_t>(count - (vector_bytes - 1) / stride, 0);
}

/// Does each load and store for `Count` equal parts of a Repetition, which are evenly spaced.
template <int Count>
struct Streams {
  std::int64_t pattern_step;
  std::int64_t step;

  struct Registers {
    Register of[Count];
  };

  template <int Size = vector_bytes>
  GRADKERN_LANE Registers load(const std::byte* pattern) const {
    Registers bytes;
#pragma GCC unroll 4
    for (int stream = 0; stream < Count; ++stream)
      bytes.of[stream] = load_register<Size>(pattern + stream * pattern_step);
    return bytes;
  }

  GRADKERN_LANE void store(std::byte* to, const Registers& bytes) const {
#pragma GCC unroll 4
    for (int stream = 0; stream < Count; ++stream)
      store_register(to + stream * step, bytes.of[stream]);
  }

  /// Less than a register.
  GRADKERN_LANE void store_few(std::byte* to, Registers bytes, std::int64_t size) const {
    for (int stream = 0; stream < Count; ++stream) {
      copy_few(reinterpret_cast<const std::byte*>(bytes.of + stream), to + stream * step, size);
    }
  }
};

/// For adjacent repeats of a pattern of `Size` bytes.
template <int Size, int Count>
void fill_runs(const Repetition& repetition, Streams<Count> streams) {
  const auto [patterns, pattern_size, to, repeats, repeat_stride, groups, group_stride] =
      repetition;
  const std::int64_t size = repeats * pattern_size;
  // A store may spill into the next run, which is written later.
  const std::int64_t spilling =
      size <= vector_bytes && group_stride == size ? stores_within(groups, size) : 0;
  std::int64_t group = 0;
  for (; group < spilling; ++group) {
    streams.store(to + group * size, streams.template load<Size>(patterns + group * Size));
  }
  for (; group < groups; ++group) {
    const auto bytes = streams.template load<Size>(patterns + group * Size);
    std::byte* run = to + group * group_stride;
    if (size < vector_bytes) {
      streams.store_few(run, bytes, size);
      continue;
    }
    streams.store(run, bytes);
#pragma GCC unroll 2
    for (std::int64_t i = aligning_step(run) & -Size; i < size - vector_bytes; i += vector_bytes) {
      streams.store(run + i, bytes);
    }
    streams.store(run + size - vector_bytes, bytes);
  }
}

template <int Count>
void copy_short_patterns(const Repetition& repetition, Streams<Count> streams) {
  const auto [patterns, size, to, repeats, repeat_stride, groups, group_stride] = repetition;
  const bool repeats_adjacent = repeat_stride == size;
  const std::int64_t spilling_repeats = repeats_adjacent ? stores_within(repeats, size) : 0;
  const std::int64_t spilling_groups =
      repeats_adjacent && group_stride == repeats * size ? stores_within(groups, group_stride) : 0;
  for (std::int64_t group = 0; group < groups; ++group) {
    const auto bytes = streams.load(patterns + group * size);
    std::byte* run = to + group * group_stride;
    const std::int64_t spilling = group + 1 < spilling_groups ? repeats : spilling_repeats;
    std::int64_t repeat = 0;
    for (; repeat < spilling; ++repeat) streams.store(run + repeat * size, bytes);
    for (; repeat < repeats; ++repeat) streams.store_few(run + repeat * repeat_stride, bytes, size);
  }
}

template <int Count>
void copy_long_patterns(const Repetition& repetition, Streams<Count> streams) {
  const auto [patterns, size, to, repeats, repeat_stride, groups, group_stride] = repetition;
  const std::int64_t last = size - vector_bytes;
  for (std::int64_t group = 0; group < groups; ++group) {
    const std::byte* pattern = patterns + group * size;
    for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
      std::byte* row = to + group * group_stride + repeat * repeat_stride;
      streams.store(row, streams.load(pattern));
#pragma GCC unroll 2
      for (std::int64_t i = aligning_step(row); i < last; i += vector_bytes) {
        streams.store(row + i, streams.load(pattern + i));
      }
      streams.store(row + last, streams.load(pattern + last));
    }
  }
}

template <int Count = 1>
void write_repetition(const Repetition& repetition, Streams<Count> streams = {}) {
  if (repetition.repeat_stride == repetition.pattern_size) {
    if (repetition.pattern_size == 2) return fill_runs<2>(repetition, streams);
    if (repetition.pattern_size == 4) return fill_runs<4>(repetition, streams);
    if (repetition.pattern_size == 8) return fill_runs<8>(repetition, streams);
    if (repetition.pattern_size == 16) return fill_runs<16>(repetition, streams);
  }
  if (repetition.pattern_size < vector_bytes) return copy_short_patterns(repetition, streams);
  copy_long_patterns(repetition, streams);
}

/// `write_repetition` in several streams, which divide the groups, the repeats or else one pattern.
inline void write_in_streams(Repetition repetition) {
  const auto split_among_streams = [&](std::int64_t& count, Streams<memory_streams> steps) {
    const std::int64_t whole = count;
    const std::int64_t per_stream = whole / memory_streams;
    // A long stream is cut to whole cache lines, so that all streams are aligned alike.
    count = per_stream < 4 * cache_line_bytes ? per_stream : per_stream & -cache_line_bytes;
    write_repetition(repetition,
                     Streams<memory_streams>{count * steps.pattern_step, count * steps.step});
    repetition.patterns += memory_streams * count * steps.pattern_step;
    repetition.to += memory_streams * count * steps.step;
    count = whole - memory_streams * count;
  };
  while (repetition.groups * repetition.repeats * repetition.pattern_size >= bytes_worth_streams) {
    if (repetition.groups >= memory_streams) {
      split_among_streams(repetition.groups, {repetition.pattern_size, repetition.group_stride});
    } else if (repetition.repeats >= memory_streams) {
      split_among_streams(repetition.repeats, {0, repetition.repeat_stride});
    } else if (repetition.groups == 1) {
      split_among_streams(repetition.pattern_size, {1, 1});
    } else {
      break;
    }
  }
  if (repetition.groups * repetition.repeats * repetition.pattern_size > 0)
    write_repetition(repetition);
}

/// `write_repetition` past the caches. A pattern must fit the staging buffer.
inline void write_non_temporal(const Repetition& repetition) {
  constexpr std::int64_t staging_bytes = StreamWriter::staging_bytes;
  const auto [patterns, size, to, repeats, repeat_stride, groups, group_stride] = repetition;
  const std::int64_t run_repeats = repeat_stride == size ? repeats : 1;
  const std::int64_t run_size = run_repeats * size;
  const bool runs_adjacent = run_repeats == repeats && group_stride == run_size;
  if ((runs_adjacent ? groups * run_size : run_size) < StreamWriter::shortest_write) {
    return write_in_streams(repetition);
  }

  // The buffer holds several whole runs, or else a part of one run that is written many times.
  const std::int64_t staged_repeats = std::min(run_repeats, staging_bytes / size);
  const std::int64_t staged_groups =
      runs_adjacent ? std::max<std::int64_t>(staging_bytes / run_size, 1) : 1;
  alignas(cache_line_bytes) std::byte staging[staging_bytes];
  StreamWriter writer;
  for (std::int64_t group = 0; group < groups; group += staged_groups) {
    const std::int64_t count = std::min(staged_groups, groups - group);
    write_repetition(
        {patterns + group * size, size, staging, staged_repeats, size, count, run_size});
    for (std::int64_t repeat = 0; repeat < repeats; repeat += staged_repeats) {
      writer.write(to + group * group_stride + repeat * repeat_stride, staging,
                   count * std::min(staged_repeats, repeats - repeat) * size);
    }
  }
}
