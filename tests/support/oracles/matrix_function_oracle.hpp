#pragma once

#include <string>

#include "support/backends/test_function.hpp"
#include "support/inputs/array.hpp"

namespace test {

/// NaN outside the domain.
Real function_value(const Function& f, Real x);
/// By Taylor's series about the midpoint, where the quotient would cancel.
Real divided_difference(const Function& f, Real x, Real y);

/// Fails the test unless `out` is V f(W) V^H and exactly Hermitian, with the right `status`.
void expect_function(const Function& f, const Array& w, const Array& v, const Array& out,
                     const Array& status, const std::string& call);
/// The same for the gradient.
void expect_function_gradient(const Function& f, const Array& w, const Array& v, const Array& dout,
                              const Array& da, const Array& status, const std::string& call);

struct FunctionAndGradient {
  Array out;
  Array da;
};

/// Of one matrix whose eigenvalues are within 1.5 of 4, by f's power series: with no eigenvalues.
FunctionAndGradient sum_series_about_four(const Function& f, const Array& a, const Array& dout);

}  // namespace test
