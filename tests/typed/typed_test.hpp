#pragma once

// The typed suite calls every operation as a user does, for each pair of element type and context.
// Its files are compiled at the end of the units of calls/, so they reuse the kernels there.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/backends/dispatch.hpp"
#include "support/inputs/types.hpp"

#if defined(__HIPCC__)
// hipcc 5.2 crashes if it first looks at this pair's assignment from inside GoogleTest's std::map.
// Asking here makes it look sooner.
static_assert(
    !std::is_copy_assignable_v<std::pair<const std::string, testing::internal::CodeLocation>>);
#endif

namespace test::typed {

/// A test program holds one back end. Its first entry has the context that a user would make.
using MainEntry = std::tuple_element_t<0, std::remove_const_t<decltype(backend_list)>>;

template <Type Which, class C>
struct Pair {
  static constexpr Type type = Which;
  using T = Element<Which>;
  using Context = C;
};

template <Type Which>
using PairIfBuilt = std::conditional_t<MainEntry::takes(Which),
                                       std::tuple<Pair<Which, MainEntry::Context>>, std::tuple<>>;

template <class... All>
auto as_type_list(std::tuple<All...> /*pairs*/) {
  static_assert(sizeof...(All) > 0, "add float32 or float64 to GRADKERN_TEST_ONLY");
  return testing::Types<All...>{};
}

/// The context with each of the element types, less those that GRADKERN_TEST_ONLY leaves out.
template <Type... Types>
using Pairs = decltype(as_type_list(std::tuple_cat(PairIfBuilt<Types>{}...)));

/// As in TypedMean/cuda_float32, which the filters for a back end's other tests also match.
struct PairName {
  template <class P>
  static std::string GetName(int /*index*/) {
    std::string name = MainEntry::on_host ? "cpu" : std::get<0>(backend_list).name;
    return name.append("_").append(info(P::type).name);
  }
};

template <class P>
class TypedTest : public testing::Test {
 protected:
  void SetUp() override {
    if constexpr (!MainEntry::on_host) {
      using Context = typename P::Context;
      if (is_double(P::type) && !Context().limits().has_double) {
        GTEST_SKIP() << "this device lacks double";
      }
    }
  }
};

using Number = std::complex<double>;

template <class T>
inline constexpr bool is_complex_type =
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// A factor that gives the complex types an imaginary part: i for them, and 1 for the others.
template <class T>
inline constexpr Number phase = is_complex_type<T> ? Number(0, 1) : Number(1);

/// The numbers, rounded to T.
template <class T>
std::vector<T> values(std::initializer_list<Number> numbers) {
  std::vector<T> result;
  for (const Number number : numbers) {
    if constexpr (is_complex_type<T>) {
      result.push_back(static_cast<T>(number));
    } else if constexpr (sizeof(T) == 2) {
      result.push_back(static_cast<T>(static_cast<float>(number.real())));
    } else {
      result.push_back(static_cast<T>(number.real()));
    }
  }
  return result;
}

/// The 16-bit types round each input and output once. The others also round on the way.
template <class T>
constexpr double tolerance() {
  if constexpr (sizeof(T) == 2) {
    return std::is_same_v<T, gk::float16> ? 0x1p-10 : 0x1p-7;
  } else {
    return 8 * double{std::numeric_limits<RealOf<T>>::epsilon()};
  }
}

/// Whether each element is within `allowed` of what is expected, relatively if that is above 1.
template <class T>
testing::AssertionResult are_near(const std::vector<T>& got, std::initializer_list<Number> expected,
                                  double allowed = tolerance<T>()) {
  using Wide = std::conditional_t<sizeof(T) == 2, float, T>;
  if (got.size() != expected.size()) {
    return testing::AssertionFailure() << "there are " << got.size() << " elements";
  }
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Number value = static_cast<Wide>(got[i]);
    const Number exact = expected.begin()[i];
    if (!(std::abs(value - exact) <= allowed * std::max(1.0, std::abs(exact)))) {
      return testing::AssertionFailure() << "[" << i << "] is " << value << ", expected " << exact;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace test::typed
