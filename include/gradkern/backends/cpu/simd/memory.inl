// Loads and stores, which need only the element's alignment. 16-bit formats convert to and from
// float on the way.

// Casts between vector types are C-style, because nvcc takes no other.

template <class T>
using PackFor = Pack<std::conditional_t<HalfFormat<T>, float, T>>;

using HalfBits = VectorOf<std::uint16_t, vector_bytes / 2>::type;

template <HalfFormat T>
GRADKERN_LANE Pack<float> widen(const HalfBits& narrow) {
  using Bits = Pack<std::int32_t>;
#if GRADKERN_VECTOR_BITS == 512
  if constexpr (std::is_same_v<T, float16>) {
    return Pack<float>(_mm512_maskz_cvtph_ps(0xffff, (__m256i)narrow));
  }
  const Bits bits((Bits::Raw)_mm512_maskz_cvtepu16_epi32(0xffff, (__m256i)narrow));
#elif GRADKERN_VECTOR_BITS == 256
  if constexpr (std::is_same_v<T, float16>) return Pack<float>(_mm256_cvtph_ps((__m128i)narrow));
  const Bits bits((Bits::Raw)_mm256_cvtepu16_epi32((__m128i)narrow));
#else
  const Bits bits(Bits::Raw{narrow[0], narrow[1], narrow[2], narrow[3]});
#endif
  const Bits upper = reinterpret<std::int32_t>(reinterpret<std::uint32_t>(bits) << 16);
  if constexpr (std::is_same_v<T, bfloat16>) return reinterpret<float>(upper);

  // The steps of float16's own conversion, in every lane.
  const Bits magnitude = bits & 0x7fff;
  Bits wide = (magnitude << 13) + ((127 - 15) << 23);
  wide = select(magnitude >= 0x7c00, wide | infinity_bits<float>, wide);
  const Pack<float> value =
      select(magnitude < 0x0400, convert<float>(magnitude) * 0x1p-24F, reinterpret<float>(wide));
  return copysign(value, reinterpret<float>(upper));
}

/// Rounds to nearest, ties to even.
template <HalfFormat T>
GRADKERN_LANE void round_to(HalfBits& narrow, Pack<float> x) {
#if GRADKERN_VECTOR_BITS > 128
  if constexpr (std::is_same_v<T, float16>) {
#if GRADKERN_VECTOR_BITS == 512
    narrow = (HalfBits)_mm512_maskz_cvtps_ph(0xffff, x.raw, _MM_FROUND_TO_NEAREST_INT);
#else
    narrow = (HalfBits)_mm256_cvtps_ph(x.raw, _MM_FROUND_TO_NEAREST_INT);
#endif
    return;
  }
#endif
  using Bits = Pack<std::uint32_t>;
  const Bits wide = reinterpret<std::uint32_t>(x);
  Bits bits;
  if constexpr (std::is_same_v<T, bfloat16>) {
    bits = select(is_nan(x), Bits(0x7fc0), (wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  } else {
    const Bits magnitude = wide & 0x7fffffff;
    bits = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    bits = select(abs(x) < 65520, bits, Bits(0x7c00));
    bits = select(abs(x) < 0x1p-14F, reinterpret<std::uint32_t>(abs(x) + 0.5F) & 0xfff, bits);
    bits = select(is_nan(x), Bits(0x7e00), bits) | (wide >> 16 & 0x8000);
  }
#if GRADKERN_VECTOR_BITS == 512
  narrow = (HalfBits)_mm512_maskz_cvtepi32_epi16(0xffff, (__m512i)bits.raw);
#elif GRADKERN_VECTOR_BITS == 256
  narrow = (HalfBits)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)bits.raw),
                                      _mm256_extracti128_si256((__m256i)bits.raw, 1));
#else
  for (int lane = 0; lane < 4; ++lane) narrow[lane] = static_cast<std::uint16_t>(bits[lane]);
#endif
}

template <class T>
GRADKERN_LANE PackFor<T> load(const T* from) {
  if constexpr (HalfFormat<T>) {
    HalfBits narrow;
    __builtin_memcpy(&narrow, from, sizeof(narrow));
    return widen<T>(narrow);
  } else {
    return Pack<T>(*reinterpret_cast<const typename VectorOf<T>::unaligned*>(from));
  }
}

template <class T>
GRADKERN_LANE void store(T* to, PackFor<T> x) {
  if constexpr (HalfFormat<T>) {
    HalfBits narrow;
    round_to<T>(narrow, x);
    __builtin_memcpy(static_cast<void*>(to), &narrow, sizeof(narrow));
  } else {
    *reinterpret_cast<typename VectorOf<T>::unaligned*>(to) = x.raw;
  }
}

/// Reads `count` elements, from 0 to the width, `stride` apart. The other lanes are `fill`.
template <class T>
GRADKERN_LANE PackFor<T> load_strided(const T* from, std::int64_t stride, int count,
                                      PackFor<T> fill = 0) {
  T elements[PackFor<T>::width] = {};
  for (int lane = 0; lane < count; ++lane) elements[lane] = from[lane * stride];
  return select(first_lanes<Scalar<PackFor<T>>>(count), load(elements), fill);
}

template <class T>
GRADKERN_LANE void store_strided(T* to, std::int64_t stride, int count, PackFor<T> x) {
  T elements[PackFor<T>::width];
  store(elements, x);
  for (int lane = 0; lane < count; ++lane) to[lane * stride] = elements[lane];
}

#if GRADKERN_VECTOR_BITS > 128
/// Reads `count` elements and no more. The other lanes are unspecified.
template <HalfFormat T>
GRADKERN_LANE Pack<float> widen_first(const T* from, int count) {
#if GRADKERN_VECTOR_BITS == 512
  return widen<T>(
      (HalfBits)_mm256_maskz_loadu_epi16(static_cast<__mmask16>((1U << count) - 1), from));
#else
  // AVX2 masks nothing smaller than a pair, so an odd last element comes by broadcast.
  const __m128i pairs = _mm_cmpgt_epi32(_mm_set1_epi32(count / 2), _mm_setr_epi32(0, 1, 2, 3));
  const __m128i last = _mm_set1_epi16(static_cast<short>(count > 0 ? from[count - 1].bits : 0));
  const __m128i paired = _mm_maskload_epi32(reinterpret_cast<const int*>(from), pairs);
  return widen<T>((HalfBits)_mm_blendv_epi8(last, paired, pairs));
#endif
}
#endif

/// Reads `count` elements, from 0 to the width, and no more. The other lanes are `fill`.
template <class T>
GRADKERN_LANE PackFor<T> load_first(const T* from, int count, PackFor<T> fill = 0) {
#if GRADKERN_VECTOR_BITS > 128
  if constexpr (HalfFormat<T>) {
    return select(first_lanes<float>(count), widen_first(from, count), fill);
  } else {
    using Raw = typename Pack<T>::Raw;
    const auto mask = first_lanes<T>(count);
#if GRADKERN_VECTOR_BITS == 512
    const __mmask16 words = _mm512_movepi32_mask((__m512i)mask.raw);
    return Pack<T>((Raw)_mm512_mask_loadu_ps((__m512)fill.raw, words, from));
#else
    const auto* words = reinterpret_cast<const float*>(from);
    return select(mask, Pack<T>((Raw)_mm256_maskload_ps(words, (__m256i)mask.raw)), fill);
#endif
  }
#else
  return load_strided(from, 1, count, fill);
#endif
}

template <class T>
GRADKERN_LANE void store_first(T* to, int count, PackFor<T> x) {
#if GRADKERN_VECTOR_BITS == 512
  if constexpr (!HalfFormat<T>) {
    const __mmask16 words = _mm512_movepi32_mask((__m512i)first_lanes<T>(count).raw);
    return _mm512_mask_storeu_ps(to, words, (__m512)x.raw);
  }
#endif
  // AVX2's masked store takes dozens of cycles on AMD processors, so this goes by powers of two.
  constexpr int width = PackFor<T>::width;
  if (count == width) return store(to, x);
  T elements[width];
  store(elements, x);
#pragma GCC unroll 4
  for (int run = width / 2; run > 0; run /= 2) {
    if ((count & run) == 0) continue;
    const int first = count & -2 * run;
    __builtin_memcpy(static_cast<void*>(to + first), elements + first,
                     static_cast<std::size_t>(run) * sizeof(T));
  }
}
