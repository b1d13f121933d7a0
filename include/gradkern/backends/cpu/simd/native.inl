// The operations that vector extensions can't express, or that compilers translate badly.
// AVX-512 uses the masked forms throughout: g++ 12 warns of an uninitialised value in the others.

// Casts between vector types are C-style, because nvcc takes no other.

#if GRADKERN_VECTOR_BITS == 512
template <class Int>
GRADKERN_LANE unsigned lane_bits(PackMask<Int> mask) {
  if constexpr (sizeof(Int) == 4) return _mm512_movepi32_mask((__m512i)mask.raw);
  return _mm512_movepi64_mask((__m512i)mask.raw);
}
#elif GRADKERN_VECTOR_BITS == 256
template <class Int>
GRADKERN_LANE unsigned lane_bits(PackMask<Int> mask) {
  return static_cast<unsigned>(sizeof(Int) == 4 ? _mm256_movemask_ps((__m256)mask.raw)
                                                : _mm256_movemask_pd((__m256d)mask.raw));
}
#elif defined(GRADKERN_X86)
template <class Int>
GRADKERN_LANE unsigned lane_bits(PackMask<Int> mask) {
  return static_cast<unsigned>(sizeof(Int) == 4 ? _mm_movemask_ps((__m128)mask.raw)
                                                : _mm_movemask_pd((__m128d)mask.raw));
}
#else
template <class Int>
GRADKERN_LANE unsigned lane_bits(PackMask<Int> mask) {
  unsigned bits = 0;
  for (int lane = 0; lane < Pack<Int>::width; ++lane) bits |= mask[lane] ? 1U << lane : 0U;
  return bits;
}
#endif

// clang gives an intrinsic the flags in force in its own header, so with fast math it would drop
// NaN and approximate roots. The portable forms, here and in arithmetic.inl, stay precise.
#if (defined(__clang__) && defined(GRADKERN_FAST_MATH)) || \
    !(defined(GRADKERN_X86) || defined(GRADKERN_NEON))

template <class T>
GRADKERN_LANE Pack<T> sqrt(Pack<T> x) {
  for (int lane = 0; lane < Pack<T>::width; ++lane) {
    if constexpr (std::is_same_v<T, float>) {
      x.raw[lane] = __builtin_sqrtf(x[lane]);
    } else {
      x.raw[lane] = __builtin_sqrt(x[lane]);
    }
  }
  return x;
}

#elif GRADKERN_VECTOR_BITS == 512

GRADKERN_LANE Pack<float> sqrt(Pack<float> x) {
  return Pack<float>(_mm512_maskz_sqrt_ps(0xffff, x.raw));
}
GRADKERN_LANE Pack<double> sqrt(Pack<double> x) {
  return Pack<double>(_mm512_maskz_sqrt_pd(0xff, x.raw));
}
GRADKERN_LANE Pack<float> mul_add(Pack<float> a, Pack<float> b, Pack<float> c) {
  return Pack<float>(_mm512_fmadd_ps(a.raw, b.raw, c.raw));
}
GRADKERN_LANE Pack<double> mul_add(Pack<double> a, Pack<double> b, Pack<double> c) {
  return Pack<double>(_mm512_fmadd_pd(a.raw, b.raw, c.raw));
}
GRADKERN_LANE Pack<float> min(Pack<float> a, Pack<float> b) {
  return Pack<float>(_mm512_maskz_min_ps(0xffff, a.raw, b.raw));
}
GRADKERN_LANE Pack<double> min(Pack<double> a, Pack<double> b) {
  return Pack<double>(_mm512_maskz_min_pd(0xff, a.raw, b.raw));
}
GRADKERN_LANE Pack<float> max(Pack<float> a, Pack<float> b) {
  return Pack<float>(_mm512_maskz_max_ps(0xffff, a.raw, b.raw));
}
GRADKERN_LANE Pack<double> max(Pack<double> a, Pack<double> b) {
  return Pack<double>(_mm512_maskz_max_pd(0xff, a.raw, b.raw));
}

#elif GRADKERN_VECTOR_BITS == 256

GRADKERN_LANE Pack<float> sqrt(Pack<float> x) { return Pack<float>(_mm256_sqrt_ps(x.raw)); }
GRADKERN_LANE Pack<double> sqrt(Pack<double> x) { return Pack<double>(_mm256_sqrt_pd(x.raw)); }
GRADKERN_LANE Pack<float> mul_add(Pack<float> a, Pack<float> b, Pack<float> c) {
  return Pack<float>(_mm256_fmadd_ps(a.raw, b.raw, c.raw));
}
GRADKERN_LANE Pack<double> mul_add(Pack<double> a, Pack<double> b, Pack<double> c) {
  return Pack<double>(_mm256_fmadd_pd(a.raw, b.raw, c.raw));
}
GRADKERN_LANE Pack<float> min(Pack<float> a, Pack<float> b) {
  return Pack<float>(_mm256_min_ps(a.raw, b.raw));
}
GRADKERN_LANE Pack<double> min(Pack<double> a, Pack<double> b) {
  return Pack<double>(_mm256_min_pd(a.raw, b.raw));
}
GRADKERN_LANE Pack<float> max(Pack<float> a, Pack<float> b) {
  return Pack<float>(_mm256_max_ps(a.raw, b.raw));
}
GRADKERN_LANE Pack<double> max(Pack<double> a, Pack<double> b) {
  return Pack<double>(_mm256_max_pd(a.raw, b.raw));
}

#elif defined(GRADKERN_X86)

GRADKERN_LANE Pack<float> sqrt(Pack<float> x) { return Pack<float>(_mm_sqrt_ps(x.raw)); }
GRADKERN_LANE Pack<double> sqrt(Pack<double> x) { return Pack<double>(_mm_sqrt_pd(x.raw)); }
// Left to itself, the compiler would fuse some paths and not others, which must agree in their
// bits.
#if defined(__FMA__)
GRADKERN_LANE Pack<float> mul_add(Pack<float> a, Pack<float> b, Pack<float> c) {
  return Pack<float>(_mm_fmadd_ps(a.raw, b.raw, c.raw));
}
GRADKERN_LANE Pack<double> mul_add(Pack<double> a, Pack<double> b, Pack<double> c) {
  return Pack<double>(_mm_fmadd_pd(a.raw, b.raw, c.raw));
}
#endif

#elif defined(GRADKERN_NEON)

GRADKERN_LANE Pack<float> sqrt(Pack<float> x) { return Pack<float>(vsqrtq_f32(x.raw)); }
GRADKERN_LANE Pack<double> sqrt(Pack<double> x) { return Pack<double>(vsqrtq_f64(x.raw)); }
GRADKERN_LANE Pack<float> mul_add(Pack<float> a, Pack<float> b, Pack<float> c) {
  return Pack<float>(vfmaq_f32(c.raw, a.raw, b.raw));
}
GRADKERN_LANE Pack<double> mul_add(Pack<double> a, Pack<double> b, Pack<double> c) {
  return Pack<double>(vfmaq_f64(c.raw, a.raw, b.raw));
}

#endif

/// Whether `mul_add` rounds only once.
#if GRADKERN_VECTOR_BITS > 128 || defined(GRADKERN_NEON) || defined(__FMA__)
inline constexpr bool has_fused_mul_add = true;
#else
inline constexpr bool has_fused_mul_add = false;
#endif
