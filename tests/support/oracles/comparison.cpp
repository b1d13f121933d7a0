#include "support/oracles/comparison.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <iomanip>

namespace test {

void Comparison::compare(Index position, const Expected& expected) {
  const Type type = got_.type();
  const Value value = got_[position];
  const bool unwritten = std::isnan(value.real()) && is_poison(got_.bytes(position));
  if (!unwritten && within(type, value.real(), expected.value.real(), expected.bound) &&
      (!is_complex(type) || within(type, value.imag(), expected.value.imag(), expected.bound))) {
    return;
  }
  if (wrong_++ > 0) return;
  first_ = position;
  expected_at_first_ = expected;
}

void Comparison::report() const {
  if (wrong_ == 0) return;
  ADD_FAILURE() << name_ << index_text(got_.shape(), first_) << " is " << got_[first_]
                << (is_poison(got_.bytes(first_)) ? " (poison)" : "") << ", expected "
                << expected_at_first_.value << " within " << std::setprecision(3)
                << expected_at_first_.bound << "; " << wrong_ << " of " << got_.size()
                << " are wrong in " << call_;
}

std::string index_text(const Dims& shape, Index position) {
  Dims index = shape;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    index[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return to_string(index);
}

}  // namespace test
