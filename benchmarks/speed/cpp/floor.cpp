// Reads the first array and writes the second, and computes nothing. Both are whole cache lines.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>

#include "parallel.hpp"

namespace {

// g++ keeps a vector in memory if it is wider than the processor's registers.
#if defined(__AVX__)
using Register = std::uint64_t __attribute__((vector_size(32)));
#else
using Register = std::uint64_t __attribute__((vector_size(16)));
#endif
constexpr std::int64_t line_bytes = 64;
struct alignas(line_bytes) Line {
  Register parts[line_bytes / sizeof(Register)];
};

/// In four streams, because one leaves the prefetcher and so the memory partly idle.
void read(const Line* from, std::int64_t lines) {
  const std::int64_t quarter = lines / 4;
  Register all = {};
  for (const Line* line = from; line < from + quarter; ++line) {
#pragma GCC unroll 4
    for (std::size_t part = 0; part < std::size(line->parts); ++part) {
      all |= line[0].parts[part] | line[quarter].parts[part] | line[2 * quarter].parts[part] |
             line[3 * quarter].parts[part];
    }
  }
  [[maybe_unused]] const volatile Register kept = all;
}

std::size_t bytes_in(std::int64_t lines) { return static_cast<std::size_t>(lines * line_bytes); }

}  // namespace

double time_calls(const bench::Call* call) {
  const bench::Array &source = call->arrays[0], &target = call->arrays[1];
  const std::int64_t sources = source.shape[0] / line_bytes, targets = target.shape[0] / line_bytes;
  const std::int64_t most = std::max(sources, targets);
  const auto fill = static_cast<int>(call->options[0]);
  return time_shares(*call, most, [&](std::int64_t begin, std::int64_t end) {
    const Line* from = static_cast<const Line*>(source.data) + sources * begin / most;
    Line* to = static_cast<Line*>(target.data) + targets * begin / most;
    const std::int64_t reads = sources * (end - begin) / most;
    const std::int64_t writes = targets * (end - begin) / most;
    const std::int64_t copies = std::min(reads, writes);
    std::memcpy(to, from, bytes_in(copies));
    read(from + copies, reads - copies);
    std::memset(to + copies, fill, bytes_in(writes - copies));
  });
}
