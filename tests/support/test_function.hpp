#pragma once

#include <cmath>
#include <string>

namespace test {

/// One of gk::fn, or the tests' own functor: 1 / (x + p), for x > -p.
struct Function {
  enum Kind { sqrt, inverse_sqrt, log, exp, pow, resolvent };
  Kind kind;
  double p = 0;
  /// The functor's value outside its domain. As a constant of its own, fast math would drop it.
  float outside = NAN;
};

inline std::string name_of(const Function& f) {
  const char* const names[] = {"Sqrt", "InvSqrt", "Log", "Exp", "Pow", "Resolvent"};
  return names[f.kind] + (f.kind >= Function::pow ? " " + std::to_string(f.p) : "");
}

}  // namespace test
