#pragma once

// A call declares each operand once, as `operand(name, member of the problem, view)`. The member's
// type says whether it is an input or an output, and the checks follow from that.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "gradkern/core/checks.hpp"
#include "gradkern/core/context.hpp"
#include "gradkern/core/element.hpp"
#include "gradkern/core/loop_nest.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/interop/as_view.hpp"

namespace gradkern::detail::inline GRADKERN_FLAGS {

/// A problem's member is a pointer, or a struct with one.
template <class Member>
auto& pointer_in(Member& member) {
  if constexpr (std::is_pointer_v<Member>) {
    return member;
  } else {
    return member.data;
  }
}

template <class Member, class T>
struct Operand {
  /// The element type that the kernels take.
  using Target =
      std::remove_pointer_t<std::remove_cvref_t<decltype(pointer_in(std::declval<Member&>()))>>;
  static constexpr bool is_output = !std::is_const_v<Target>;

  const char* name;
  Member& member;
  /// Null for an optional argument that was left out.
  const TensorView<T>* view;
};

template <class Member, class T>
Operand<Member, T> operand(const char* name, Member& member, const TensorView<T>* view) {
  return {name, member, view};
}

template <class Member, class T>
Operand<Member, T> operand(const char* name, Member& member, const TensorView<T>& view) {
  return {name, member, &view};
}

/// Checks the operands' memory, and points each member at its own. Inlined, it can drop the tests
/// for an absent view.
template <class... Member, class... T>
[[gnu::always_inline]] inline void bind_operands(const char* operation,
                                                 const Operand<Member, T>&... operands) {
  constexpr bool is_output[] = {Operand<Member, T>::is_output...};
  static_assert(std::is_sorted(is_output, is_output + sizeof...(T)), "inputs come first");
  check_memory(
      {(operands.view ? Footprint(operation, operands.name, *operands.view) : Footprint())...},
      (0 + ... + !Operand<Member, T>::is_output));
  ((pointer_in(operands.member) = reinterpret_cast<typename Operand<Member, T>::Target*>(
        operands.view ? as_format(operands.view->data()) : nullptr)),
   ...);
}

struct OperandStride {
  int operand;
  std::int64_t stride;
};

/// A loop through two operands, each stride at the place that the problem's enum gives it.
inline Loop<2> loop_of(std::int64_t extent, OperandStride first, OperandStride second) {
  Loop<2> loop{extent, {}};
  loop.stride[first.operand] = first.stride;
  loop.stride[second.operand] = second.stride;
  return loop;
}

// Each `require_...` function reports one compile error and returns false. Operations test the
// result with `if constexpr`, so that no further errors bury the first.

template <bool Writable, bool FormatsAgree>
constexpr bool require_arguments() {
  static_assert(Writable, "gradkern: an output must not be a const Tensor or a view of const");
  static_assert(!Writable || FormatsAgree,
                "gradkern: the arguments must have one element type; eigenvalues and their "
                "gradients have its real type");
  return Writable && FormatsAgree;
}

/// The checks of an operation whose arguments all have one element type.
template <class C, class Output, class... Inputs>
constexpr bool require_uniform_call() {
  return require_context<C>() &&
         require_arguments<!std::is_const_v<Element<Output>>,
                           (std::same_as<Format<Value<Inputs>>, Format<Value<Output>>> && ...)>();
}

}  // namespace gradkern::detail::inline GRADKERN_FLAGS
