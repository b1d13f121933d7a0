#pragma once

#include <concepts>
#include <type_traits>

#include "gradkern/core/context.hpp"
#include "gradkern/core/element.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/interop/as_view.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

// Each `require_...` function reports one compile error and returns false. Operations test the
// result with `if constexpr`, so that no further errors bury the first.

template <class... Outputs>
constexpr bool require_writable() {
  constexpr bool writable = (!std::is_const_v<Element<Outputs>> && ...);
  static_assert(writable, "gradkern: an output must not be a const Tensor or a view of const");
  return writable;
}

template <class Expected, class... Arguments>
constexpr bool require_format() {
  constexpr bool same = (std::same_as<Format<Element<Arguments>>, Expected> && ...);
  static_assert(same,
                "gradkern: the arguments must have one element type; eigenvalues and their "
                "gradients have its real type");
  return same;
}

/// The checks shared by operations whose arguments all have one element type.
template <class C, class Output, class... Inputs>
constexpr bool require_uniform_call() {
  return require_context<C>() && require_writable<Output>() &&
         require_format<Format<Element<Output>>, Inputs...>();
}

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
