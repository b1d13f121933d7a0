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

/// Repeats each step for `Count` equal parts of a job, whose patterns and targets are evenly
/// spaced.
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
    for (int part = 0; part < Count; ++part)
      bytes.of[part] = load_register<Size>(pattern + part * pattern_step);
    return bytes;
  }

  GRADKERN_LANE void store(std::byte* to, const Registers& bytes) const {
#pragma GCC unroll 4
    for (int part = 0; part < Count; ++part) store_register(to + part * step, bytes.of[part]);
  }

  /// Less than a register.
  GRADKERN_LANE void store_few(std::byte* to, Registers bytes, std::int64_t size) const {
    for (int part = 0; part < Count; ++part) {
      copy_few(reinterpret_cast<const std::byte*>(bytes.of + part), to + part * step, size);
    }
  }
};

/// For adjacent repeats of a pattern of `Size` bytes.
template <int Size, int Count>
void fill_runs(const Repetition& job, Streams<Count> streams) {
  const auto [patterns, pattern_size, to, repeats, repeat_stride, groups, group_stride] = job;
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
void copy_short_patterns(const Repetition& job, Streams<Count> streams) {
  const auto [patterns, size, to, repeats, repeat_stride, groups, group_stride] = job;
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
void copy_long_patterns(const Repetition& job, Streams<Count> streams) {
  const auto [patterns, size, to, repeats, repeat_stride, groups, group_stride] = job;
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
void write_repetition(const Repetition& job, Streams<Count> streams = {}) {
  if (job.repeat_stride == job.pattern_size) {
    if (job.pattern_size == 2) return fill_runs<2>(job, streams);
    if (job.pattern_size == 4) return fill_runs<4>(job, streams);
    if (job.pattern_size == 8) return fill_runs<8>(job, streams);
    if (job.pattern_size == 16) return fill_runs<16>(job, streams);
  }
  if (job.pattern_size < vector_bytes) return copy_short_patterns(job, streams);
  copy_long_patterns(job, streams);
}

/// The same in several streams, which share out the groups, or else the repeats, or else a pattern.
inline void write_in_streams(Repetition job) {
  const auto share_out = [&](std::int64_t& count, Streams<memory_streams> steps) {
    const std::int64_t whole = count;
    const std::int64_t share = whole / memory_streams;
    // Where it leaves little over, a share is whole cache lines, so that all streams are aligned.
    count = share < 4 * cache_line_bytes ? share : share & -cache_line_bytes;
    write_repetition(job, Streams<memory_streams>{count * steps.pattern_step, count * steps.step});
    job.patterns += memory_streams * count * steps.pattern_step;
    job.to += memory_streams * count * steps.step;
    count = whole - memory_streams * count;
  };
  while (job.groups * job.repeats * job.pattern_size >= bytes_worth_streams) {
    if (job.groups >= memory_streams) {
      share_out(job.groups, {job.pattern_size, job.group_stride});
    } else if (job.repeats >= memory_streams) {
      share_out(job.repeats, {0, job.repeat_stride});
    } else if (job.groups == 1) {
      share_out(job.pattern_size, {1, 1});
    } else {
      break;
    }
  }
  if (job.groups * job.repeats * job.pattern_size > 0) write_repetition(job);
}

/// The same, past the caches. A pattern fits in a stage.
inline void stream_repetition(const Repetition& job) {
  constexpr std::int64_t stage_bytes = StreamWriter::stage_bytes;
  const auto [patterns, size, to, repeats, repeat_stride, groups, group_stride] = job;
  const std::int64_t run_repeats = repeat_stride == size ? repeats : 1;
  const std::int64_t run_size = run_repeats * size;
  const bool runs_adjacent = run_repeats == repeats && group_stride == run_size;
  if ((runs_adjacent ? groups * run_size : run_size) < StreamWriter::shortest_piece) {
    return write_in_streams(job);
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
