#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "parallel.hpp"

namespace bench {
namespace {

using Line = std::uint64_t __attribute__((vector_size(64)));
constexpr std::int64_t line_bytes = sizeof(Line);
struct alignas(Line) Stored {
  Line line;
};

void read(const Stored* from, std::int64_t lines) {
  Line all = {};
  for (std::int64_t i = 0; i < lines; ++i) all |= from[i].line;
  Stored result{all};
  benchmark::DoNotOptimize(result);
}

std::size_t bytes_in(std::int64_t lines) { return static_cast<std::size_t>(lines * line_bytes); }

}  // namespace

std::function<void()> make_traffic(std::int64_t bytes_read, std::int64_t bytes_written) {
  const std::int64_t sources = (bytes_read + line_bytes - 1) / line_bytes;
  const std::int64_t targets = (bytes_written + line_bytes - 1) / line_bytes;
  const auto memory = std::make_shared<std::vector<Stored>>(sources + targets, Stored{~Line{}});
  const std::int64_t most = std::max(sources, targets);

  const std::function move_share = [=](std::int64_t begin, std::int64_t end) {
    const Stored* from = memory->data() + sources * begin / most;
    Stored* to = memory->data() + sources + targets * begin / most;
    const std::int64_t reads = sources * (end - begin) / most;
    const std::int64_t writes = targets * (end - begin) / most;
    const std::int64_t copies = std::min(reads, writes);
    std::memcpy(to, from, bytes_in(copies));
    read(from + copies, reads - copies);
    std::memset(to + copies, 0, bytes_in(writes - copies));
  };
  return [=] { parallel_for(most, move_share); };
}

}  // namespace bench
