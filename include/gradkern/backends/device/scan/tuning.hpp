#pragma once

namespace gradkern::detail::device::scan {

inline constexpr int max_group_threads = 512;

/// The registers that a thread spends on a segment, in bytes. Long segments amortise the scan
/// across threads. A direct segment holds only one row, so short axes would waste a longer one.
inline constexpr int staged_segment_bytes = 128;
inline constexpr int direct_segment_bytes = 64;
/// A strided axis no longer than this would leave most of such a segment empty, and gets its own.
inline constexpr int stub_steps = 4;

/// Measured on an H100.
struct Tuning {
  int fewest_threads = 64;
  int staged_threads = 128;
  int staged_lanes = 16;
  int direct_lanes = 32;
  int direct_threads = 256;
  int team_threads = 256;
  int split_below = 50;
  int groups_per_unit = 8;
  int fewest_split_tiles = 4;
  int most_threads = 512;
  int busy_threads = 512;
  int split_threads = 256;
};

}  // namespace gradkern::detail::device::scan
