#pragma once

#include <string>
#include <utility>

#include "support/inputs/array.hpp"

namespace test {

/// Compares elements of one output, and makes one failure of all that are wrong.
class Comparison {
 public:
  /// `call` says where the output came from.
  Comparison(const char* name, const Array& got, std::string call)
      : name_(name), got_(got), call_(std::move(call)) {}

  void compare(Index position, const Expected& expected);
  void report() const;

 private:
  const char* name_;
  const Array& got_;
  std::string call_;
  Index wrong_ = 0;
  Index first_ = 0;
  Expected expected_at_first_;
};

/// "[1, 2]" for the element at `position` in row-major order.
std::string index_text(const Dims& shape, Index position);

}  // namespace test
