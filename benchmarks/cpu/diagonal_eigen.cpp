#include "diagonal_eigen.hpp"

#include <Eigen/Core>

#include "parallel.hpp"

namespace bench {

using Eigen::Map;
using Eigen::MatrixXf;
using Eigen::VectorXf;

void PlainEigenDiagonal::diagonal(const float* x, float* y) const {
  parallel_for(count, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      Map<VectorXf>(y + i * n, n) = Map<const MatrixXf>(x + i * n * n, n, n).diagonal();
    }
  });
}

void PlainEigenDiagonal::diagonal_grad(const float* dy, float* dx) const {
  parallel_for(count, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      Map<MatrixXf>(dx + i * n * n, n, n) = Map<const VectorXf>(dy + i * n, n).asDiagonal();
    }
  });
}

}  // namespace bench
