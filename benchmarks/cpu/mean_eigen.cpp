#include "mean_eigen.hpp"

#include <Eigen/Core>

#include "parallel.hpp"

namespace bench {

using Eigen::Map;
using Eigen::MatrixXf;
using Eigen::RowVectorXf;

void PlainEigenMean::mean(const float* x, float* y) const {
  parallel_for(kept, [&](std::int64_t begin, std::int64_t end) {
    Map<RowVectorXf> means(y + begin, end - begin);
    means.setZero();
    for (std::int64_t slab = 0; slab < outer; ++slab) {
      const float* first = x + (slab * kept + begin) * inner;
      if (inner == 1) {
        means += Map<const RowVectorXf>(first, end - begin);
      } else {
        means += Map<const MatrixXf>(first, inner, end - begin).colwise().sum();
      }
    }
    means /= static_cast<float>(outer * inner);
  });
}

void PlainEigenMean::mean_grad(const float* dy, float* dx) const {
  const auto count = static_cast<float>(outer * inner);
  parallel_for(kept, [&](std::int64_t begin, std::int64_t end) {
    const Map<const RowVectorXf> gradients(dy + begin, end - begin);
    for (std::int64_t slab = 0; slab < outer; ++slab) {
      float* first = dx + (slab * kept + begin) * inner;
      if (inner == 1) {
        Map<RowVectorXf>(first, end - begin) = gradients / count;
        continue;
      }
      Map<MatrixXf> block(first, inner, end - begin);
      for (std::int64_t i = 0; i < end - begin; ++i) block.col(i).setConstant(gradients[i] / count);
    }
  });
}

}  // namespace bench
