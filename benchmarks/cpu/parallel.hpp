#pragma once

// All of the harness that a -march=native file needs. It has no Eigen in it, so that such a file
// shares no code with the side that it is compared with.

#include <cstdint>
#include <functional>

namespace bench {

/// Calls `body(begin, end)` on one share of [0, count) for each thread that gradkern has.
void parallel_for(std::int64_t count, const std::function<void(std::int64_t, std::int64_t)>& body);

/// Some processors move lines of zeros twice as fast as others.
enum class Written { numbers, zeros };

/// The floor: a call that reads and writes this many bytes and computes nothing.
std::function<void()> make_traffic(std::int64_t bytes_read, std::int64_t bytes_written,
                                   Written written);

}  // namespace bench
