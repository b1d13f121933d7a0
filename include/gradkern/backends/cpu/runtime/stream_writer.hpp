#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "gradkern/backends/cpu/runtime/tiling.hpp"
#include "gradkern/backends/cpu/simd/macros.hpp"
#include "gradkern/core/macros.hpp"

#if defined(GRADKERN_X86)
#include <emmintrin.h>
#endif

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// Copies to memory with non-temporal (streaming) stores. An ordinary store first reads the cache
/// line that it overwrites, which is wasted on an output that the caches can't hold anyway.
class StreamWriter {
 public:
  /// The staging buffer that a kernel fills, in the first-level cache, before each `write`.
  static constexpr std::int64_t staging_bytes = 16 << 10;
  /// The cache lines at the ends of a contiguous range take ordinary stores, which delay the rest.
  static constexpr std::int64_t shortest_write = 2 << 10;

  static bool suits(std::int64_t output_bytes, bool mostly_zeros) {
    // Ordinary stores are faster for outputs of up to three times the cache's size. That halves for
    // cache lines of zeros, which AMD processors stream twice as fast as other data.
    const std::int64_t threshold = 3 * cached_bytes / (mostly_zeros ? 2 : 1);
    return available && output_bytes >= threshold;
  }

  StreamWriter() = default;
  StreamWriter(const StreamWriter&) = delete;
  StreamWriter& operator=(const StreamWriter&) = delete;

  ~StreamWriter() {
    flush();
#if defined(GRADKERN_X86)
    _mm_sfence();  // locks and atomics aren't promised to order these stores
#endif
  }

  void write(std::byte* to, const std::byte* from, std::int64_t bytes) {
    if (to != end_) flush();
    end_ = to + bytes;

    const std::int64_t to_boundary = bytes_to_next_cache_line(to);
    const std::int64_t head = std::min(to_boundary, bytes);
    hold(from, head);
    if (head < to_boundary) return;
    if (held_ == cache_line_bytes) {
      stream_line(to + head - held_, line_);
    } else {
      std::memcpy(to + head - held_, line_, static_cast<std::size_t>(held_));
    }
    held_ = 0;

    std::int64_t done = head;
    for (; done + cache_line_bytes <= bytes; done += cache_line_bytes) {
      stream_line(to + done, from + done);
    }
    hold(from + done, bytes - done);
  }

 private:
#if defined(GRADKERN_X86)
  static constexpr bool available = true;
#else
  /// Arm processors notice by themselves that whole lines are being overwritten.
  static constexpr bool available = false;
#endif
  /// A usual last-level cache. What fits there is quicker to write, and to read next, in place.
  static constexpr std::int64_t cached_bytes = 32 << 20;

  static void stream_line(std::byte* to, const std::byte* from) {
#if defined(GRADKERN_X86)
    auto* target = reinterpret_cast<__m128i*>(to);
    const auto* source = reinterpret_cast<const __m128i*>(from);
    _mm_stream_si128(target, _mm_loadu_si128(source));
    _mm_stream_si128(target + 1, _mm_loadu_si128(source + 1));
    _mm_stream_si128(target + 2, _mm_loadu_si128(source + 2));
    _mm_stream_si128(target + 3, _mm_loadu_si128(source + 3));
#else
    std::memcpy(to, from, cache_line_bytes);
#endif
  }

  void hold(const std::byte* from, std::int64_t bytes) {
    std::memcpy(line_ + held_, from, static_cast<std::size_t>(bytes));
    held_ += bytes;
  }

  void flush() {
    if (held_ > 0) std::memcpy(end_ - held_, line_, static_cast<std::size_t>(held_));
    held_ = 0;
  }

  /// The `held_` bytes before `end_` wait here, in case the next write completes their cache line.
  std::byte line_[cache_line_bytes];
  std::int64_t held_ = 0;
  std::byte* end_ = nullptr;
};

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
