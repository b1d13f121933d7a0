#pragma once

#include <complex>
#include <concepts>
#include <cstddef>
#include <type_traits>

#include "gradkern/core/float16.hpp"

namespace gradkern {

/// Says which built-in element type has the same bits as `T`. Specialise it to pass your own:
///
///     template <>
///     struct gradkern::element_traits<MyHalf> { using format = gradkern::float16; };
///
/// The formats are float16, bfloat16, float, double and std::complex of float or double.
template <class T>
struct element_traits {
  using format = T;
};

namespace detail {

/// Kernels are instantiated for formats alone, however many types share one.
template <class T>
using Format = typename element_traits<std::remove_const_t<T>>::format;

template <class T, class... Candidates>
concept OneOf = (std::same_as<T, Candidates> || ...);

template <class T>
concept HalfFormat = OneOf<T, float16, bfloat16>;
template <class T>
concept ComplexFormat = OneOf<T, std::complex<float>, std::complex<double>>;
template <class T>
concept RealFormat = HalfFormat<T> || OneOf<T, float, double>;

/// The real type in which arithmetic on the format `T` is done.
template <class T>
using Real = std::conditional_t<OneOf<T, double, std::complex<double>>, double, float>;

template <class T>
auto* as_format(T* data) {
  static_assert(sizeof(T) == sizeof(Format<T>) && alignof(T) >= alignof(Format<T>),
                "gradkern: element_traits<T>::format must have the size and alignment of T");
  return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Format<T>, Format<T>>*>(
      data);
}

/// An element that is only moved, never computed with.
template <std::size_t Size, std::size_t Alignment>
struct __attribute__((may_alias, aligned(Alignment))) Bytes {
  unsigned char bytes[Size];
};

}  // namespace detail
}  // namespace gradkern
