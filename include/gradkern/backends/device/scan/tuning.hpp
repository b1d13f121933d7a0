#pragma once

// The numbers that the scans' plans are made from.

namespace gradkern::detail::device::scan {

/// The registers that a thread spends on a subtile, in bytes. Long subtiles amortise the scan
/// across threads. A direct subtile holds only one row, so short axes would waste a longer one.
inline constexpr int staged_subtile_bytes = 128;
inline constexpr int direct_subtile_bytes = 64;
/// A strided axis this short would leave most of a direct subtile empty, so it gets a shorter one.
inline constexpr int tiny_row_steps = 4;

/// Rows that interleave are staged as long as a sub-group holds two subtiles of each.
inline constexpr int most_interleaved = 16;
/// The columns of a direct sub-group: a cache line of floats.
inline constexpr int direct_lanes = 32;

inline constexpr int max_group_threads = 512;
/// For tiles of whole short rows. Small work-groups wait less at barriers, and add fewer totals.
inline constexpr int packed_threads = 64;
/// For a work-group that scans a whole row set, when there are plenty of row sets.
inline constexpr int staged_threads = 128;
inline constexpr int direct_threads = 256;
/// For a work-group that scans one chunk of a split row set.
inline constexpr int chunk_threads = 256;
/// The threads that a multiprocessor has registers for. Work-groups grow to this if they are few.
inline constexpr int resident_threads = 512;

/// Splitting adds half again to the traffic, so it must at least double the multiprocessors in use,
/// and save more than the launch that it adds.
inline constexpr int units_per_split_row_set = 2;
inline constexpr int fewest_split_tiles = 4;
/// Several waves of chunks, so that the last wave leaves little of the device idle.
inline constexpr int chunks_per_unit = 8;

}  // namespace gradkern::detail::device::scan
