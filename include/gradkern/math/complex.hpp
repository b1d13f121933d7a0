#pragma once

#include "gradkern/core/element.hpp"

namespace gradkern::detail {

/// A complex number over any lane type. std::complex has neither SIMD nor device arithmetic.
/// The operations are in entry.inl.
template <class Lane>
struct Complex {
  Lane re;
  Lane im;
};

/// What a lane computes with for the element format `T`: the lane itself, or a Complex of it.
template <class T, class Lane = Real<T>>
using Entry = std::conditional_t<ComplexFormat<T>, Complex<Lane>, Lane>;

template <class E>
inline constexpr bool is_complex = false;
template <class Lane>
inline constexpr bool is_complex<Complex<Lane>> = true;

template <class E>
struct PartOf {
  using type = E;
};
template <class Lane>
struct PartOf<Complex<Lane>> {
  using type = Lane;
};

/// The type of an entry's real part.
template <class E>
using LaneOf = typename PartOf<E>::type;

}  // namespace gradkern::detail
