#pragma once

#include "support/make_calls.hpp"
#include "support/scan_oracle.hpp"

namespace test {

/// The fixture of logcumsumexp and its derivatives.
class Logcumsumexp : public OperationTest {
 protected:
  using Options = gk::LogcumsumexpOptions;
  struct Results {
    Array y;
    Array dx;
    Array ty;
  };

  /// Each row from one of `families`, picked at random.
  Array make_rows(const Dims& shape, const Options& options, std::span<const RowFamily> families);
  Options random_direction(Index axis);

  /// Holds the scan and its derivatives to the contract. dy serves as tx too, and y and ty get its
  /// shape.
  Results check(const Array& x, const Array& dy, const Options& options = {},
                const Layouts& layouts = {Layout::dense});
  /// The same on noise, the fast path of any kernel, if the back end affords the shape.
  void check_noise(const Dims& shape, const Options& options);
  /// The same on rows of every family.
  void check_mixed(const Dims& shape, const Options& options,
                   const Layouts& layouts = {Layout::dense});
};

}  // namespace test
