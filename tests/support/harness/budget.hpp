#pragma once

// Fits cases to a back end that is slow, and keeps count of what that changes.

#include <span>
#include <vector>

#include "support/backends/device.hpp"

namespace test {

class Budget {
 public:
  /// GRADKERN_TEST_BUDGET lowers `elements`, and GRADKERN_TEST_MATRIX_BUDGET does for matrices.
  explicit Budget(Index elements = 0);

  Index elements() const { return elements_; }
  /// If not, the caller leaves its case out.
  bool affords(Index elements);

  /// `wanted`, with its longest axis halved as often as it takes. An odd extent stays odd.
  Dims shape(Dims wanted);

  /// `wanted`, or fewer, but never so few that a matrix has no neighbour to spoil.
  Index batch(Index wanted, Index n);
  /// `n`, or a smaller order that leaves the same remainder in every tile and pack.
  Index order(Index n);
  /// Each order once.
  std::vector<Index> orders(std::span<const Index> wanted);

  int shrunk() const { return shrunk_; }
  int left_out() const { return left_out_; }

 private:
  Index matrices_of(Index n) const;

  Index elements_;
  Index matrix_elements_;
  int shrunk_ = 0;
  int left_out_ = 0;
};

}  // namespace test
