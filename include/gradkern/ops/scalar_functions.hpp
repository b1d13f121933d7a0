#pragma once

// The functions that matrix_function applies to eigenvalues.

#include <cmath>
#include <concepts>
#include <cstdint>

#include "gradkern/core/element.hpp"
#include "gradkern/core/error.hpp"
#include "gradkern/core/macros.hpp"
#include "gradkern/math/limits.hpp"

namespace gradkern {

namespace fn {
struct Sqrt {};
struct InvSqrt {};
struct Log {};
struct Exp {};
struct Pow {
  double p = 1;
};
}  // namespace fn

/// A user's function of the real type `R`. `f(x)` is NaN outside its domain. For x <= y inside it,
/// `f.divided_difference(x, y)` is (f(y) - f(x)) / (y - x), or f'(x) where they are equal.
template <class F, class R>
concept ScalarFunction = requires(const F& f, R x) {
  { f(x) } -> std::convertible_to<R>;
  { f.divided_difference(x, x) } -> std::convertible_to<R>;
};

namespace detail::inline GRADKERN_FLAGS {

template <class F>
concept BuiltInTag = OneOf<F, fn::Sqrt, fn::InvSqrt, fn::Log, fn::Exp, fn::Pow>;

enum class FunctionKind { sqrt, inverse_sqrt, log, exp, fractional_power, even_power, odd_power };

/// All of `fn` as one type, so that they share their kernels.
template <class R>
struct BuiltInFunction {
  FunctionKind kind;
  R exponent = 0;
};

template <class R, class F>
constexpr bool require_scalar_function() {
  constexpr bool valid = BuiltInTag<F> || ScalarFunction<F, R>;
  static_assert(valid,
                "gradkern: f must be one of gradkern::fn, or have the const members operator()(x) "
                "and divided_difference(x, y)");
  return valid;
}

template <class R>
BuiltInFunction<R> checked_power(const char* operation, double p) {
  // By its bits, which -ffast-math can't assume anything of.
  if ((bit_cast<std::uint64_t>(p) & ~Limits<double>::sign_bit) >
      bit_cast<std::uint64_t>(double{Limits<R>::largest})) {
    fail(operation, "p is ", p, ", expected a finite number of the real type");
  }
  const auto exponent = static_cast<R>(p);
  const R parity = std::abs(std::fmod(exponent, R{2}));
  if (parity == 0) return {FunctionKind::even_power, exponent};
  return {parity == 1 ? FunctionKind::odd_power : FunctionKind::fractional_power, exponent};
}

/// `f` as the kernels take it.
template <class R, class F>
auto checked_function([[maybe_unused]] const char* operation, [[maybe_unused]] const F& f) {
  if constexpr (std::same_as<F, fn::Sqrt>) {
    return BuiltInFunction<R>{FunctionKind::sqrt};
  } else if constexpr (std::same_as<F, fn::InvSqrt>) {
    return BuiltInFunction<R>{FunctionKind::inverse_sqrt};
  } else if constexpr (std::same_as<F, fn::Log>) {
    return BuiltInFunction<R>{FunctionKind::log};
  } else if constexpr (std::same_as<F, fn::Exp>) {
    return BuiltInFunction<R>{FunctionKind::exp};
  } else if constexpr (std::same_as<F, fn::Pow>) {
    return checked_power<R>(operation, f.p);
  } else {
    return f;
  }
}

}  // namespace detail::inline GRADKERN_FLAGS
}  // namespace gradkern
