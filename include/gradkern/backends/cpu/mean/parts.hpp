#pragma once

#include <type_traits>

#include "gradkern/core/element.hpp"
#include "gradkern/core/macros.hpp"

namespace gradkern::detail::cpu::inline GRADKERN_FLAGS {

/// A mean treats the two parts of a complex number as separate real numbers.
template <class T>
using Part = std::conditional_t<ComplexFormat<T>, Real<T>, T>;

template <class T>
inline constexpr int reals_in = ComplexFormat<T> ? 2 : 1;

}  // namespace gradkern::detail::cpu::inline GRADKERN_FLAGS
