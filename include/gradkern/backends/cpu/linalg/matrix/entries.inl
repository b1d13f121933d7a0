// Real or complex matrix entries, singly (`E`) and a register's width of them (`Packed<E>`).

template <class E>
using Packed = std::conditional_t<is_complex<E>, Complex<Pack<LaneOf<E>>>, Pack<LaneOf<E>>>;

template <class E>
inline constexpr int width_of = Pack<LaneOf<E>>::width;

/// The real numbers in an entry.
template <class E>
inline constexpr int parts_of = is_complex<E> ? 2 : 1;

/// The entries in one pack of memory, where real and imaginary parts alternate.
template <class E>
inline constexpr int entries_per_pack = width_of<E> / parts_of<E>;

/// A caller's elements as entries. Only this file's functions may read or write through the
/// result: they are safe for what is really a std::complex.
template <class T>
GRADKERN_LANE auto as_entries(StridedMatrix<T> matrix) {
  using E = Entry<std::remove_const_t<T>>;
  using Qualified = std::conditional_t<std::is_const_v<T>, const E, E>;
  return StridedMatrix<Qualified>{reinterpret_cast<Qualified*>(matrix.data), matrix.row_stride,
                                  matrix.column_stride};
}

template <class E>
GRADKERN_LANE auto* as_parts(E* entries) {
  using Part = LaneOf<std::remove_const_t<E>>;
  return reinterpret_cast<std::conditional_t<std::is_const_v<E>, const Part, Part>*>(entries);
}

template <class E>
GRADKERN_LANE E read_entry(const E* from) {
  return make_entry<E>(as_parts(from)[0], as_parts(from)[parts_of<E> - 1]);
}

template <class E>
GRADKERN_LANE void write_entry(E* to, E entry) {
  as_parts(to)[0] = real(entry);
  if constexpr (is_complex<E>) as_parts(to)[1] = entry.im;
}

template <class E>
GRADKERN_LANE Packed<E> broadcast_entry(E entry) {
  return make_entry<Packed<E>>(real(entry), imag(entry));
}

template <class E>
GRADKERN_LANE Packed<E> load_entries(const E* from) {
  const auto first = load(as_parts(from));
  if constexpr (is_complex<E>) {
    const auto second = load(as_parts(from) + width_of<E>);
    return {every_other_lane<0>(first, second), every_other_lane<1>(first, second)};
  } else {
    return first;
  }
}

template <class E>
GRADKERN_LANE void store_entries(E* to, Packed<E> entries) {
  if constexpr (is_complex<E>) {
    store(as_parts(to), interleave<0, width_of<E>>(entries.re, entries.im));
    store(as_parts(to) + width_of<E>, interleave<1, width_of<E>>(entries.re, entries.im));
  } else {
    store(to, entries);
  }
}

/// The sign of an imaginary part that is, or is not, to be conjugated.
template <class R>
GRADKERN_LANE R imaginary_sign(bool conjugate) {
  return conjugate ? R{-1} : R{1};
}

template <class E>
GRADKERN_LANE E scale_parts(E entry, LaneOf<E> real_factor, LaneOf<E> imaginary_factor) {
  return make_entry<E>(real(entry) * real_factor, imag(entry) * imaginary_factor);
}

/// The squared magnitude from which an entry of an eigenvector is a candidate for its pivot.
template <class E>
GRADKERN_LANE LaneOf<E> pivot_threshold(int n, const E* vector, std::int64_t stride = 1) {
  LaneOf<E> largest(0);
  for (int row = 0; row < n; ++row) largest = max(largest, squared_magnitude(vector[row * stride]));
  return largest * LaneOf<E>(pivot_share<Scalar<LaneOf<E>>>);
}
