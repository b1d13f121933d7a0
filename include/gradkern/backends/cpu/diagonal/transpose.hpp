#pragma once

// Turns runs of x into columns of y by shuffles. 128-bit registers keep up with the caches.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <tuple>

#include "gradkern/backends/cpu/runtime/strided_copy.hpp"
#include "gradkern/backends/cpu/simd/simd.hpp"

// nvcc passes on the host compiler's pragmas, but warns that it doesn't know them.
#if defined(__NVCC__)
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1675
#endif

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

template <class Word>
inline constexpr int words_in_register = baseline::vector_bytes / static_cast<int>(sizeof(Word));

/// Writes `Runs` words of each of `rows` rows; `rows` is a multiple of a register's words. If there
/// are fewer runs than `Runs`, the last run is repeated.
template <int Runs, class Word>
void interleave_runs(const Word* x, Word* y, std::int64_t rows, std::int64_t pitch, Loop<2> runs) {
  using Integers = std::tuple<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>;
  using Register = baseline::Pack<std::tuple_element_t<std::countr_zero(sizeof(Word)), Integers>>;
  constexpr int width = Register::width;
  for (std::int64_t row = 0; row < rows; row += width) {
    Register words[Runs];
#pragma GCC unroll 16
    for (int run = 0; run < Runs; ++run) {
      const std::int64_t source = run <= Runs / 2 || run < runs.extent ? run : runs.extent - 1;
      std::memcpy(&words[run].raw, x + source * runs.stride[0] + row, sizeof(Register));
    }
#pragma GCC unroll 4
    for (int mixed_runs = 1; mixed_runs < Runs; mixed_runs *= 2) {
      Register mixed[Runs];
#pragma GCC unroll 8
      for (int run = 0; run < Runs / 2; ++run) {
        mixed[2 * run] = baseline::interleave<0, width>(words[run], words[run + Runs / 2]);
        mixed[2 * run + 1] = baseline::interleave<1, width>(words[run], words[run + Runs / 2]);
      }
#pragma GCC unroll 16
      for (int run = 0; run < Runs; ++run) words[run] = mixed[run];
    }
    if (pitch == Runs) {
#pragma GCC unroll 16
      for (int run = 0; run < Runs; ++run) {
        std::memcpy(y + row * Runs + run * width, &words[run].raw, sizeof(Register));
      }
      continue;
    }
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i) {
      const auto* from = reinterpret_cast<const Word*>(&words[i * Runs / width].raw);
      std::memcpy(y + (row + i) * pitch, from + i * Runs % width, Runs * sizeof(Word));
    }
  }
}

/// `copy_strided`, where x is dense along `rows` and y along `runs`.
template <class Word, int Runs = words_in_register<Word>>
void transpose_runs(const Word* x, Word* y, Loop<2> rows, Loop<2> runs) {
  constexpr int width = words_in_register<Word>;
  const std::int64_t pitch = rows.stride[1];
  std::int64_t done = 0;
  if constexpr (Runs > 1) {
    if (runs.extent <= Runs / 2) return transpose_runs<Word, Runs / 2>(x, y, rows, runs);
    if (runs.extent >= Runs) {
      done = rows.extent / width * width;
      for (std::int64_t next = 0; next < runs.extent; next += Runs) {
        const std::int64_t run = std::min(next, runs.extent - Runs);
        interleave_runs<Runs>(x + run * runs.stride[0], y + run, done, pitch, {Runs, runs.stride});
      }
    } else if (pitch == runs.extent) {
      // Each row spills into the next, which is written later.
      done = (rows.extent - 1) / width * width;
      interleave_runs<Runs>(x, y, done, pitch, runs);
    }
  }
  copy_strided(x + done, y + done * pitch, {rows.extent - done, rows.stride}, runs);
}

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS

#if defined(__NVCC__)
#pragma nv_diagnostic pop
#endif
