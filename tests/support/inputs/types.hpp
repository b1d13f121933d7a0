#pragma once

// What the tests know of each element type, and the arithmetic that they judge it in.

#include <array>
#include <cmath>
#include <complex>
#include <cstddef>
#include <limits>

#include "support/backends/device.hpp"

namespace test {

using Real = long double;
using Value = std::complex<Real>;

inline constexpr Real inf = std::numeric_limits<Real>::infinity();
inline constexpr Real nan = std::numeric_limits<Real>::quiet_NaN();

struct TypeInfo {
  const char* name;
  std::size_t size;
  std::size_t alignment;
  /// The type of one part of a complex number; otherwise the type itself.
  Type real;
  /// As in std::numeric_limits; 0 for a type that isn't floating.
  int digits = 0;
  int min_exponent = 0;
  int max_exponent = 0;
};

const TypeInfo& info(Type type);

inline bool is_complex(Type type) { return info(type).real != type; }
inline bool is_half(Type type) { return type == Type::float16 || type == Type::bfloat16; }
inline bool is_double(Type type) { return info(type).real == Type::float64; }

/// The machine epsilon of the type computed in, which is float for the 16-bit types.
inline Real epsilon(Type type) { return is_double(type) ? 0x1p-52L : 0x1p-23L; }

Real largest(Type type);
Real smallest_normal(Type type);

/// The distance between neighbouring numbers of the type around `magnitude`.
Real ulp(Type type, Real magnitude);

/// `value`, or zero if it is subnormal and this process flushes those, as it does when it was
/// linked with -ffast-math.
template <class Float>
Float as_computed(Float value) {
  const volatile Float one = 1;
  return value * one;
}

/// The smallest positive number of float or double that this process keeps.
Real smallest_kept(Type type);

/// A scale near each end of the range. Where subnormals are flushed, a step on the way underflows
/// sooner, at the top too if it is a reciprocal, so there they lie further in.
std::array<Real, 2> extreme_scales(Type type);

/// The exact value of a result, and the error allowed in each of its parts.
struct Expected {
  Value value;
  Real bound = 0;
};

/// Whether `got` is `exact` within `bound` and, for a 16-bit type, one rounding. NaN and infinities
/// must match, and a result beyond the type's range must be an infinity.
bool within(Type type, Real got, Real exact, Real bound);

/// The allowance for "short of underflow" in the contract's bounds.
inline Real underflow(Type type) { return is_double(type) ? 0x1p-1022L : 0x1p-126L; }

/// A compensated sum: even long double drifts past a bound for double over millions of terms.
class Sum {
 public:
  void add(Real term) {
    const Real next = total_ + term;
    if (std::isfinite(next)) {
      const Real taken = next - total_;
      error_ += (total_ - (next - taken)) + (term - taken);
    }
    total_ = next;
  }
  void scale(Real factor) {
    total_ *= factor;
    error_ *= factor;
  }
  Real value() const { return total_ + error_; }

 private:
  Real total_ = 0;
  Real error_ = 0;
};

}  // namespace test
