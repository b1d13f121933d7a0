#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <vector>

#include "parallel.hpp"

namespace bench {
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
  Line result{{all}};
  benchmark::DoNotOptimize(result);
}

std::size_t bytes_in(std::int64_t lines) { return static_cast<std::size_t>(lines * line_bytes); }

}  // namespace

std::function<void()> make_traffic(std::int64_t bytes_read, std::int64_t bytes_written,
                                   Written written) {
  const std::int64_t sources = (bytes_read + line_bytes - 1) / line_bytes;
  const std::int64_t targets = (bytes_written + line_bytes - 1) / line_bytes;
  const auto memory = std::make_shared<std::vector<Line>>(sources + targets, Line{{~Register{}}});
  const std::int64_t most = std::max(sources, targets);

  const std::function move_share = [=](std::int64_t begin, std::int64_t end) {
    const Line* from = memory->data() + sources * begin / most;
    Line* to = memory->data() + sources + targets * begin / most;
    const std::int64_t reads = sources * (end - begin) / most;
    const std::int64_t writes = targets * (end - begin) / most;
    const std::int64_t copies = std::min(reads, writes);
    std::memcpy(to, from, bytes_in(copies));
    read(from + copies, reads - copies);
    std::memset(to + copies, written == Written::zeros ? 0 : 1, bytes_in(writes - copies));
  };
  return [=] { parallel_for(most, move_share); };
}

}  // namespace bench
