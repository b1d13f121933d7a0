#pragma once

// How an argument becomes a TensorView.

#include <cstdint>
#include <type_traits>
#include <utility>

#include "gradkern/core/checks.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor_view.hpp"
#include "gradkern/interop/standard.hpp"

namespace gradkern {

/// Says how to see a `T` as a TensorView, with no copy. Specialise it to pass your own type:
///
///     template <>
///     struct gradkern::view_traits<Image> {
///       static auto view(auto& image) { return TensorView(image.pixels(), {image.h, image.w}); }
///     };
///
/// Without that, the first of these serves: a member `view()`, std::mdspan's members, a built-in
/// array's extents, a contiguous range's length.
template <class T>
struct view_traits {
  template <class Self>
    requires detail::HasView<Self> || detail::LikeMdspan<T> || detail::ContiguousRange<Self>
  GRADKERN_PER_FLAGS static decltype(auto) view(Self&& self) {
    if constexpr (detail::HasView<Self>) {
      return self.view();
    } else if constexpr (detail::LikeMdspan<T>) {
      return detail::view_of_mdspan(self, std::make_index_sequence<T::rank()>());
    } else {
      return detail::view_of_range(std::forward<Self>(self));
    }
  }
};

/// What operations accept as an argument.
template <class T>
concept Viewable =
    requires(T& argument) { TensorView(view_traits<std::remove_cvref_t<T>>::view(argument)); };

namespace detail::inline GRADKERN_FLAGS {

/// An object, so that argument-dependent lookup never finds a user's function of the same name.
struct AsView {
  template <Viewable T>
  [[nodiscard]] decltype(auto) operator()(T&& argument) const {
    return view_traits<std::remove_cvref_t<T>>::view(std::forward<T>(argument));
  }

  template <Viewable T>
  [[nodiscard]] auto operator()(T&& argument, const Dims& shape) const {
    const auto& flat = (*this)(std::forward<T>(argument));
    checked_bytes("as_view", "shape", shape, sizeof(*flat.data()));
    check_shape("as_view", "the argument", flat.shape(), {element_count(shape)});
    return TensorView(flat.data(), shape, row_major_strides(shape, flat.strides()[0]));
  }
};

}  // namespace detail::inline GRADKERN_FLAGS

inline namespace GRADKERN_FLAGS {

/// `as_view(x)` is the TensorView that an operation makes of `x`. `as_view(x, shape)` reads an `x`
/// of rank 1 in row-major order as a tensor of that shape.
inline constexpr detail::AsView as_view{};

}  // namespace GRADKERN_FLAGS

namespace detail::inline GRADKERN_FLAGS {

/// The element type of an argument, const if it can't be written.
template <class Argument>
using Element =
    typename std::remove_cvref_t<decltype(as_view(std::declval<Argument&>()))>::element_type;

template <class Argument>
using Value = std::remove_const_t<Element<Argument>>;

}  // namespace detail::inline GRADKERN_FLAGS
}  // namespace gradkern
