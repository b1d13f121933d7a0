#pragma once

// Where the matrix kernels change their method. The numbers are chosen for an H100.

#include <cstdint>

namespace gradkern::detail::device::tuning {

/// The matrices that pass through the workspace at a time: enough to fill a large device many times
/// over, so that the workspace needn't grow with the batch.
inline constexpr std::int64_t slice_bytes = std::int64_t{128} << 20;

// eigh in local memory

/// The most threads for one matrix. It leaves room in a work-group for the sub-group that computes
/// the QL sweeps.
inline constexpr int most_threads_per_matrix = 256;
/// A work-group takes up to this many matrices, while they need at most this many threads.
inline constexpr int most_matrices_per_group = 32;
inline constexpr int most_threads_for_several = 128;
/// From this order, a sub-group of its own computes each sweep while the last is applied.
inline constexpr int least_order_to_overlap = 9;
/// From this order, eigenvalues alone come from bisection, not QL.
inline constexpr int least_order_to_bisect = 25;

// eigh of larger matrices

/// Small enough for the least local memory, and for several leaves in a work-group.
inline constexpr int largest_leaf = 32;
/// Bounds the length of a launch of the back-transform.
inline constexpr int reflectors_per_launch = 16;

/// cuSOLVER's batched algorithm starts at the cost of several single calls on large matrices.
template <class T>
bool cusolver_takes_one_by_one(int n, std::int64_t count) {
  return n > (sizeof(T) == 4 ? 256 : 128) && count <= 6;
}
/// Far under cuSOLVER's limit of some 32,000.
inline constexpr std::int64_t most_matrices_for_cusolver = 4096;

// Derivatives

/// Small work-groups, so that some load while others multiply.
inline constexpr std::int64_t fused_group_threads = 128;
/// Our product skips the half of the work that a triangle saves, and needs no passes to scale and
/// mirror. The vendor's is faster by itself, and from this order those passes are small beside it.
inline constexpr int least_order_for_vendor_triangles = 512;

}  // namespace gradkern::detail::device::tuning
