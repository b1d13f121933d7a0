#pragma once

// Where the matrix kernels change their method. The numbers are measured with AVX2, on AMD's Zen 3.
// None may depend on the thread count, because the bits of a result must not.

#include <algorithm>
#include <cstdint>

#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/math/complex.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS::tuning {

// One matrix in each lane, or one matrix at a time. `width` is the number of lanes.

/// How many matrices a pack holds on average, if two threads each have their own packs.
inline std::int64_t matrices_per_pack(std::int64_t count, int width) {
  return ceil_div(count, round_up(ceil_div(count, width), 2));
}

/// A pack takes as long however few matrices it holds, so each one that it does hold lets lanes win
/// at a higher order, until they outgrow the level-2 cache.
template <class E, bool Vectors>
bool eigh_suits_lanes(std::int64_t n, std::int64_t count, int width) {
  const std::int64_t matrices = matrices_per_pack(count, width);
  constexpr bool wide = sizeof(LaneOf<E>) == 8;
  if constexpr (Vectors) return n <= std::min<std::int64_t>((wide ? 10 : 7) * matrices, 80);
  return n <= 160 && (matrices == width || n <= (wide ? 4 : 2) * matrices * matrices + 4);
}

/// Lanes win until a matrix's own rows fill a product's tiles, and much sooner if some are empty.
/// Complex matrices have more to do between the products.
template <class E>
bool derivative_suits_lanes(std::int64_t n, std::int64_t count, int width) {
  constexpr int max_order = is_complex<E> ? 48 : sizeof(E) == 4 ? 30 : 20;
  const std::int64_t matrices = matrices_per_pack(count, width);
  return n <= 4 + (max_order - 4) * matrices * matrices / (width * width);
}

// eigh in lanes

/// The most packs whose QL steps are interleaved: by then the arithmetic units are busy.
inline constexpr int max_packs_in_step = 4;
/// Rotations of more real numbers than this hide the latency themselves, and their matrices would
/// crowd the cache, so those packs go one at a time.
inline constexpr int longest_rotation_in_step = 32;

// eigh of one matrix

/// A triangle that is likely to stay in the last-level cache, so that writing it costs little. The
/// reduction of a larger one is blocked.
inline constexpr std::int64_t max_rewritten_bytes = 16 << 20;
/// The reflections in such a block. More would speed up the product that applies them, but each
/// column must first catch up with them on one thread.
inline constexpr int deferred_reflections = 16;
/// The most chunks that threads divide a matrix-vector product into.
inline constexpr int max_vector_chunks = 16;
/// The shortest such product that is worth dividing.
inline constexpr std::int64_t least_divided_cycles = 8'000;

/// Up to this order, QL sweeps in lanes are faster than another level of merges. A small matrix has
/// lanes to spare for more leaves.
inline int max_leaf(int n) { return n <= 32 ? 8 : 16; }

/// The reflectors that the back-transform applies at once. More make better products, but more of
/// those is spent on zeros, and preparing them costs more.
inline int reflectors_per_block(int n) { return n < 160 ? 16 : 32; }

// Derivatives and matrix functions

/// The depth of one product that takes as long as a derivative's `products`, with the passes
/// between them.
inline std::int64_t depth_of(double products, std::int64_t n) {
  return static_cast<std::int64_t>(products * static_cast<double>(n + 32));
}

/// The matrices that matrix_function takes at a time: enough that waking the threads three times
/// for each slice costs nothing.
inline constexpr std::int64_t slice_bytes = std::int64_t{32} << 20;

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS::tuning
