#pragma once

#include <bit>
#include <string>

namespace test {

/// One of gk::fn, or the tests' own functor: 1 / (x + p), for x > -p.
struct Function {
  enum Kind { sqrt, inverse_sqrt, log, exp, pow, resolvent };
  Kind kind;
  double p = 0;
  /// The functor returns this NaN outside its domain. As its own constant, fast math would drop it.
  float outside = std::bit_cast<float>(0x7fc00000U);
};

inline std::string name_of(const Function& f) {
  const char* const names[] = {"Sqrt", "InvSqrt", "Log", "Exp", "Pow", "Resolvent"};
  return names[f.kind] + (f.kind >= Function::pow ? " " + std::to_string(f.p) : "");
}

}  // namespace test
