// The file that kernel.cpp's compile time is compared with.

#include <Eigen/Eigenvalues>

void call_solver(const Eigen::MatrixXf& a, Eigen::VectorXf& w, Eigen::MatrixXf& v) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXf> solver(a);
  w = solver.eigenvalues();
  v = solver.eigenvectors();
}
