#include "support/harness/budget.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "support/inputs/array.hpp"

namespace test {
namespace {

Index lowered_by(const char* variable, Index elements) {
  const char* limit = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe)
  return limit != nullptr ? std::min<Index>(elements, std::stoll(limit)) : elements;
}

}  // namespace

Budget::Budget(Index elements)
    : elements_(lowered_by("GRADKERN_TEST_BUDGET", elements)),
      matrix_elements_(lowered_by("GRADKERN_TEST_MATRIX_BUDGET", elements_)) {}

bool Budget::affords(Index elements) {
  left_out_ += elements > elements_ ? 1 : 0;
  return elements <= elements_;
}

Dims Budget::shape(Dims wanted) {
  shrunk_ += product(wanted) > elements_ ? 1 : 0;
  while (product(wanted) > elements_) {
    Index& longest = wanted[std::ranges::max_element(wanted) - wanted.begin()];
    longest = longest / 4 * 2 + longest % 2;
  }
  return wanted;
}

Index Budget::matrices_of(Index n) const {
  // The work for an element grows with n, and a tiny matrix still occupies many threads.
  return matrix_elements_ / ((n * n + 64) * (n + 32) / 32);
}

Index Budget::batch(Index wanted, Index n) {
  const Index members = std::min(wanted, std::max<Index>(matrices_of(n), 2));
  shrunk_ += members < wanted ? 1 : 0;
  return members;
}

Index Budget::order(Index n) {
  constexpr Index period = 8;
  shrunk_ += n > period && matrices_of(n) == 0 ? 1 : 0;
  while (n > period && matrices_of(n) == 0) n -= period;
  return n;
}

std::vector<Index> Budget::orders(std::span<const Index> wanted) {
  std::vector<Index> fitted;
  for (const Index n : wanted) {
    const Index smaller = order(n);
    if (std::ranges::count(fitted, smaller) == 0) fitted.push_back(smaller);
  }
  return fitted;
}

}  // namespace test
