#pragma once

// Every operation in turn, for the promises that they all make. A new one joins here.

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "support/fixtures/operation_test.hpp"

namespace test {

using CallVisitor = std::function<void(const Call&)>;

/// The scans, means and diagonals of a tensor [batch, rows, columns], and their derivatives.
/// The batch is the first axis of every argument.
void for_each_tensor_call(Type type, const Dims& shape, Random& random, const CallVisitor& visit);
/// The same for the operations on matrices.
void for_each_matrix_call(Type type, Index batch, Index n, Random& random,
                          const CallVisitor& visit);
/// Both, at sizes that reach each strategy of the CPU, with and without threads.
void for_each_call(Type type, Random& random, const CallVisitor& visit);

std::size_t checksum(std::span<const std::byte> bytes);

/// A call with dense arguments in the host's memory. Running it allocates nothing of its own.
class HostCall {
 public:
  explicit HostCall(const Call& call);

  /// Wipes the outputs first, so that nothing is left of the last run.
  void run(Device& device);
  /// Of the outputs' bits.
  std::size_t checksum() const;

 private:
  const Call& call_;
  std::vector<Array> arguments_;
  Call::Views views_;
};

}  // namespace test
