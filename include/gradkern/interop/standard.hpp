#pragma once

// Views of the standard library's types, and of those shaped like them.

#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <type_traits>
#include <utility>

#include "gradkern/core/macros.hpp"
#include "gradkern/core/tensor_view.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

template <bool Dangles>
constexpr void require_lasting_owner() {
  static_assert(!Dangles,
                "gradkern: a view of a temporary that owns its elements would dangle; keep the "
                "owner in a variable");
}

template <class T>
concept HasView = requires(T& argument) { TensorView(argument.view()); };

template <class T>
concept ContiguousRange = requires(T& range) {
  { std::begin(range) } -> std::contiguous_iterator;
  std::span(range);
};

/// Rank 1, or more for an array of arrays such as `float[3][4]`.
template <class Range>
auto view_of_range(Range&& range) {
  require_lasting_owner<!std::is_lvalue_reference_v<Range> &&
                        !std::ranges::enable_borrowed_range<std::remove_cvref_t<Range>>>();

  // nvcc 12.4 mangles the deduced span's type if it has a name.
  const auto items = std::span(range);
  using Item = std::remove_pointer_t<decltype(items.data())>;
  const Dims shape = [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
    return Dims{items.size(), std::extent_v<Item, Axis>...};
  }(std::make_index_sequence<std::rank_v<Item>>());
  return TensorView(reinterpret_cast<std::remove_all_extents_t<Item>*>(items.data()), shape);
}

template <class T>
concept LikeMdspan = requires(const T& span) {
  span.data_handle();
  { T::rank() } -> std::integral;
  { span.extent(0) } -> std::integral;
};

/// Strides can describe the layout, and the accessor hands out the elements as they are stored.
template <class Mdspan>
constexpr bool require_plain_mdspan() {
  using Handle = std::remove_cvref_t<decltype(std::declval<const Mdspan&>().data_handle())>;
  constexpr bool plain = std::is_pointer_v<Handle> && !requires {
    requires !Mdspan::is_always_strided();
  } && !requires { requires !std::is_lvalue_reference_v<typename Mdspan::reference>; };
  static_assert(plain,
                "gradkern: an mdspan needs a strided layout, and an accessor that gives plain "
                "references from a pointer");
  return plain;
}

template <class Mdspan, std::size_t... Axis>
auto view_of_mdspan(const Mdspan& span, std::index_sequence<Axis...> /*axes*/) {
  if constexpr (require_plain_mdspan<Mdspan>()) {
    const Dims shape{span.extent(Axis)...};
    auto* first = span.data_handle();
    // A layout of the user's need not start at the handle.
    if constexpr (requires { span.mapping()((Axis * 0)...); }) {
      if (element_count(shape) > 0) first += span.mapping()((Axis * 0)...);
    }
    return TensorView(first, shape, Dims{span.stride(Axis)...});
  } else {
    return TensorView<typename Mdspan::element_type>(nullptr, {});
  }
}

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
