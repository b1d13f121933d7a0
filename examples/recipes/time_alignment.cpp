// The C++ side of time_alignment.py.

#include <Eigen/Core>
#include <chrono>
#include <cstddef>
#include <vector>

#include "alignment.hpp"

namespace {

using RowMajor = Eigen::Matrix<double, 3, 3, Eigen::RowMajor>;

std::vector<Eigen::Matrix3d> load(const double* data, std::size_t count) {
  std::vector<Eigen::Matrix3d> matrices(count);
  for (std::size_t i = 0; i < count; ++i) matrices[i] = RowMajor::Map(data + 9 * i);
  return matrices;
}

void store(const std::vector<Eigen::Matrix3d>& matrices, double* data) {
  for (std::size_t i = 0; i < matrices.size(); ++i) RowMajor::Map(data + 9 * i) = matrices[i];
}

}  // namespace

/// Runs the recipe once for each of `seconds`, and stores its time there. Every other array is
/// [count, 3, 3] and row-major. With a null `d_rotations`, the gradient is left out.
extern "C" void time_alignment(int threads, std::size_t count, const double* covariances,
                               const double* d_rotations, double* rotations, double* d_covariances,
                               int runs, double* seconds) {
  using Clock = std::chrono::steady_clock;
  gk::CpuContext ctx(threads);
  const auto inputs = load(covariances, count);
  const auto upstream = load(d_rotations, d_rotations ? count : 0);
  for (int run = 0; run < runs; ++run) {
    const Clock::time_point start = Clock::now();
    const Alignment alignment = align(ctx, inputs);
    std::vector<Eigen::Matrix3d> gradients;
    if (d_rotations) gradients = align_grad(ctx, alignment, upstream);
    seconds[run] = std::chrono::duration<double>(Clock::now() - start).count();
    store(alignment.rotations, rotations);
    store(gradients, d_covariances);
  }
}
