#pragma once

#include <functional>
#include <vector>

#include "gradkern/ops/logcumsumexp.hpp"
#include "support/inputs/array.hpp"
#include "support/inputs/random.hpp"

namespace test {

using Row = std::vector<Real>;

/// The rows that a scan with some options sees in a row-major array.
class ScanRows {
 public:
  ScanRows(const Dims& shape, const gk::LogcumsumexpOptions& options);

  Index count() const { return count_; }
  Index length() const { return length_; }

  /// Calls `visit(step, position in the array)` along a row, in the order of the scan.
  template <class Visit>
  void walk(Index row, Visit visit) const {
    const Index first = row / stride_ * stride_ * length_ + row % stride_;
    for (Index step = 0; step < length_; ++step) {
      visit(static_cast<std::size_t>(step),
            first + (reverse_ ? length_ - 1 - step : step) * stride_);
    }
  }

 private:
  Index count_ = 1;
  Index length_ = 1;
  Index stride_ = 1;
  bool reverse_;
};

/// The definitions of logcumsumexp and its derivatives for one row, in linear time.
class ExactScan {
 public:
  ExactScan(Type type, bool exclusive) : type_(type), exclusive_(exclusive) {}

  /// `seed` is both dy and tx.
  void scan(const Row& x, const Row& seed);

  Expected y(std::size_t step) const;
  Expected dx(std::size_t step) const { return dx_[step]; }
  Expected ty(std::size_t step) const;

 private:
  /// log(sum of exp(x)) so far is shift + log(sum). `term` is this element's part of `sum`.
  struct Prefix {
    Real shift;
    Real term;
    Real sum;
  };

  void forward(const Row& x);
  void backward(const Row& x, const Row& dy);
  void push_forward(const Row& x, const Row& tx);

  Type type_;
  bool exclusive_;
  std::vector<Prefix> prefixes_;
  std::vector<Expected> dx_;
  /// Of the inclusive scan.
  std::vector<Expected> ty_;
};

/// Fills a row, in the order of the scan.
struct RowFamily {
  const char* name;
  std::function<void(Row& row, Type type, Random& random)> fill;
};

/// The first of each is plain noise. None holds NaN or +inf.
const std::vector<RowFamily>& input_families();
const std::vector<RowFamily>& upstream_families();

}  // namespace test
