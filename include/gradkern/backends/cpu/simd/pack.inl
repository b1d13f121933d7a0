// One SIMD register of numbers, and the result of comparing two.

// Casts between vector types are C-style, because nvcc takes no other.

/// Stands for this instruction set; see `dispatch`.
struct Target {};

inline constexpr int vector_bytes = GRADKERN_VECTOR_BITS / 8;

#if GRADKERN_VECTOR_BITS == 512 || defined(GRADKERN_NEON)
inline constexpr int vector_registers = 32;
#else
inline constexpr int vector_registers = 16;
#endif

template <class T, int Bytes = vector_bytes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): g++ drops the attribute from a dependent alias
  typedef T type __attribute__((vector_size(Bytes)));
  // NOLINTNEXTLINE(modernize-use-using)
  typedef T unaligned __attribute__((vector_size(Bytes), aligned(alignof(T)), may_alias));
};

template <class T>
using SignedBits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;

/// All ones in the lanes where it is true. Floats and integers of one size share a mask type.
template <class Int>
struct alignas(vector_bytes) PackMask {
  using Raw = typename VectorOf<Int>::type;
  Raw raw;

  PackMask() = default;
  GRADKERN_LANE explicit PackMask(Raw lanes) : raw(lanes) {}
  GRADKERN_LANE explicit PackMask(bool value) : raw(Raw{} - static_cast<Int>(value)) {}

  GRADKERN_LANE bool operator[](int lane) const { return raw[lane] != 0; }
  GRADKERN_LANE PackMask operator!() const { return PackMask(~raw); }
  GRADKERN_LANE PackMask operator&&(PackMask other) const { return PackMask(raw & other.raw); }
  GRADKERN_LANE PackMask operator||(PackMask other) const { return PackMask(raw | other.raw); }
};

/// `T` is float, double, or an integer of 32 or 64 bits. A number converts by broadcast.
template <class T>
struct alignas(vector_bytes) Pack {
  using Raw = typename VectorOf<T>::type;
  using Mask = PackMask<SignedBits<T>>;
  static constexpr int width = vector_bytes / static_cast<int>(sizeof(T));
  Raw raw;

  Pack() = default;
  GRADKERN_LANE explicit Pack(Raw lanes) : raw(lanes) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  GRADKERN_LANE Pack(Number value) : raw(static_cast<T>(value) - Raw{}) {}

  GRADKERN_LANE T operator[](int lane) const { return raw[lane]; }

  GRADKERN_LANE Pack operator-() const { return Pack(-raw); }
  GRADKERN_LANE Pack operator+(Pack other) const { return Pack(raw + other.raw); }
  GRADKERN_LANE Pack operator-(Pack other) const { return Pack(raw - other.raw); }
  GRADKERN_LANE Pack operator*(Pack other) const { return Pack(raw * other.raw); }
  GRADKERN_LANE Pack operator/(Pack other) const { return Pack(raw / other.raw); }
  GRADKERN_LANE void operator+=(Pack other) { raw += other.raw; }
  GRADKERN_LANE void operator-=(Pack other) { raw -= other.raw; }
  GRADKERN_LANE void operator*=(Pack other) { raw *= other.raw; }

  GRADKERN_LANE Pack operator~() const { return Pack(~raw); }
  GRADKERN_LANE Pack operator&(Pack other) const { return Pack(raw & other.raw); }
  GRADKERN_LANE Pack operator|(Pack other) const { return Pack(raw | other.raw); }
  GRADKERN_LANE Pack operator^(Pack other) const { return Pack(raw ^ other.raw); }
  GRADKERN_LANE Pack operator<<(int bits) const { return Pack(raw << bits); }
  GRADKERN_LANE Pack operator>>(int bits) const { return Pack(raw >> bits); }

  GRADKERN_LANE Mask operator<(Pack other) const { return Mask((MaskRaw)(raw < other.raw)); }
  GRADKERN_LANE Mask operator<=(Pack other) const { return Mask((MaskRaw)(raw <= other.raw)); }
  GRADKERN_LANE Mask operator>(Pack other) const { return other < *this; }
  GRADKERN_LANE Mask operator>=(Pack other) const { return other <= *this; }
  GRADKERN_LANE Mask operator==(Pack other) const { return Mask((MaskRaw)(raw == other.raw)); }
  GRADKERN_LANE Mask operator!=(Pack other) const { return Mask((MaskRaw)(raw != other.raw)); }

 private:
  using MaskRaw = typename Mask::Raw;
};

template <class T>
GRADKERN_LANE Pack<T> operator+(T a, Pack<T> b) {
  return Pack<T>(a) + b;
}
template <class T>
GRADKERN_LANE Pack<T> operator-(T a, Pack<T> b) {
  return Pack<T>(a) - b;
}
template <class T>
GRADKERN_LANE Pack<T> operator*(T a, Pack<T> b) {
  return Pack<T>(a) * b;
}
template <class T>
GRADKERN_LANE Pack<T> operator/(T a, Pack<T> b) {
  return Pack<T>(a) / b;
}

/// A lane type is a pack or, for the steps that have nothing to do side by side, one number.
template <class Lane>
struct LaneTraits {
  using Scalar = Lane;
  using Mask = bool;
};
template <class T>
struct LaneTraits<Pack<T>> {
  using Scalar = T;
  using Mask = typename Pack<T>::Mask;
};

template <class Lane>
using Scalar = typename LaneTraits<Lane>::Scalar;
template <class Lane>
using Mask = typename LaneTraits<Lane>::Mask;

template <class Lane>
inline constexpr int lanes_in = sizeof(Lane) / sizeof(Scalar<Lane>);

template <class T>
GRADKERN_LANE T get_lane(Pack<T> x, int lane) {
  return x[lane];
}
template <class T>
GRADKERN_LANE void set_lane(Pack<T>& x, int lane, T value) {
  x.raw[lane] = value;
}

/// The same bits as a pack of `To`.
template <class To, class T>
GRADKERN_LANE Pack<To> reinterpret(Pack<T> x) {
  return Pack<To>((typename Pack<To>::Raw)x.raw);
}

/// static_cast in each lane, between types of one size.
template <class To, class T>
GRADKERN_LANE Pack<To> convert(Pack<T> x) {
  return Pack<To>(__builtin_convertvector(x.raw, typename Pack<To>::Raw));
}

template <class T, int... Lanes>
GRADKERN_LANE Pack<T> lane_indices(std::integer_sequence<int, Lanes...> /*lanes*/) {
  return Pack<T>(typename Pack<T>::Raw{static_cast<T>(Lanes)...});
}

/// 0, 1, 2, ...
template <class T>
GRADKERN_LANE Pack<T> lane_indices() {
  return lane_indices<T>(std::make_integer_sequence<int, Pack<T>::width>{});
}

/// True in the lanes below `count`.
template <class T>
GRADKERN_LANE Mask<Pack<T>> first_lanes(int count) {
  return lane_indices<SignedBits<T>>() < count;
}
