#pragma once

// The numbers that the scans' plans are made from.

namespace gradkern::detail::device::scan {

/// The registers that a thread spends on a segment, in bytes. Long segments amortise the scan
/// across threads. A direct segment holds only one row, so short axes would waste a longer one.
inline constexpr int staged_segment_bytes = 128;
inline constexpr int direct_segment_bytes = 64;
/// A strided axis no longer than this would leave most of such a segment empty, and gets its own.
inline constexpr int stub_steps = 4;

/// Rows that interleave are staged while a sub-group holds two segments of each.
inline constexpr int most_interleaved = 16;
/// The rows of a direct sub-group: a cache line of floats.
inline constexpr int direct_lanes = 32;

inline constexpr int max_group_threads = 512;
/// Tiles of whole short rows. Small work-groups wait less at barriers, and add up fewer levels.
inline constexpr int packed_threads = 64;
/// Work-groups that walk a strip, when there are plenty of strips.
inline constexpr int staged_threads = 128;
inline constexpr int direct_threads = 256;
/// Work-groups that walk a chunk.
inline constexpr int chunk_threads = 256;
/// The threads that a multiprocessor has registers for. With few strips, work-groups grow to this.
inline constexpr int resident_threads = 512;

/// Splitting adds half again to the traffic, so it must at least double the multiprocessors in use,
/// and save more than the launch that it adds.
inline constexpr int units_per_split_strip = 2;
inline constexpr int fewest_split_tiles = 4;
/// Several rounds of chunks, so that the last one leaves little of the device idle.
inline constexpr int chunks_per_unit = 8;

}  // namespace gradkern::detail::device::scan
