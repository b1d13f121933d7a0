#pragma once

// The AVX-512 intrinsics that the kernels use, lane by lane, so that a processor with only AVX2 can
// test the kernels at that width. qemu has no AVX-512. Masks that are always full are ignored.

#include <immintrin.h>

#include <cmath>
#include <cstdint>
#include <cstring>

namespace imitated {

template <class T, int Count>
using Lanes [[gnu::vector_size(Count * sizeof(T))]] = T;

template <class Vector, class Function>
Vector generate(Function lane) {
  Vector result{};
  for (unsigned i = 0; i < sizeof(Vector) / sizeof(result[0]); ++i) result[i] = lane(i);
  return result;
}

template <class Vector>
std::uint16_t signs(Vector x) {
  unsigned bits = 0;
  for (unsigned i = 0; i < sizeof(x) / sizeof(x[0]); ++i) bits |= x[i] < 0 ? 1U << i : 0U;
  return static_cast<std::uint16_t>(bits);
}

/// Touches no lane outside `mask`.
template <class T>
void copy_lanes(void* to, const void* from, unsigned mask) {
  for (unsigned i = 0; i < 16; ++i) {
    if ((mask >> i & 1U) != 0) {
      std::memcpy(static_cast<T*>(to) + i, static_cast<const T*>(from) + i, sizeof(T));
    }
  }
}

template <class T, class Vector>
Vector load(Vector fill, unsigned mask, const void* from) {
  copy_lanes<T>(&fill, from, mask);
  return fill;
}

inline void store(void* to, unsigned mask, __m512 x) { copy_lanes<float>(to, &x, mask); }

template <class Vector>
Vector sqrt(Vector x) {
  return generate<Vector>([&](unsigned i) { return std::sqrt(x[i]); });
}
template <class Vector>
Vector fma(Vector a, Vector b, Vector c) {
  return generate<Vector>([&](unsigned i) { return std::fma(a[i], b[i], c[i]); });
}

using Halves = Lanes<std::uint16_t, 16>;
using Words = Lanes<std::int32_t, 16>;

inline __m512 widen(Halves x) {
  return generate<__m512>([&](unsigned i) { return _cvtsh_ss(x[i]); });
}
inline Halves narrow(__m512 x) {
  return generate<Halves>([&](unsigned i) { return _cvtss_sh(x[i], _MM_FROUND_TO_NEAREST_INT); });
}

}  // namespace imitated

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are Intel's
#undef _mm512_maskz_cvtps_ph
#define __builtin_cpu_supports(feature) true
#define _mm512_movepi32_mask(x) imitated::signs((imitated::Words)(x))
#define _mm512_movepi64_mask(x) imitated::signs(x)
#define _mm512_mask_loadu_ps(fill, mask, from) imitated::load<float>(fill, mask, from)
#define _mm256_maskz_loadu_epi16(mask, from) imitated::load<std::uint16_t>(__m256i{}, mask, from)
#define _mm512_mask_storeu_ps imitated::store
#define _mm512_maskz_sqrt_ps(full, x) imitated::sqrt(x)
#define _mm512_maskz_sqrt_pd _mm512_maskz_sqrt_ps
#define _mm512_fmadd_ps imitated::fma
#define _mm512_fmadd_pd imitated::fma
#define _mm512_maskz_min_ps(full, a, b) ((a) < (b) ? (a) : (b))
#define _mm512_maskz_min_pd _mm512_maskz_min_ps
#define _mm512_maskz_max_ps(full, a, b) ((a) > (b) ? (a) : (b))
#define _mm512_maskz_max_pd _mm512_maskz_max_ps
#define _mm512_maskz_cvtph_ps(full, x) imitated::widen((imitated::Halves)(x))
#define _mm512_maskz_cvtps_ph(full, x, nearest) imitated::narrow(x)
#define _mm512_maskz_cvtepu16_epi32(full, x) \
  __builtin_convertvector((imitated::Halves)(x), imitated::Words)
#define _mm512_maskz_cvtepi32_epi16(full, x) \
  __builtin_convertvector((imitated::Words)(x), imitated::Halves)
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
