// Lane-wise functions of packs and of single numbers. native.inl overloads some of them.

// Casts between vector types are C-style, because nvcc takes no other.

/// With fast math, clang 17 and later assume that no function takes or returns a NaN or an
/// infinity, whatever the pragma says. They can't follow one through here.
template <class Int>
GRADKERN_LANE Int hidden(Int bits) {
#if defined(__clang__) && defined(GRADKERN_FAST_MATH) && \
    (defined(GRADKERN_X86) || defined(GRADKERN_NEON))
  asm("" : "+r"(bits));
#endif
  return bits;
}

template <class T>
GRADKERN_LANE Pack<T> select(Mask<Pack<T>> mask, Pack<T> if_true, Pack<T> if_false) {
#if GRADKERN_VECTOR_BITS == 128 || (defined(__clang__) && defined(GRADKERN_FAST_MATH))
  // SSE2 has no blend, and would test 64-bit lanes one at a time. With fast math, clang assumes
  // that `?:` never picks a NaN or an infinity, whatever the pragma says.
  using Bits = typename Mask<Pack<T>>::Raw;
  return Pack<T>(
      (typename Pack<T>::Raw)(((Bits)if_true.raw & mask.raw) | ((Bits)if_false.raw & ~mask.raw)));
#else
  return Pack<T>(mask.raw < 0 ? if_true.raw : if_false.raw);
#endif
}
template <class T>
  requires std::is_arithmetic_v<T>
GRADKERN_LANE T select(bool mask, T if_true, T if_false) {
#if defined(__clang__) && defined(GRADKERN_FAST_MATH)
  if constexpr (std::floating_point<T>) {
    using Int = SignedBits<T>;
    return bit_cast<T>(hidden(mask ? bit_cast<Int>(if_true) : bit_cast<Int>(if_false)));
  }
#endif
  return mask ? if_true : if_false;
}

template <class Int>
GRADKERN_LANE bool any(PackMask<Int> mask) {
  return lane_bits(mask) != 0;
}
template <class Int>
GRADKERN_LANE bool all(PackMask<Int> mask) {
  return lane_bits(mask) == (1U << Pack<Int>::width) - 1;
}
GRADKERN_LANE bool any(bool mask) { return mask; }
GRADKERN_LANE bool all(bool mask) { return mask; }

template <class Lane>
concept AnyLane = std::is_arithmetic_v<Scalar<Lane>>;
template <class Lane>
concept RealLane = std::floating_point<Scalar<Lane>>;

/// Devices need more than `/` for a divisor of any size.
template <RealLane Lane>
GRADKERN_LANE Lane divide(Lane a, Lane b) {
  return a / b;
}

/// Where either operand is NaN, the result is `b`.
template <AnyLane Lane>
GRADKERN_LANE Lane min(Lane a, Lane b) {
  return select(a < b, a, b);
}
template <AnyLane Lane>
GRADKERN_LANE Lane max(Lane a, Lane b) {
  return select(a > b, a, b);
}

/// a * b + c, fused where the processor can.
template <RealLane Lane>
GRADKERN_LANE Lane mul_add(Lane a, Lane b, Lane c) {
  if constexpr (has_fused_mul_add && std::is_same_v<Lane, float>) {
    return __builtin_fmaf(a, b, c);
  } else if constexpr (has_fused_mul_add && std::is_same_v<Lane, double>) {
    return __builtin_fma(a, b, c);
  } else {
    return a * b + c;
  }
}

GRADKERN_LANE float sqrt(float x) { return __builtin_sqrtf(x); }
GRADKERN_LANE double sqrt(double x) { return __builtin_sqrt(x); }

/// 1 / sqrt(x) for a normal x, to about an ulp and without bias.
template <RealLane Lane>
GRADKERN_LANE Lane inverse_sqrt(Lane x) {
  return Lane(1) / sqrt(x);
}

template <class To, class T>
  requires std::is_arithmetic_v<T>
GRADKERN_LANE To reinterpret(T x) {
  if constexpr (std::integral<To>) return hidden(bit_cast<To>(x));
  return bit_cast<To>(x);
}

/// The bits of |x|, as signed integers: those are the ones that SSE2 and AVX2 can compare.
template <RealLane Lane>
GRADKERN_LANE auto magnitude_bits(Lane x) {
  using Int = SignedBits<Scalar<Lane>>;
  return reinterpret<Int>(x) & static_cast<Int>(~Limits<Scalar<Lane>>::sign_bit);
}

template <class T>
inline constexpr auto infinity_bits = static_cast<SignedBits<T>>(Limits<T>::exponent_bits);

template <RealLane Lane>
GRADKERN_LANE Lane abs(Lane x) {
  return reinterpret<Scalar<Lane>>(magnitude_bits(x));
}

template <RealLane Lane>
GRADKERN_LANE Lane copysign(Lane magnitude, Lane sign) {
  using Int = SignedBits<Scalar<Lane>>;
  return reinterpret<Scalar<Lane>>(
      magnitude_bits(magnitude) |
      (reinterpret<Int>(sign) & static_cast<Int>(Limits<Scalar<Lane>>::sign_bit)));
}

// By bits, which fast-math flags can't assume anything of.
template <RealLane Lane>
GRADKERN_LANE Mask<Lane> is_finite(Lane x) {
  return magnitude_bits(x) < infinity_bits<Scalar<Lane>>;
}
template <RealLane Lane>
GRADKERN_LANE Mask<Lane> is_nan(Lane x) {
  return magnitude_bits(x) > infinity_bits<Scalar<Lane>>;
}

/// The largest power of two up to |x|; 0 for a subnormal.
template <RealLane Lane>
GRADKERN_LANE Lane floor_power_of_two(Lane x) {
  using T = Scalar<Lane>;
  return reinterpret<T>(reinterpret<SignedBits<T>>(x) & infinity_bits<T>);
}
