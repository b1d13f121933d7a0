// Writing short patterns of bytes many times over, with whole registers.

using Register = Pack<std::uint64_t>;

GRADKERN_LANE Register load_register(const std::byte* from) {
  Register bytes;
  __builtin_memcpy(&bytes.raw, from, vector_bytes);
  return bytes;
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

/// For adjacent repeats of a pattern that is one `Word`.
template <class Word>
void fill_runs(const Repetition& job) {
  const auto [patterns, pattern_size, to, repeats, repeat_stride, groups, group_stride] = job;
  const std::int64_t size = repeats * pattern_size;
  // A store may spill into the next run, which is written later.
  const std::int64_t spilling =
      size <= vector_bytes && group_stride == size ? stores_within(groups, size) : 0;
  std::int64_t group = 0;
  for (; group < spilling; ++group) {
    store_register(to + group * size, Word::broadcast(patterns + group * Word::size));
  }
  for (; group < groups; ++group) {
    const Register bytes = Word::broadcast(patterns + group * Word::size);
    std::byte* run = to + group * group_stride;
    if (size < vector_bytes) {
      copy_few(reinterpret_cast<const std::byte*>(&bytes), run, size);
      continue;
    }
    store_register(run, bytes);
#pragma GCC unroll 2
    for (std::int64_t i = aligning_step(run) & -Word::size; i < size - vector_bytes;
         i += vector_bytes) {
      store_register(run + i, bytes);
    }
    store_register(run + size - vector_bytes, bytes);
  }
}

template <int Size>
struct PatternWord {
  static constexpr int size = Size;

  GRADKERN_LANE static Register broadcast(const std::byte* pattern) {
    if constexpr (Size == 16) {
      const Register bytes = load_register(pattern);
      return shuffle(bytes, bytes, [](int lane) { return lane % 2; });
    } else {
      using Int = std::conditional_t<Size == 2, std::uint16_t,
                                     std::conditional_t<Size == 4, std::uint32_t, std::uint64_t>>;
      Int value;
      __builtin_memcpy(&value, pattern, Size);
      return Register((Register::Raw)(typename VectorOf<Int>::type{} + value));
    }
  }
};

inline void copy_short_patterns(const Repetition& job) {
  const auto [patterns, size, to, repeats, repeat_stride, groups, group_stride] = job;
  const bool repeats_adjacent = repeat_stride == size;
  const std::int64_t spilling_repeats = repeats_adjacent ? stores_within(repeats, size) : 0;
  const std::int64_t spilling_groups =
      repeats_adjacent && group_stride == repeats * size ? stores_within(groups, group_stride) : 0;
  for (std::int64_t group = 0; group < groups; ++group) {
    const std::byte* pattern = patterns + group * size;
    const Register bytes = load_register(pattern);
    std::byte* run = to + group * group_stride;
    const std::int64_t spilling = group + 1 < spilling_groups ? repeats : spilling_repeats;
    std::int64_t repeat = 0;
    for (; repeat < spilling; ++repeat) store_register(run + repeat * size, bytes);
    for (; repeat < repeats; ++repeat) copy_few(pattern, run + repeat * repeat_stride, size);
  }
}

inline void copy_long_patterns(const Repetition& job) {
  const auto [patterns, size, to, repeats, repeat_stride, groups, group_stride] = job;
  const std::int64_t last = size - vector_bytes;
  for (std::int64_t group = 0; group < groups; ++group) {
    const std::byte* pattern = patterns + group * size;
    for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
      std::byte* row = to + group * group_stride + repeat * repeat_stride;
      store_register(row, load_register(pattern));
#pragma GCC unroll 2
      for (std::int64_t i = aligning_step(row); i < last; i += vector_bytes) {
        store_register(row + i, load_register(pattern + i));
      }
      store_register(row + last, load_register(pattern + last));
    }
  }
}

inline void write_repetition(const Repetition& job) {
  if (job.repeat_stride == job.pattern_size) {
    if (job.pattern_size == 2) return fill_runs<PatternWord<2>>(job);
    if (job.pattern_size == 4) return fill_runs<PatternWord<4>>(job);
    if (job.pattern_size == 8) return fill_runs<PatternWord<8>>(job);
    if (job.pattern_size == 16) return fill_runs<PatternWord<16>>(job);
  }
  if (job.pattern_size < vector_bytes) return copy_short_patterns(job);
  copy_long_patterns(job);
}

/// The same, past the caches. A pattern fits in a stage.
inline void stream_repetition(const Repetition& job) {
  constexpr std::int64_t stage_bytes = StreamWriter::stage_bytes;
  const auto [patterns, size, to, repeats, repeat_stride, groups, group_stride] = job;
  const std::int64_t run_repeats = repeat_stride == size ? repeats : 1;
  const std::int64_t run_size = run_repeats * size;
  const bool runs_adjacent = run_repeats == repeats && group_stride == run_size;
  if ((runs_adjacent ? groups * run_size : run_size) < StreamWriter::shortest_piece) {
    return write_repetition(job);
  }

  // A stage holds several whole runs, or else a part of one that is streamed many times.
  const std::int64_t staged_repeats = std::min(run_repeats, stage_bytes / size);
  const std::int64_t staged_groups =
      runs_adjacent ? std::max<std::int64_t>(stage_bytes / run_size, 1) : 1;
  alignas(cache_line_bytes) std::byte stage[stage_bytes];
  StreamWriter writer;
  for (std::int64_t group = 0; group < groups; group += staged_groups) {
    const std::int64_t count = std::min(staged_groups, groups - group);
    write_repetition({patterns + group * size, size, stage, staged_repeats, size, count, run_size});
    for (std::int64_t repeat = 0; repeat < repeats; repeat += staged_repeats) {
      writer.write(to + group * group_stride + repeat * repeat_stride, stage,
                   count * std::min(staged_repeats, repeats - repeat) * size);
    }
  }
}
